package checker

import (
	"slices"

	"github.com/zkcheck/zkcheck/history"
)

// mostContext is how many more operations a witness may try in order to stand alone.
const mostContext = 128

// makeSelfContained checks the witness by itself. The operations that a story tells of are
// nearly always enough. If not, it adds others that touched the same nodes, and then
// drops each of those that it can.
func (t teller) makeSelfContained() {
	t.addWritesRead()
	if t.Allowed && t.Guarantee.promised() || t.standsAlone(nil) {
		return
	}
	extra, wasFresh := t.nearbyOps(), t.Fresh
	for _, fresh := range []bool{wasFresh, t.h.Header.Fresh} {
		if t.Fresh = fresh; !t.standsAlone(extra) {
			continue
		}
		for i := len(extra) - 1; i >= 0; i-- {
			if fewer := slices.Delete(slices.Clone(extra), i, i+1); t.standsAlone(fewer) {
				extra = fewer
			}
		}
		t.add(extra...)
		return
	}
	t.Fresh = wasFresh
}

// addWritesRead adds each write that the witness reads after an earlier update of its node.
// Left out, its value would look like one that nobody wrote.
func (t teller) addWritesRead() {
	for _, read := range t.ops {
		op := t.op(read)
		if op.F != history.Read || t.m.saw[read] == none {
			continue
		}
		seen := &t.m.states[t.m.saw[read]]
		if seen.is(present) && slices.ContainsFunc(t.ops, func(other int32) bool {
			z := t.m.position(other)
			return isUpdateFunc(t.op(other).F) && t.op(other).Outcome != history.Failed && z != 0 && z < seen.at &&
				slices.ContainsFunc(t.m.parts(other), func(part history.Op) bool { return t.m.target(&part) == op.Path })
		}) {
			t.add(seen.by)
		}
	}
}

func (t teller) standsAlone(extra []int32) bool {
	events, _ := layOut(t.h, slices.Concat(t.ops, extra), t.notes)
	alone, err := history.FromEvents(history.Header{Fresh: t.Fresh}, events)
	if err != nil {
		return false
	}
	l := newLedger(alone)
	checkByZxids(alone, l)
	shown := false
	for _, s := range l.symptoms {
		switch {
		case s.harmless:
		case s.guarantee == t.Guarantee || slices.Contains(s.alsoBreaks, t.Guarantee):
			shown = true
		case s.guarantee.promised() && !t.Guarantee.promised():
			return false // what ZooKeeper allows must not look like a bug for want of context
		}
	}
	return shown
}

// nearbyOps returns the operations that bear on the witness's nodes, with the barriers of any
// audits among them: mostly from before its end, and a few that may settle an unknown outcome.
func (t teller) nearbyOps() (nearby []int32) {
	paths, last := map[history.Symbol]bool{}, int32(0)
	for _, op := range t.ops {
		last = max(last, op)
		for _, part := range t.m.parts(op) {
			paths[t.m.target(&part)] = true
		}
	}
	delete(paths, 0)
	isNear := func(path history.Symbol) bool { return paths[path] || paths[t.m.nodes[path].parent] }
	consider := func(i int32) {
		op := t.op(i)
		near := op.F == history.Close || slices.ContainsFunc(t.h.Details[op.Detail].Children, isNear) ||
			slices.ContainsFunc(t.m.parts(i), func(part history.Op) bool { return isNear(t.m.target(&part)) })
		if !near || slices.Contains(t.ops, i) {
			return
		}
		if nearby = append(nearby, i); t.m.isAudit(op) {
			nearby = append(nearby, t.m.sessions[op.Session].barrier)
		}
	}
	for i := last; i >= 0 && len(nearby) < mostContext*3/4; i-- {
		consider(i)
	}
	for i := last; int(i) < len(t.h.Ops) && len(nearby) < mostContext; i++ {
		consider(i)
	}
	return nearby
}
