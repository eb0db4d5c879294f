package register

import (
	"cmp"
	"slices"

	"github.com/zkcheck/zkcheck/history"
)

// A flow is what values and versions say at every level: which write each read saw, and which
// version each write made. Its nodes are the operations and then each register's first state.
type flow struct {
	*History
	keys    []keyFacts
	writers writerIndex
	// source is the node whose state an operation saw, or None.
	source []int32
	// version is the one that a write must have made, or None.
	version []int32
	// seenBy is the first operation to return of those that show a write to have happened:
	// itself, and those that saw it. It is None for a write that need not have happened.
	seenBy []int32
	// pinned has the writes that happened and whose version is known, by key and version.
	pinned []int32
	flaws  []Flaw
}

type keyFacts struct {
	// create is the one that happened, or None.
	create int32
	// firstValue is an operation that saw the value with which the register began, or None.
	firstValue int32
	// irregular says that what was seen does not identify a write, so that only search will do.
	irregular bool
	deletes   bool
	// missing says that the register began missing.
	missing bool
}

// FlawKind is a way in which replies contradict each other, whatever their order.
type FlawKind uint8

// The kinds of flaw.
const (
	Phantom      FlawKind = iota // Op saw what no operation made
	VersionClash                 // Op and Other disagree on which write made which version
)

// Flaw is such a contradiction. Other may be None.
type Flaw struct {
	Kind      FlawKind
	Op, Other int32
}

// Flaws returns every contradiction that needs no order to show.
func (h *History) Flaws() []Flaw { return h.analyse().flaws }

func (h *History) analyse() *flow {
	if h.flow != nil {
		return h.flow
	}
	nodes := len(h.Ops) + len(h.Starts)
	f := &flow{
		History: h,
		keys:    slices.Repeat([]keyFacts{{create: None, firstValue: None}}, len(h.Starts)),
		source:  nones(len(h.Ops)),
		version: nones(nodes),
		seenBy:  nones(nodes),
	}
	f.indexWriters()
	f.findSources()
	f.findCreates()
	f.pinVersions()
	h.flow = f
	return f
}

func (f *flow) firstState(key int32) int32   { return int32(len(f.Ops)) + key }
func (f *flow) isFirstState(node int32) bool { return int(node) >= len(f.Ops) }

// regular reports whether op does something to a register that needs no search.
func (f *flow) regular(op *Op) bool { return op.Kind != Nothing && !f.keys[op.Key].irregular }

// happened reports whether op is in every legal order.
func (f *flow) happened(op int32) bool { return f.Ops[op].Role != Open || f.seenBy[op] != None }

// known is the line by which a write is known to have happened.
func (f *flow) known(write int32) history.Line {
	switch {
	case f.isFirstState(write):
		return 0
	case f.seenBy[write] == None:
		return history.Never
	}
	return f.Ops[f.seenBy[write]].Return
}

func (f *flow) flaw(kind FlawKind, op, other int32) {
	f.flaws = append(f.flaws, Flaw{Kind: kind, Op: op, Other: other})
}

// several is the writer of a value that more than one operation wrote.
const several int32 = -2

// A writerIndex finds the writer of a value. Most values belong to one register, and their
// symbols are dense, so an array answers nearly every time.
type writerIndex struct {
	first []int32
	rest  map[[2]int32]int32
}

func (f *flow) writerOf(key int32, value history.Symbol) int32 {
	if len(f.writers.rest) > 0 {
		if writer, known := f.writers.rest[[2]int32{key, int32(value)}]; known {
			return writer
		}
	}
	if int(value) < len(f.writers.first) {
		if writer := f.writers.first[value]; writer != None && f.Ops[writer].Key == key {
			return writer
		}
	}
	return None
}

func (f *flow) indexWriters() {
	f.writers = writerIndex{first: nones(len(f.Ops)), rest: map[[2]int32]int32{}}
	for i := range f.Ops {
		op := &f.Ops[i]
		switch {
		case op.Kind == Delete:
			f.keys[op.Key].irregular, f.keys[op.Key].deletes = true, true
		case !op.Kind.writes():
		case f.writerOf(op.Key, op.Value) != None || op.Value == 0 && f.Starts[op.Key] == Nil:
			f.writers.rest[[2]int32{op.Key, int32(op.Value)}] = several
		case int(op.Value) < len(f.writers.first) && f.writers.first[op.Value] == None:
			f.writers.first[op.Value] = int32(i)
		default:
			f.writers.rest[[2]int32{op.Key, int32(op.Value)}] = int32(i)
		}
	}
	for i := range f.Ops {
		op := &f.Ops[i]
		value, observes := op.observed()
		if observes && f.writerOf(op.Key, value) == several && f.Starts[op.Key] == Unwritten {
			// Where values repeat, the first one may be repeated too.
			f.Starts[op.Key] = Anything
		}
		if observes && (f.writerOf(op.Key, value) == several || f.Starts[op.Key] == Anything) {
			f.keys[op.Key].irregular = true
		}
	}
}

// findSources links each operation that happened to the state that it saw.
func (f *flow) findSources() {
	for i := range f.Ops {
		if op := &f.Ops[i]; f.regular(op) && op.Role != Open {
			if op.Kind.writes() {
				f.see(int32(i), int32(i))
			}
			f.link(int32(i))
		}
	}
}

