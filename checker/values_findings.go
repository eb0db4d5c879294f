package checker

import (
	"fmt"
	"slices"
	"strings"

	"github.com/zkcheck/zkcheck/checker/internal/register"
	"github.com/zkcheck/zkcheck/history"
)

// wording is how a guarantee's findings are named and concluded.
type wording struct {
	// kind and title are for a read that plainly missed a write, and because says what obliged it.
	kind, title, because string
	// demand is what no order could meet.
	demand string
}

var wordings = map[Guarantee]wording{
	Linearizability: {
		"stale-read", "A plain read was stale", "which took effect before the read began",
		"lets each take effect between its start and its end",
	},
	SyncReads: {
		"stale-sync-read", "A read after sync() was stale", "which took effect before the sync began",
		"lets a read see all that came before its session's sync",
	},
	BarrierReads: {
		"stale-barrier-read", "A read behind a write barrier was stale", "which took effect before its own update began",
		"lets a read see all that came before its session's last update",
	},
	MonotonicReads: {
		"session-went-back", "A session saw an older state than it had already seen", "which is part of a state that it had already seen",
		"keeps each session from going back to an older state",
	},
	ReadYourWrites: {
		"own-write-missed", "A session did not see its own acknowledged write", "which it had made itself",
		"lets each session see its own writes",
	},
	SequentialConsistency: {demand: "keeps each session's operations in their order, and updates in real-time order"},
	LinearizableWrites:    {demand: "lets each update take effect, or be refused, between its start and its end"},
	FIFOOrder:             {demand: "keeps a session's updates in the order sent"},
}

func (c *valueCheck) report(s symptom, instances []instance) bool {
	if len(instances) > 0 {
		c.violated[s.guarantee] = true
		c.ledger.report(s, instances...)
	}
	return len(instances) > 0
}

// reportStale reports the reads that plainly break g, and returns whether there are any.
func (c *valueCheck) reportStale(g Guarantee) bool {
	found := c.sweep.Stale(levels[g])
	instances := make([]instance, 0, len(found))
	for i, stale := range found {
		v := instance{op: c.Ops[stale.Read].Origin, a: int32(i)}
		if i > 0 && c.Ops[found[i-1].Read].Origin == v.op {
			continue
		}
		// Acknowledged writes and plain reads make the clearest story.
		if c.Ops[stale.Newer].Return > c.Ops[stale.Read].Call || c.Ops[stale.Read].Kind != register.Value {
			v.rank = 1
		}
		instances = append(instances, v)
	}
	words := wordings[g]
	return c.report(symptom{guarantee: g, kind: words.kind, explain: func(w *witness, v instance) {
		stale := found[v.a]
		evidence := c.sweep.Evidence(c.ctx, c.budget, levels[g], stale)
		c.tell(w, &c.History, evidence)
		c.tellZxids(w, g, &c.History, evidence)
		w.Title = words.title
		newer := &c.h.Ops[c.Ops[stale.Newer].Origin]
		w.say("%s's read missed %s, %s.", w.who(v.op), c.describeUpdate(newer), words.because)
		before := stale.Cause
		if before == register.None {
			before = c.sweep.Shower(stale.Newer)
		}
		w.broken(c.Ops[before].Return, c.Ops[stale.Read].Return, "should have been reflected")
	}}, instances)
}

func (c *valueCheck) reportReordered(g Guarantee, h *register.History, found []register.Stale) {
	instances := make([]instance, len(found))
	for i, stale := range found {
		instances[i] = instance{op: h.Ops[stale.Read].Origin, a: stale.Newer, b: stale.Read}
	}
	c.report(symptom{guarantee: g, kind: "updates-out-of-order", explain: func(w *witness, v instance) {
		c.tell(w, h, register.Witness{Ops: []int32{min(v.a, v.b), max(v.a, v.b)}})
		w.Title = "An update took effect before one that preceded it"
		w.say("The later update made the lower version.")
		w.broken(h.Ops[v.a].Return, h.Ops[v.b].Return, "should have come first")
	}}, instances)
}

func (c *valueCheck) reportFlaws(g Guarantee, h *register.History, wanted func(register.Flaw) bool) {
	flaws := h.Flaws()
	for kind, words := range [...]struct{ kind, title, conclusion string }{
		register.Phantom:      {"unwritten-value", "An operation saw what no update had made", "No update in the history can have made what %s saw."},
		register.VersionClash: {"version-clash", "Replies disagree on which write made which version", "The version that %s got does not fit: each write makes the next version, and no other."},
	} {
		var instances []instance
		for i, flaw := range flaws {
			if int(flaw.Kind) == kind && wanted(flaw) {
				instances = append(instances, instance{op: h.Ops[flaw.Op].Origin, a: int32(i)})
			}
		}
		c.report(symptom{guarantee: g, kind: words.kind, explain: func(w *witness, v instance) {
			c.tell(w, h, h.Evidence(flaws[v.a]))
			w.Title = words.title
			w.say(words.conclusion, w.who(v.op))
		}}, instances)
	}
}

// reportNoOrder reports a violation that takes more than two writes and a read to see.
func (c *valueCheck) reportNoOrder(g Guarantee, h *register.History, found register.Witness) {
	last := slices.MaxFunc(found.Ops, func(a, b int32) int { return int(h.Ops[a].Call - h.Ops[b].Call) })
	c.report(symptom{guarantee: g, kind: "no-legal-order", explain: func(w *witness, _ instance) {
		c.tell(w, h, found)
		w.Title = "No order of the operations explains their results"
		if c.h.Jepsen {
			w.say("A register begins as nil.")
		}
		c.tellZxids(w, g, h, found)
		if len(found.Ops) == 1 {
			w.say("No update can have made that state in time.")
		} else {
			w.say("No order of these operations gives those results and %s.", wordings[g].demand)
		}
	}}, []instance{{op: h.Ops[last].Origin}})
}

