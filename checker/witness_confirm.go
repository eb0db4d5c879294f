package checker

import (
	"context"
	"slices"

	"github.com/zkcheck/zkcheck/checker/internal/register"
	"github.com/zkcheck/zkcheck/history"
)

// mostWhole is how many operations a witness may gain in order to hold all of its nodes' history.
const mostWhole = 32

// confirm reports whether Porcupine finds the witness not linearizable, and that not merely
// because an update was left out of it. It may add operations to that end.
func (w *witness) confirm(ctx context.Context) bool {
	budget := register.NewBudget(confirmTimeout, confirmMemory)
	refuted := func(ops []int32, whole bool) bool {
		f := w.Finding
		f.Witness, _ = layOut(w.h, ops, w.notes)
		return f.refuted(ctx, budget, whole)
	}
	if w.m == nil {
		return refuted(w.ops, false) // one that was found by values already holds every possible excuse
	}
	t := teller{w}
	paths := t.pathsShown()
	if refuted(w.ops, false) {
		if excuses := t.possibleExcuses(paths); len(excuses) == 0 || refuted(slices.Concat(w.ops, excuses), false) {
			return true
		}
	}
	wasFresh := w.Fresh
	rest, short := t.restOfHistory(paths)
	if !short {
		return false
	}
	// Each attempt assumes more than the one before.
	for _, attempt := range []struct{ whole, fresh bool }{{false, wasFresh}, {true, wasFresh}, {true, w.h.Header.Fresh}} {
		if w.Fresh = attempt.fresh; t.makeWhole(rest, func(ops []int32) bool { return refuted(ops, attempt.whole) }) {
			return true
		}
	}
	w.Fresh = wasFresh
	return false
}

// makeWhole adds every update from the rest of its nodes' history, and the fewest other replies with which the
// witness is refuted. It adds nothing, and returns false, unless its own read is to blame.
func (t teller) makeWhole(rest []int32, refuted func(ops []int32) bool) bool {
	observes := func(i int32) bool { return isReadFunc(t.op(i).F) || t.op(i).Outcome == history.Failed }
	innocent := slices.DeleteFunc(slices.Clone(t.ops), func(i int32) bool { return t.op(i).Return == t.after })
	extra := slices.DeleteFunc(slices.Clone(rest), observes)
	updates := len(extra)
	if refuted(slices.Concat(innocent, extra)) {
		return false
	}
	for _, i := range rest {
		if observes(i) && !refuted(slices.Concat(innocent, extra, []int32{i})) {
			extra = append(extra, i)
		}
	}
	shows := func(extra []int32) bool { return refuted(slices.Concat(t.ops, extra)) && t.standsAlone(extra) }
	if !shows(extra) {
		return false
	}
	for i := len(extra) - 1; i >= updates; i-- {
		if fewer := slices.Delete(slices.Clone(extra), i, i+1); shows(fewer) {
			extra = fewer
		}
	}
	t.add(extra...)
	return true
}

// pathsShown says, by path, whether the witness updates, reads or lists it.
func (t teller) pathsShown() []bool {
	paths := make([]bool, len(t.m.nodes))
	for _, op := range t.ops {
		for _, part := range t.m.parts(op) {
			paths[t.m.target(&part)] = true
		}
		for _, child := range t.h.Details[t.op(op).Detail].Children {
			paths[child] = true
		}
	}
	paths[0] = false
	return paths
}

// touches reports whether an operation from outside the witness acts on one of the paths.
func (t teller) touches(op int32, paths []bool) bool {
	return slices.ContainsFunc(t.m.parts(op), func(part history.Op) bool { return paths[t.m.target(&part)] }) &&
		!slices.Contains(t.ops, op)
}

// possibleExcuses returns the updates of the paths that can have taken effect during the
// witness, the unanswered ones above all. Of those that it cannot tell apart, a few will do.
func (t teller) possibleExcuses(paths []bool) (excuses []int32) {
	type likeness struct {
		path, value history.Symbol
		expect      int32
		f           history.Func
		flags       history.Flags
		outcome     history.Outcome
	}
	start, end := history.Never, history.Line(0)
	read := map[history.Symbol]bool{}
	for _, i := range t.ops {
		op := t.op(i)
		if op.Outcome != history.Unknown {
			start, end = min(start, op.Call), max(end, op.Return)
		}
		if op.F == history.Read {
			read[t.m.valueOf(op)] = true
		}
	}
	taken := map[likeness]int{}
	for i := int32(0); int(i) < len(t.h.Ops) && t.op(i).Call < end; i++ {
		op := t.op(i)
		pending := op.Outcome == history.Unknown || op.Outcome == history.Succeeded && op.Return > start
		if !pending || !isUpdateFunc(op.F) || !t.touches(i, paths) {
			continue
		}
		like := likeness{op.Path, 0, op.Expect, op.F, op.Flags, op.Outcome}
		if read[t.m.valueOf(op)] {
			like.value = t.m.valueOf(op) + 1
		}
		if op.Outcome == history.Succeeded {
			like.expect = history.NoVersion // or no two compare-and-sets would be alike
		}
		unique := op.Outcome == history.Unknown && (op.F == history.Multi || op.F == history.CAS || t.Fresh)
		if taken[like]++; unique || taken[like] <= len(t.ops) {
			excuses = append(excuses, i)
		}
	}
	return excuses
}

// restOfHistory returns all else that happened to the paths, if that is a few plain operations.
func (t teller) restOfHistory(paths []bool) (rest []int32, short bool) {
	for i := range int32(len(t.h.Ops)) {
		op := t.op(i)
		if (isRead(op) || isOrdered(op) || op.Outcome == history.Unknown && isUpdateFunc(op.F)) && t.touches(i, paths) {
			if rest = append(rest, i); len(rest) > mostWhole {
				return nil, false
			}
		}
	}
	return rest, !slices.ContainsFunc(slices.Concat(t.ops, rest), func(i int32) bool {
		op := t.op(i)
		return op.F == history.Multi || op.F == history.Children || op.Flags&(history.FlagEphemeral|history.FlagSequential) != 0
	})
}
