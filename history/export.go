package history

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"
)

// absent stands for a missing node. It cannot be nil, since Knossos lets a read of nil match
// any state.
const absent = ":zkcheck/absent"

// ExportOptions say what to export.
type ExportOptions struct {
	// Path, if set, is the only node to export.
	Path string
}

// Exported says what ExportJepsen wrote.
type Exported struct {
	// Registers are the nodes' paths. With several, values are jepsen.independent tuples.
	Registers []string
	// Omitted counts the nodes that are no registers: deleted, ephemeral, sequential, or
	// changed by a multi.
	Omitted int
}

// ExportJepsen writes the reads and writes of h as EDN for Knossos's cas-register model.
// That model has no versions, so a write that expects a version becomes a CAS from that
// version's value, or a plain write if no reply shows the value.
func ExportJepsen(w io.Writer, h *History, o ExportOptions) (Exported, error) {
	x := newExporter(h)
	var (
		result Exported
		paths  []Symbol
	)
	for path, r := range x.registers {
		name := h.Paths.String(Symbol(path))
		switch {
		case o.Path != "" && o.Path != name:
			r.used = false
		case x.isUnfit(Symbol(path)):
			r.used = false
			result.Omitted++
		case r.used:
			paths, result.Registers = append(paths, Symbol(path)), append(result.Registers, name)
		}
		x.registers[path] = r
	}
	switch {
	case len(paths) == 0 && o.Path != "":
		return result, fmt.Errorf("the history does not use %s as a register", o.Path)
	case len(paths) == 0:
		return result, errors.New("the history uses no node as a register: export a run of the register workload")
	}
	x.keyed, x.out = len(paths) > 1, bufio.NewWriter(w)
	x.write(paths)
	return result, x.out.Flush()
}

type exporter struct {
	h         *History
	registers []register // by path
	values    map[nodeVersion]Symbol

	out   *bufio.Writer
	keyed bool
	index int
}

type register struct {
	used, unfit bool
	// sequence says that the path is the prefix of sequential nodes.
	sequence bool
	// first is the value that the node had before the history began.
	first Symbol
}

type nodeVersion struct {
	path    Symbol
	version int32
}

func isRegisterOp(op *Op) bool { return op.F == Read || op.F.writesValue() }

func newExporter(h *History) *exporter {
	x := &exporter{h: h, registers: make([]register, h.Paths.Len()), values: map[nodeVersion]Symbol{}}
	written := map[[2]Symbol]bool{}
	for i := range h.Ops {
		op := &h.Ops[i]
		x.survey(op)
		if op.F.writesValue() && !h.Header.Fresh {
			written[[2]Symbol{op.Path, op.Value}] = true
		}
	}
	for i := range h.Ops {
		op := &h.Ops[i]
		if h.Header.Fresh || op.Outcome != Succeeded || op.F != Read && op.F != CAS {
			continue
		}
		if seen := cmp.Or(h.Details[op.Detail].From, op.Value); !written[[2]Symbol{op.Path, seen}] {
			x.registers[op.Path].first = cmp.Or(x.registers[op.Path].first, seen)
		}
	}
	return x
}

func (x *exporter) survey(op *Op) {
	detail := &x.h.Details[op.Detail]
	for _, part := range detail.Ops {
		if part.F != Check {
			x.omit(&part)
		}
	}
	if op.F == Delete || op.Flags&(FlagEphemeral|FlagSequential) != 0 {
		x.omit(op)
	}
	if !isRegisterOp(op) {
		return
	}
	x.registers[op.Path].used = true
	version := op.Version
	if op.F == Create {
		version = 0
	} else if version == NoVersion && op.Expect != NoVersion {
		version = op.Expect + 1
	}
	key := nodeVersion{op.Path, version}
	if op.Outcome == Succeeded && version != NoVersion && x.values[key] == 0 {
		x.values[key] = op.Value
	}
}

// isUnfit also goes by the name, since the reply to a sequential create may have been lost.
func (x *exporter) isUnfit(path Symbol) bool {
	const suffixLength = 10
	name := x.h.Paths.String(path)
	prefix, known := x.h.Paths.Lookup(name[:max(len(name)-suffixLength, 0)])
	return x.registers[path].unfit || known && x.registers[prefix].sequence
}

func (x *exporter) omit(op *Op) {
	r := &x.registers[op.Path]
	r.unfit, r.sequence = true, r.sequence || op.Flags&FlagSequential != 0
}

func (x *exporter) write(paths []Symbol) {
	type step struct {
		line Line
		op   int32
	}
	var steps []step
	for i := range x.h.Ops {
		if op := &x.h.Ops[i]; isRegisterOp(op) && x.registers[op.Path].used {
			steps = append(steps, step{op.Call, int32(i)}, step{op.Return, int32(i)})
		}
	}
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Compare(a.line, b.line) })

	now := x.h.Ops[steps[0].op].Start
	for _, path := range paths {
		value := x.value(x.registers[path].first, absent)
		x.line(0, Invoke, now, path, Write, value)
		x.line(0, OK, now, path, Write, value)
	}
	// Jepsen never uses a process again after an :info, so its successor takes a new number.
	numbers, lastNumber := map[int32]int{}, 0
	for _, s := range steps {
		op := &x.h.Ops[s.op]
		if numbers[op.Process] == 0 {
			lastNumber++
			numbers[op.Process] = lastNumber
		}
		kind := outcomeTypes[op.Outcome]
		if s.line == op.Call {
			kind, now = Invoke, op.Start
		} else if s.line != Never {
			now = op.End
		}
		if kind == OK && op.F == Read && op.Error != 0 && op.Error != NoNode {
			kind = Fail
		}
		f, value := x.call(op, kind)
		x.line(numbers[op.Process], kind, now, op.Path, f, value)
		if kind == Info {
			delete(numbers, op.Process)
		}
	}
	fmt.Fprintln(x.out, "]")
}

// call gives op's :f and :value.
func (x *exporter) call(op *Op, kind Type) (Func, string) {
	null := `""`
	if x.h.Jepsen || op.F == Read && op.Error == NoNode {
		null = absent
	}
	value := x.value(op.Value, null)
	var from string
	switch expected := x.values[nodeVersion{op.Path, op.Expect}]; {
	case op.F == Read && kind != OK:
		return Read, "nil"
	case op.F == Create:
		from = absent
	case op.F == CAS:
		from = x.value(x.h.Details[op.Detail].From, absent)
	case op.F == Write && expected != 0:
		from = x.value(expected, null)
	default:
		return op.F, value
	}
	return CAS, "[" + from + " " + value + "]"
}

func (x *exporter) value(s Symbol, null string) string {
	switch {
	case s == 0:
		return null
	case x.h.Jepsen:
		return x.h.Values.String(s)
	}
	return ednString(x.h.Values.String(s))
}

func (x *exporter) line(process int, kind Type, at time.Duration, path Symbol, f Func, value string) {
	if x.keyed {
		value = "[" + ednString(x.h.Paths.String(path)) + " " + value + "]"
	}
	before := "\n "
	if x.index == 0 {
		before = "["
	}
	fmt.Fprintf(x.out, "%s{:index %d, :time %d, :process %d, :type :%s, :f :%s, :value %s}",
		before, x.index, int64(at), process, kind, f, value)
	x.index++
}