// tellZxids gives the zxids that the order had to follow, if the witness needs them.
func (c *valueCheck) tellZxids(w *witness, g Guarantee, h *register.History, found register.Witness) {
	plain := *h
	if plain.Hints = nil; h.Hints == nil || plain.Refutes(c.ctx, c.budget, found, levels[g]) {
		return
	}
	ops := slices.Compact(slices.Sorted(slices.Values(w.ops)))
	if w.byValuesAlone = false; len(ops) > longestStory {
		return
	}
	for _, index := range ops {
		op := &c.h.Ops[index]
		what := c.describeUpdate(op)
		if isReadFunc(op.F) {
			what = "the read of " + c.pathOf(op) + " that " + c.describeResult(op)
		}
		if zxid, mzxid := c.Hints(index); zxid != 0 {
			w.say("The reply to %s gave zxid %s.", what, zxid)
		} else if mzxid != 0 {
			w.say("The reply to %s gave mzxid %s.", what, mzxid)
		}
	}
}

// longestStory is how many operations of a witness are told in words.
const longestStory = 12

// tell puts operations into a witness, with a sentence for each.
func (c *valueCheck) tell(w *witness, h *register.History, found register.Witness) {
	w.Fresh, w.Jepsen, w.byValuesAlone = found.Complete, c.h.Jepsen, true
	var ops []int32
	for _, op := range found.Ops {
		ops = append(ops, h.Ops[op].Origin)
	}
	ops = slices.Compact(ops)
	w.add(ops...)
	if len(ops) > longestStory {
		w.say("The witness has %d operations, and ends with these.", len(ops))
		ops = ops[len(ops)-longestStory:]
	}
	for _, op := range ops {
		c.tellOp(w, op)
	}
}

func (c *valueCheck) tellOp(w *witness, index int32) {
	op := &c.h.Ops[index]
	who, on := w.who(index), w.on(index)
	// A file without times still has an order of lines.
	began, ended := "at "+w.clock(op.Start), "at "+w.clock(op.End)
	if c.h.Ops[len(c.h.Ops)-1].Start == c.h.Ops[0].Start && op.Start == op.End {
		began, ended = fmt.Sprintf("on line %d", op.Call), fmt.Sprintf("on line %d", op.Return)
	}
	switch {
	case op.F == history.Read || op.F == history.Exists || op.F == history.Children:
		w.say("%s began a read of %s%s %s and %s %s.", who, c.pathOf(op), on, began, c.describeResult(op), ended)
	case op.F == history.Sync:
		w.say("%s began a sync%s %s, which returned %s.", who, on, began, ended)
	case op.Outcome == history.Unknown:
		w.say("%s began %s%s %s, and never learned the outcome.", who, c.describeUpdate(op), on, began)
	case op.Outcome == history.Failed:
		w.say("%s began %s%s %s, and was refused with %s %s.", who, c.describeUpdate(op), on, began, op.Error, ended)
	default:
		w.say("%s began %s%s %s, which was acknowledged%s %s.", who, c.describeUpdate(op), on, began, versionSuffix(op.Version), ended)
	}
}

func (r *registers) pathOf(op *history.Op) string { return shown(r.h.Paths.String(op.Path)) }

func (r *registers) valueOf(value history.Symbol) string {
	if value == 0 {
		return "nil"
	}
	return shown(r.h.Values.String(value))
}

func versionSuffix(version int32) string {
	if version == history.NoVersion {
		return ""
	}
	return fmt.Sprintf(" (version %d)", version)
}

func (r *registers) describeUpdate(op *history.Op) string {
	var text string
	switch op.F {
	case history.Create:
		text = fmt.Sprintf("the create of %s with %s", r.pathOf(op), r.valueOf(op.Value))
	case history.Write:
		text = fmt.Sprintf("the write of %s to %s", r.valueOf(op.Value), r.pathOf(op))
	case history.CAS:
		text = fmt.Sprintf("the compare-and-set of %s from %s to %s", r.pathOf(op), r.valueOf(r.h.Details[op.Detail].From), r.valueOf(op.Value))
	case history.Delete:
		text = "the delete of " + r.pathOf(op)
	default:
		text = "a " + op.F.String()
	}
	if op.Expect != history.NoVersion {
		text += fmt.Sprintf(" (if at version %d)", op.Expect)
	}
	return text
}

func (r *registers) describeResult(op *history.Op) string {
	const mostChildren = 5
	switch {
	case op.Error == history.NoNode && !r.h.Jepsen:
		return "found no node"
	case op.F == history.Read:
		return "got " + r.valueOf(op.Value) + versionSuffix(op.Version)
	case op.F == history.Exists:
		return "found the node" + versionSuffix(op.Version)
	}
	children := r.h.Details[op.Detail].Children
	if len(children) == 0 || len(children) > mostChildren {
		return "found " + counted(len(children), "child", "children")
	}
	names := make([]string, len(children))
	for i, child := range children {
		names[i] = shown(r.h.Paths.String(child))
	}
	return "found only " + strings.Join(names, ", ") + " below it"
}
