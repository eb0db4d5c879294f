package checker

import (
	"cmp"
	"slices"

	"github.com/zkcheck/zkcheck/history"
)

// checkPipelinedReads holds a read against the calls that its session had in flight with it,
// which only xids put in order. The other checks go by real time.
func checkPipelinedReads(m *model, l *ledger) {
	ops := m.pipelinedWithReads()
	var wentBack, lagging, missedOwn, overtaken []instance
	lastRead, lastUpdate := none, none
	for n, i := range ops {
		op := &m.h.Ops[i]
		if n > 0 && m.h.Ops[ops[n-1]].Session != op.Session {
			lastRead, lastUpdate = none, none
		}
		inFlight := func(earlier int32) bool { return earlier != none && overlap(&m.h.Ops[earlier], op) }
		if !isRead(op) {
			if lastUpdate = i; inFlight(lastRead) && op.Zxid <= m.h.Ops[lastRead].Zxid &&
				(op.Outcome == history.Succeeded || op.Zxid < m.h.Ops[lastRead].Zxid) {
				overtaken = append(overtaken, instance{op: i, a: lastRead})
			}
			continue
		}
		if inFlight(lastRead) {
			if update, visible, behind := m.behind(i, m.reach(lastRead)); behind {
				wentBack = append(wentBack, instance{i, lastRead, update, m.clarity(i, lastRead, visible)})
			}
		}
		if inFlight(lastUpdate) {
			update, visible, behind := m.behind(i, m.h.Ops[lastUpdate].Zxid)
			if v := (instance{i, lastUpdate, update, 1 + m.clarity(i, lastUpdate, visible)}); visible && m.wrote(lastUpdate, op.Path) {
				missedOwn = append(missedOwn, v)
			} else if behind {
				lagging = append(lagging, v)
			}
		}
		lastRead = i
	}
	report := func(g Guarantee, found []instance, tell func(teller, instance)) {
		l.report(symptom{guarantee: g, kind: "pipelined-calls-reordered", explain: m.telling(func(t teller, v instance) {
			t.Title = "A session's calls were not served in the order sent"
			t.say("%s sent its %s before its %s.", t.who(v.a), t.action(t.op(v.a)), t.action(t.op(v.op)))
			tell(t, v)
		})}, found...)
	}
	report(MonotonicReads, wentBack, tellWentBack)
	report(ReadYourWrites, missedOwn, tellWentBack)
	report(SequentialConsistency, lagging, tellWentBack)
	report(SequentialConsistency, overtaken, func(t teller, v instance) {
		t.sayRead(v.a, 0, true)
		t.sayOutcome(v.op, true)
		t.broken(t.op(v.a).Return, t.op(v.op).Return, "sent first")
	})
}

// pipelinedWithReads returns the replies with a zxid and an xid, by session and in the order
// sent, or nothing if no read is among them.
func (m *model) pipelinedWithReads() (ops []int32) {
	xid := func(op *history.Op) int32 { return m.h.Details[op.Detail].Xid }
	anyRead := false
	for i := range int32(len(m.h.Ops)) {
		if op := &m.h.Ops[i]; op.Detail != 0 && op.Zxid != 0 && xid(op) != 0 && (isOrdered(op) || isRead(op) && m.saw[i] != none) {
			ops, anyRead = append(ops, i), anyRead || isRead(op)
		}
	}
	if !anyRead {
		return nil
	}
	slices.SortStableFunc(ops, func(i, j int32) int {
		a, b := &m.h.Ops[i], &m.h.Ops[j]
		return cmp.Or(cmp.Compare(a.Session, b.Session), cmp.Compare(xid(a), xid(b)))
	})
	return ops
}

// wrote reports whether an update succeeded in changing a path.
func (m *model) wrote(op int32, path history.Symbol) bool {
	return m.h.Ops[op].Outcome == history.Succeeded &&
		slices.ContainsFunc(m.parts(op), func(part history.Op) bool { return part.F != history.Check && m.target(&part) == path })
}