func (f *flow) see(write, by int32) {
	if f.seenBy[write] == None || f.Ops[by].Return < f.Ops[f.seenBy[write]].Return {
		f.seenBy[write] = by
	}
}

// link finds op's source. An open swap that was seen has happened, and so has its source.
func (f *flow) link(op int32) {
	for by := op; f.source[op] == None; {
		o := &f.Ops[op]
		value, observes := o.observed()
		if o.Kind == Absent {
			f.source[op], f.keys[o.Key].missing = f.firstState(o.Key), true
		}
		if !observes {
			return
		}
		writer := f.writerOf(o.Key, value)
		if writer == None {
			f.source[op] = f.firstState(o.Key)
			return
		}
		f.source[op] = writer
		f.see(writer, by)
		if f.Ops[writer].Role != Open {
			return
		}
		op = writer
	}
}

// findCreates settles how each register began, and finds what was seen but never made.
func (f *flow) findCreates() {
	firstOpen := nones(len(f.keys))
	for i := range f.Ops {
		op := &f.Ops[i]
		switch key := &f.keys[op.Key]; {
		case op.Kind != Create || key.irregular:
		case f.happened(int32(i)):
			key.create, key.missing = int32(i), true
		case firstOpen[op.Key] == None:
			firstOpen[op.Key] = int32(i)
		}
	}
	for i := range f.Ops {
		op := &f.Ops[i]
		if !f.regular(op) || !f.happened(int32(i)) || op.Kind == Absent || op.Kind == Create {
			continue
		}
		key := &f.keys[op.Key]
		key.missing = key.missing || f.Starts[op.Key] == Missing
		if key.missing && key.create == None && firstOpen[op.Key] != None {
			// Nobody read its value, so the earliest serves as well as any.
			key.create = firstOpen[op.Key]
			f.seenBy[key.create] = key.create
		}
		sawFirst := f.source[i] == f.firstState(op.Key)
		if sawFirst && !f.mayBeFirst(int32(i)) || key.missing && key.create == None {
			f.source[i] = None
			f.flaw(Phantom, int32(i), key.firstValue)
		}
	}
}

// mayBeFirst reports whether the unwritten value that op saw can be its register's first.
func (f *flow) mayBeFirst(op int32) bool {
	o := &f.Ops[op]
	key := &f.keys[o.Key]
	value, _ := o.observed()
	switch {
	case key.missing:
		return false
	case f.Starts[o.Key] == Nil:
		return value == 0
	case key.firstValue == None:
		key.firstValue = op
	}
	first, _ := f.Ops[key.firstValue].observed()
	return value == first
}

// pinVersions gives each write the version that it, or an operation that saw it, stated.
func (f *flow) pinVersions() {
	for i := range f.Ops {
		if op := &f.Ops[i]; f.regular(op) && op.Kind.writes() {
			f.version[i] = op.statedVersion()
			if op.Version != None && op.Version != f.version[i] {
				f.flaw(VersionClash, int32(i), None)
			}
		}
	}
	for i, source := range f.source {
		switch op := &f.Ops[i]; {
		case source == None || op.Kind != Value || op.Version == None:
		case f.version[source] == None:
			f.version[source] = op.Version
		case f.version[source] != op.Version:
			f.flaw(VersionClash, int32(i), source)
		}
	}
	for i := range f.Ops {
		if f.version[i] != None && f.happened(int32(i)) {
			f.pinned = append(f.pinned, int32(i))
		}
	}
	sortBy(f.pinned, func(op int32) int32 { return max(f.version[op], 0) })
	f.pinned = f.byKey(f.pinned)
	previous := None
	for _, write := range f.pinned {
		op := &f.Ops[write]
		first := f.firstState(op.Key)
		switch {
		case previous != None && f.Ops[previous].Key == op.Key && f.version[previous] == f.version[write]:
			f.flaw(VersionClash, write, previous)
		case op.Kind != Create && f.version[write] <= max(f.version[first], 0):
			f.flaw(VersionClash, write, first)
		}
		previous = write
	}
	if !slices.ContainsFunc(f.flaws, func(flaw Flaw) bool { return flaw.Kind == VersionClash }) {
		f.linkByVersion()
	}
}

// linkByVersion finds the source of each operation that saw a version but no value.
func (f *flow) linkByVersion() {
	for i := range f.Ops {
		op := &f.Ops[i]
		if op.Kind != Present || op.Version == None || !f.regular(op) {
			continue
		}
		if f.source[i] = f.pinnedAt(op.Key, op.Version); f.source[i] == None {
			f.keys[op.Key].irregular = true
		}
	}
}

// pinnedAt returns the write that is known to have made a version, or None.
func (f *flow) pinnedAt(key, version int32) int32 {
	i, found := slices.BinarySearchFunc(f.pinned, version, func(write, version int32) int {
		return cmp.Or(cmp.Compare(f.Ops[write].Key, key), cmp.Compare(f.version[write], version))
	})
	if !found {
		return None
	}
	return f.pinned[i]
}

// byKey returns ops grouped by register, and otherwise in the same order.
func (h *History) byKey(ops []int32) []int32 {
	next := make([]int32, len(h.Starts)+1)
	for _, op := range ops {
		next[h.Ops[op].Key+1]++
	}
	for key := range h.Starts {
		next[key+1] += next[key]
	}
	grouped := make([]int32, len(ops))
	for _, op := range ops {
		key := h.Ops[op].Key
		grouped[next[key]] = op
		next[key]++
	}
	return grouped
}
