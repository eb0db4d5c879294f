package checker

import (
	"path"
	"strings"

	"github.com/zkcheck/zkcheck/checker/internal/register"
	"github.com/zkcheck/zkcheck/history"
)

// registers is a history seen as operations on one register for each path.
type registers struct {
	register.History
	h     *history.History
	paths []pathUse
	// children lists the paths below each that is ever listed.
	children map[history.Symbol][]history.Symbol
	// unjudged names a kind of operation that values say too little about, if there is one.
	unjudged string
	// empty is the value "", which ZooKeeper's clients do not all tell from no value.
	empty history.Symbol
}

// pathUse is what the whole history does with a path.
type pathUse struct {
	// firstCreate is the call of its first create, and created the first return of one.
	firstCreate, created history.Line
	written, deleted     bool
	// opaque says that something other than a plain update may have changed it.
	opaque bool
}

func newRegisters(h *history.History, fresh bool) *registers {
	r := &registers{h: h, paths: make([]pathUse, h.Paths.Len())}
	r.Sessions, r.Complete = len(h.Sessions), fresh && !h.Jepsen
	r.Starts = make([]register.Start, len(r.paths))
	for i := range r.Starts {
		name := h.Paths.String(history.Symbol(i))
		switch {
		case h.Jepsen:
			r.Starts[i] = register.Nil
		case !fresh || name == "/" || isSystemPath(name):
			r.Starts[i] = register.Unwritten
		}
		r.paths[i] = pathUse{firstCreate: history.Never, created: history.Never}
	}
	if !h.Jepsen {
		r.empty, _ = h.Values.Lookup("")
	}
	r.survey()
	r.Ops = make([]register.Op, 0, len(h.Ops))
	for i := range h.Ops {
		r.convert(int32(i))
	}
	return r
}

func isSystemPath(name string) bool {
	return name == "/zookeeper" || strings.HasPrefix(name, "/zookeeper/")
}

func (r *registers) cannotJudge(what string) {
	if r.unjudged == "" {
		r.unjudged = what
	}
}

func (r *registers) survey() {
	var sequences []history.Symbol
	r.children = map[history.Symbol][]history.Symbol{}
	for i := range r.h.Ops {
		op := &r.h.Ops[i]
		detail := &r.h.Details[op.Detail]
		if detail.Xid != 0 {
			if r.Xids == nil {
				r.Xids = map[int32]int32{}
			}
			r.Xids[int32(i)] = detail.Xid
		}
		if op.Outcome == history.Failed {
			continue
		}
		use := &r.paths[op.Path]
		switch op.F {
		case history.Create:
			sequences = r.surveyCreate(op, sequences)
		case history.Write, history.CAS:
			use.written = true
		case history.Delete:
			use.deleted = true
		case history.Children:
			r.children[op.Path] = nil
		case history.Multi:
			for j := range detail.Ops {
				part := &detail.Ops[j]
				r.paths[part.Path].opaque = r.paths[part.Path].opaque || part.F != history.Check
				if part.F == history.Create {
					sequences = r.surveyCreate(part, sequences)
				}
			}
		}
	}
	r.surveyTree(sequences)
}

func (r *registers) surveyCreate(op *history.Op, sequences []history.Symbol) []history.Symbol {
	use := &r.paths[op.Path]
	if op.Flags&history.FlagSequential != 0 {
		sequences = append(sequences, op.Path)
	}
	use.opaque = use.opaque || op.Flags&(history.FlagEphemeral|history.FlagSequential) != 0
	use.firstCreate = min(use.firstCreate, op.Call)
	if op.Outcome == history.Succeeded {
		use.created = min(use.created, op.Return)
	}
	return sequences
}

// surveyTree finds the paths that a sequential create may have made, and each listed node's children.
func (r *registers) surveyTree(sequences []history.Symbol) {
	prefixes := map[string]bool{}
	for _, prefix := range sequences {
		prefixes[r.h.Paths.String(prefix)] = true
	}
	for i := 1; i < len(r.paths); i++ {
		name := r.h.Paths.String(history.Symbol(i))
		if len(name) > history.SuffixLength && prefixes[name[:len(name)-history.SuffixLength]] {
			r.paths[i].opaque = true
		}
		parent := r.parent(history.Symbol(i))
		if parent == 0 {
			continue
		}
		if r.paths[parent].deleted || r.paths[parent].opaque {
			r.cannotJudge("a node that has children and may be deleted")
		}
		if siblings, listed := r.children[parent]; listed && !isSystemPath(name) {
			r.children[parent] = append(siblings, history.Symbol(i))
		}
	}
}

// parent returns the symbol of a path's parent, or zero if the history never names it.
func (r *registers) parent(child history.Symbol) history.Symbol {
	if parent, named := r.h.Paths.Lookup(path.Dir(r.h.Paths.String(child))); named && parent != child && !r.h.Jepsen {
		return parent
	}
	return 0
}

