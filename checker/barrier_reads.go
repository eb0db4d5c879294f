package checker

func checkBarrierReads(m *model, l *ledger) {
	var found []instance
	checked := 0
	m.eachRead(func(i int32) int64 {
		if op := &m.h.Ops[i]; isOrdered(op) {
			return int64(op.Call)
		}
		return 0
	}, func(read, barrier int32) {
		checked++
		began := m.h.Ops[barrier].Call
		if missed := m.missed(read, func(s *state) bool { return m.returnedBefore(s.ackedBy, began) }); missed != none {
			found = collect(found, instance{op: read, a: barrier, b: missed})
		}
	})
	l.checked(BarrierReads, checked)
	l.report(symptom{guarantee: BarrierReads, kind: "stale-barrier-read", explain: m.telling(func(t teller, v instance) {
		t.Title = "A read behind a write barrier was stale"
		write := m.states[v.b].ackedBy
		t.sayOutcome(write, false)
		t.addOrigin(m.changed(v.b))
		t.say("%s, begun at %s, then went through the leader.", t.whose(v.a), t.clock(t.op(v.a).Start))
		t.sayRead(v.op, m.changed(v.b).path, false)
		t.broken(t.op(write).Return, t.op(v.op).Return, "acknowledged before the barrier")
	})}, found...)
}
