package checker

import "github.com/zkcheck/zkcheck/history"

func checkMonotonicReads(m *model, l *ledger) {
	var found []instance
	checked := 0
	m.eachRead(m.readReach, func(read, earlier int32) {
		checked++
		if update, visible, behind := m.behind(read, m.reach(earlier)); behind {
			found = collect(found, instance{read, earlier, update, m.clarity(read, earlier, visible)})
		}
	})
	l.checked(MonotonicReads, checked)
	l.report(symptom{guarantee: MonotonicReads, kind: "session-went-back", explain: m.telling(func(t teller, v instance) {
		t.Title = "A session saw an older state than it had already seen"
		tellWentBack(t, v)
	})}, found...)
}

// readReach ranks a session's reads by how far they saw.
func (m *model) readReach(op int32) int64 {
	if !isRead(&m.h.Ops[op]) {
		return 0
	}
	return int64(m.reach(op))
}

// clarity ranks a pair of operations: two values of one node convince more than two zxids.
func (m *model) clarity(read, earlier int32, visible bool) int32 {
	switch {
	case !visible:
		return 2
	case m.h.Ops[read].Path != m.h.Ops[earlier].Path:
		return 1
	}
	return 0
}

// tellWentBack explains a read that is behind its session's operation v.a, by update v.b or by zxid.
func tellWentBack(t teller, v instance) {
	about, withZxid := history.Symbol(0), v.rank > 0
	if v.b != none {
		about = t.m.changed(v.b).path
		t.sayUpdate(v.b, v.a, withZxid)
	}
	t.sayOp(v.a, about, withZxid)
	if earlier := t.op(v.a); isRead(earlier) && t.m.reach(v.a) > earlier.Zxid {
		t.sayUpdate(t.m.saw[v.a], v.a, true)
	}
	t.sayRead(v.op, about, withZxid)
	t.say("That is an older state, so the session went back in time.")
	t.broken(t.op(v.a).Return, t.op(v.op).Return, "same session, older state")
}