// convert appends the steps of one operation.
func (r *registers) convert(index int32) {
	op := &r.h.Ops[index]
	step := register.Op{
		Call: op.Call, Return: op.Return, Key: int32(op.Path), Session: op.Session,
		Value: op.Value, Arg: op.Expect, Version: op.Version, Origin: index,
	}
	switch op.F {
	case history.Read, history.Exists, history.Children:
		r.convertRead(op, step)
	case history.Sync:
		if step.Role = register.Sync; op.Outcome == history.Succeeded {
			r.addBlank(step)
		}
	case history.Close:
	default:
		r.convertUpdate(op, step)
	}
}

func (r *registers) convertRead(op *history.Op, step register.Op) {
	step.Arg = register.None
	switch {
	case op.Outcome != history.Unknown && op.Error == history.NoNode:
		r.add(step, register.Absent)
	case op.Outcome != history.Succeeded:
	case op.F == history.Read:
		r.add(step, register.Value)
	case op.F == history.Exists:
		r.add(step, register.Present)
	default:
		r.convertListing(op, step)
	}
}

// convertListing reads each child by itself. A node that is never deleted is still there at
// any later moment and was missing at any earlier one, so it is the same as reading all at
// once if those that are present come first.
func (r *registers) convertListing(op *history.Op, step register.Op) {
	const stepsPerOperation, spareSteps = 4, 1 << 20
	step.Version = register.None
	r.add(step, register.Present)
	listed := map[history.Symbol]bool{}
	for _, child := range r.h.Details[op.Detail].Children {
		if listed[child] = true; !isSystemPath(r.h.Paths.String(child)) {
			step.Key = int32(child)
			r.add(step, register.Present)
		}
	}
	if len(r.Ops) > stepsPerOperation*len(r.h.Ops)+spareSteps {
		r.cannotJudge("so many listings")
		return
	}
	for _, child := range r.children[op.Path] {
		use := r.paths[child]
		if use.deleted {
			r.cannotJudge("a listing of nodes that may be deleted")
		}
		if !listed[child] && (use.firstCreate < op.Return || !r.Complete) {
			step.Key = int32(child)
			r.add(step, register.Absent)
		}
	}
}

var updateKinds = map[history.Func]register.Kind{
	history.Create: register.Create, history.Write: register.Write, history.CAS: register.Swap, history.Delete: register.Delete,
}

func (r *registers) convertUpdate(op *history.Op, step register.Op) {
	detail := &r.h.Details[op.Detail]
	switch op.Outcome {
	case history.Unknown:
		step.Role, step.Return, step.Version = register.Open, history.Never, register.None
	case history.Succeeded:
		step.Role = register.Update
	default:
		if op.Error == 0 || op.Error >= history.NotSent {
			return
		}
		step.Role, step.Version = register.Refusal, register.None
	}
	if op.Flags&history.FlagEphemeral != 0 {
		r.cannotJudge("an ephemeral node")
	}
	switch {
	case op.F == history.Multi:
		r.cannotJudge("a multi")
		r.addBlank(step)
	case op.Flags&history.FlagSequential != 0:
		r.cannotJudge("a sequential node")
		r.addBlank(step)
	case step.Role == register.Refusal:
		r.convertRefusal(op, step)
	default:
		if op.F == history.Create && step.Role == register.Update {
			r.requireParent(step)
		}
		if op.F == history.CAS {
			step.Arg = int32(detail.From)
		}
		r.add(step, updateKinds[op.F])
	}
}

// requireParent puts a create after its parent's, unless real time does.
func (r *registers) requireParent(step register.Op) {
	parent := r.parent(history.Symbol(step.Key))
	if use := r.paths[parent]; parent != 0 && use.firstCreate != history.Never && use.created > step.Call {
		step.Key, step.Role, step.Arg, step.Version = int32(parent), register.Refusal, register.None, register.None
		r.add(step, register.Present)
	}
}

func (r *registers) convertRefusal(op *history.Op, step register.Op) {
	switch {
	case op.Error == history.NodeExists && op.F == history.Create:
		r.add(step, register.Present)
	case op.Error == history.NoNode && op.F != history.Create:
		r.add(step, register.Absent)
	case op.Error == history.BadVersion && op.Expect != history.NoVersion:
		r.add(step, register.OtherVersion)
	case op.F == history.CAS:
	default:
		r.cannotJudge("a " + op.F.String() + " refused with " + op.Error.String())
		r.addBlank(step)
	}
}

func (r *registers) add(step register.Op, kind register.Kind) {
	use := r.paths[step.Key]
	if use.opaque {
		r.addBlank(step)
		return
	}
	// Clients of a plain register write it without a create, and read nothing before that.
	if kind == register.Absent && (r.h.Jepsen || !r.Complete && use.written && !use.deleted && use.firstCreate == history.Never) {
		kind, step.Value, step.Version = register.Value, 0, register.None
	}
	if step.Value == r.empty {
		step.Value = 0
	}
	if kind == register.Swap && step.Arg == int32(r.empty) {
		step.Arg = 0
	}
	step.Kind = kind
	r.Ops = append(r.Ops, step)
}

// addBlank keeps an operation's place in its session and in real time, and nothing else.
func (r *registers) addBlank(step register.Op) {
	if step.Role != register.Open && step.Role != register.Read {
		step.Kind, step.Key = register.Nothing, 0
		r.Ops = append(r.Ops, step)
	}
}
