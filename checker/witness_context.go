package checker

import (
	"slices"

	"github.com/zkcheck/zkcheck/history"
)

// mostContext is how many more operations a witness may try in order to stand alone.
const mostContext = 128

// makeSelfContained checks the witness by itself. The operations that a story tells of are
// nearly always enough. If not, it adds the latest that touched the same nodes, and then
// drops each of those that it can.
func (t teller) makeSelfContained() {
	if t.Allowed && t.Guarantee.promised() || t.standsAlone(nil) {
		return
	}
	extra := t.nearbyOps()
	for _, fresh := range []bool{t.Fresh, t.h.Header.Fresh} {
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

// nearbyOps returns, latest first, the other operations on the witness's nodes, on their
// parents and on their children, with the barriers of any audits among them.
func (t teller) nearbyOps() (nearby []int32) {
	paths, end := map[history.Symbol]bool{}, history.Line(0)
	for _, op := range t.ops {
		if end = max(end, t.op(op).Call); t.op(op).Return != history.Never {
			end = max(end, t.op(op).Return)
		}
		for _, part := range t.m.parts(op) {
			paths[t.m.target(&part)] = true
		}
	}
	delete(paths, 0)
	for i := int32(len(t.h.Ops)) - 1; i >= 0 && len(nearby) < mostContext; i-- {
		op := t.op(i)
		if op.Call > end && op.Audit == 0 || slices.Contains(t.ops, i) {
			continue
		}
		if op.F == history.Close || slices.ContainsFunc(t.m.parts(i), func(part history.Op) bool {
			path := t.m.target(&part)
			return paths[path] || paths[t.m.nodes[path].parent] || part.F == history.Children && slices.ContainsFunc(t.h.Details[op.Detail].Children, func(child history.Symbol) bool { return paths[child] })
		}) {
			if nearby = append(nearby, i); t.m.isAudit(op) {
				nearby = append(nearby, t.m.sessions[op.Session].barrier)
			}
		}
	}
	return nearby
}
