package register

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/zkcheck/zkcheck/history"
)

// nearby is how many operations to each side are worth a search for a local cause.
const nearby = 256

// An explainer cuts a refuted history down to a witness.
//
// Leaving a write out could make a legal history look illegal, so every set of operations
// that it tries is first closed: it gets all the writes that its members may have seen.
type explainer struct {
	*flow
	ctx    context.Context
	budget *Budget
	level  Level
	floors []history.Line
	// tied says that the level makes registers depend on each other.
	tied bool
	// searching says that the scheduler alone cannot show the failure.
	searching bool
	changes   map[int32][]int32
}

func (h *History) newExplainer(ctx context.Context, b *Budget, level Level) *explainer {
	e := &explainer{flow: h.analyse(), ctx: ctx, budget: b, level: level, changes: map[int32][]int32{}}
	e.tied = level == Barrier || level == Synced || h.Hints != nil
	e.floors = h.constrain(level, nil, func(a, b int32) { e.tied = e.tied || h.Ops[a].Key != h.Ops[b].Key })
	return e
}

// relevantTo returns the operations that can bear on a failure at op.
func (e *explainer) relevantTo(op int32) []int32 {
	var ops []int32
	for i := range e.Ops {
		if e.tied || e.Ops[i].Key == e.Ops[op].Key {
			ops = append(ops, int32(i))
		}
	}
	return ops
}

// explain returns a witness for a history whose refutation came to light at an operation.
func (e *explainer) explain(at int32) Witness {
	ops := e.relevantTo(at)
	if w, found := e.near(ops, at, math.MaxInt); found {
		return w
	}
	return e.shrink(Witness{Ops: ops, Complete: e.Complete})
}

// near looks for a witness in ever wider windows around an operation. It prefers one that
// does not rest on the history being complete.
func (e *explainer) near(ops []int32, at int32, widest int) (Witness, bool) {
	middle, _ := slices.BinarySearch(ops, at)
	for width := 4; width <= widest && !e.spent(); width *= 4 {
		window := ops[max(0, middle-width):min(len(ops), middle+width)]
		if w := e.closed(window, false); e.fails(w) {
			return e.shrink(w), true
		}
		if len(window) == len(ops) {
			break
		}
	}
	return Witness{}, false
}

func (e *explainer) spent() bool {
	return e.ctx.Err() != nil || e.searching && e.budget.spent(e.ctx) != nil
}

func (e *explainer) fails(w Witness) bool {
	return e.excerpt(w.Ops, w.Complete).refuted(e.ctx, e.budget, e.level, e.searching)
}

// shrink leaves out ever smaller runs of operations, until no single one can go.
func (e *explainer) shrink(w Witness) Witness {
	for run := (len(w.Ops) + 1) / 2; ; run = (min(run, len(w.Ops)) + 1) / 2 {
		before := len(w.Ops)
		for to := len(w.Ops); to > 0 && !e.spent(); to = min(to-run, len(w.Ops)) {
			smaller := e.closed(slices.Concat(w.Ops[:max(0, to-run)], w.Ops[to:]), w.Complete)
			if len(smaller.Ops) < len(w.Ops) && e.fails(smaller) {
				w = smaller
			}
		}
		if run == 1 && len(w.Ops) == before || e.spent() {
			return w
		}
	}
}

// closed adds to ops the updates that they may depend on.
func (e *explainer) closed(ops []int32, complete bool) Witness {
	// Each member has the line by which it must have happened to be of use.
	members := make(map[int32]history.Line, len(ops))
	var pending []int32
	add := func(op int32, by history.Line) {
		if e.Ops[op].Role != Open {
			by = e.Ops[op].Return
		}
		if known, member := members[op]; !member || known < by {
			members[op], pending = by, append(pending, op)
		}
	}
	for _, op := range ops {
		add(op, 0)
	}
	// swept is, by key, how many of its changes have been gone through for existence.
	swept := map[int32]int{}
	for len(pending) > 0 {
		index := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		op, by := &e.Ops[index], members[index]
		key := e.keys[op.Key]
		if op.Kind == Nothing {
			continue
		}
		if complete || key.deletes || op.Kind == Absent {
			changes := e.changesTo(op.Key)
			for ; swept[op.Key] < len(changes); swept[op.Key]++ {
				change := changes[swept[op.Key]]
				if (complete || key.deletes) && e.Ops[change].Call > by {
					break
				}
				if complete || e.Ops[change].Kind == Create || e.Ops[change].Kind == Delete {
					add(change, by)
				}
			}
		}
		if key.irregular {
			for _, write := range e.possibleSources(index, by) {
				add(write, by)
			}
		} else if source := e.source[index]; source != None && !e.isFirstState(source) {
			add(source, by)
		}
	}
	return Witness{Ops: slices.Sorted(maps.Keys(members)), Complete: complete}
}

func (e *explainer) changesTo(key int32) []int32 {
	if len(e.changes) == 0 {
		for i := range e.Ops {
			if op := &e.Ops[i]; op.Kind.changes() {
				e.changes[op.Key] = append(e.changes[op.Key], int32(i))
			}
		}
	}
	return e.changes[key]
}

// possibleSources returns the writes of the value that an operation saw, but for those that
// were certainly overwritten before it. If only open ones are left, it adds the last of those.
func (e *explainer) possibleSources(index int32, by history.Line) []int32 {
	op := &e.Ops[index]
	value, observes := op.observed()
	if !observes {
		return nil
	}
	var sources []int32
	var overwritten history.Line
	last := None
	for _, change := range slices.Backward(e.changesTo(op.Key)) {
		write := &e.Ops[change]
		if write.Role != Open && write.Return < e.floors[index] {
			overwritten = max(overwritten, write.Call)
		}
		switch {
		case write.Value != value || !write.Kind.writes() || change == index:
		case write.Call > by:
		case write.Role == Open || write.Return > overwritten:
			sources = append(sources, change)
		case last == None:
			last = change
		}
	}
	if last != None && !slices.ContainsFunc(sources, func(write int32) bool { return e.Ops[write].Role != Open }) {
		return append(sources, last)
	}
	return sources
}
