package checker

import (
	"cmp"
	"slices"

	"github.com/zkcheck/zkcheck/history"
)

// checkFIFOOrder compares the zxids of a session's answered updates: by xid where they were
// pipelined, and otherwise by real time. One that lost its connection may commit late.
func checkFIFOOrder(m *model, l *ledger) {
	type pipelined struct{ session, xid, op int32 }
	var burst []pipelined
	var found []instance
	checked := 0
	inOrder := func(earlier, later int32) bool {
		a, b := &m.h.Ops[earlier], &m.h.Ops[later]
		return a.Zxid < b.Zxid || a.Zxid == b.Zxid && b.Outcome == history.Failed
	}
	last := slices.Repeat([]int32{none}, len(m.sessions))
	for _, t := range m.timeline {
		if t.kind() != called && t.kind() != returned {
			continue
		}
		i := t.index()
		op := &m.h.Ops[i]
		if op.Zxid == 0 || !isOrdered(op) {
			continue
		}
		earlier := last[op.Session]
		if t.kind() == returned {
			if earlier == none || inOrder(earlier, i) {
				last[op.Session] = i
			}
			continue
		}
		if earlier != none {
			if checked++; !inOrder(earlier, i) {
				found = collect(found, instance{op: i, a: earlier})
				continue
			}
		}
		if xid := m.h.Details[op.Detail].Xid; xid != 0 {
			burst = append(burst, pipelined{op.Session, xid, i})
		}
	}
	slices.SortFunc(burst, func(a, b pipelined) int {
		return cmp.Or(cmp.Compare(a.session, b.session), cmp.Compare(a.xid, b.xid))
	})
	for i := 1; i < len(burst); i++ {
		a, b := burst[i-1], burst[i]
		if a.session != b.session || a.xid == b.xid || !overlap(&m.h.Ops[a.op], &m.h.Ops[b.op]) {
			continue
		}
		if checked++; !inOrder(a.op, b.op) {
			found = collect(found, instance{op: b.op, a: a.op})
		}
	}
	l.checked(FIFOOrder, checked)
	l.report(symptom{guarantee: FIFOOrder, kind: "session-updates-reordered", explain: m.telling(func(t teller, v instance) {
		t.Title = "A session's updates were not applied in the order sent"
		first, second := t.op(v.a), t.op(v.op)
		t.say("%s sent its %s, and then its %s.", t.who(v.a), t.action(first), t.action(second))
		t.say("The first was given zxid %s, and the second %s.", first.Zxid, second.Zxid)
		t.add(v.op)
		t.broken(first.Return, second.Return, "sent first")
	})}, found...)
}

func overlap(a, b *history.Op) bool { return a.Call < b.Return && b.Call < a.Return }
