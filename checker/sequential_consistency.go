package checker

import "github.com/zkcheck/zkcheck/history"

// checkSequentialConsistency holds each read against the state at its own zxid. That zxids
// follow real time and each session's order is the business of the weaker guarantees.
func checkSequentialConsistency(m *model, l *ledger) {
	checked := 0
	for i := range m.h.Ops {
		if op := &m.h.Ops[i]; op.Zxid != 0 && (isRead(op) || isOrdered(op)) {
			checked++
		}
	}
	l.checked(SequentialConsistency, checked)
	var contradicted, future, failed, unwritten []instance
	last := none
	for i, s := range m.strays {
		if s.op == last {
			continue
		}
		last = s.op
		op, v := &m.h.Ops[s.op], instance{op: s.op, a: int32(i)}
		writer := m.writerOf(s)
		switch {
		case writer != none && m.h.Ops[writer].Outcome == history.Failed:
			failed = collect(failed, v)
		case writer != none && m.h.Ops[writer].Call > op.Return:
			future = collect(future, v)
		case writer == none && s.seen == none && op.F == history.Read && op.Error == 0:
			unwritten = collect(unwritten, v)
		default:
			contradicted = collect(contradicted, v)
		}
	}
	report := func(kind, title string, found []instance) {
		l.report(symptom{guarantee: SequentialConsistency, kind: kind, explain: m.telling(func(t teller, v instance) {
			t.Title = title
			tellStray(t, m.strays[v.a])
		})}, found...)
	}
	report("failed-write-seen", "A read returned the value of a write that had failed", failed)
	report("future-read", "A read returned a value before its write began", future)
	report("unwritten-value", "A read returned a value that nobody wrote there", unwritten)
	report("zxid-contradicted", "A read does not show the state at its own zxid", contradicted)
}

// writerOf returns the update that wrote what a stray read showed, or none.
func (m *model) writerOf(s stray) int32 {
	if s.seen != none {
		return m.states[s.seen].by
	}
	op := &m.h.Ops[s.op]
	if writer := m.writers[m.valueOf(op)]; op.F == history.Read && writer >= 0 {
		for _, part := range m.parts(writer) {
			if part.Value == op.Value && (part.Path == s.path || part.Flags&history.FlagSequential != 0) {
				return writer
			}
		}
	}
	return none
}

func tellStray(t teller, s stray) {
	op, writer := t.op(s.op), t.m.writerOf(s)
	if writer != none && (t.op(writer).Outcome == history.Failed || t.m.position(writer) > op.Zxid || t.op(writer).Call > op.Return) {
		t.sayRead(s.op, s.path, true)
		t.say("That comes from %s, which began at %s.", t.whose(writer), t.clock(t.op(writer).Start))
		t.sayOutcome(writer, true)
		t.broken(t.op(writer).Return, op.Return, "seen, though not in effect")
		return
	}
	line := t.sayExpected(s.expected)
	t.sayRead(s.op, s.path, true)
	if expected := &t.m.states[s.expected]; s.seen == s.expected || op.F == history.Exists && op.Error == 0 {
		t.say("The reply gave version %d and mzxid %s; the update has zxid %s.", op.Version, op.Mzxid, expected.at)
	}
	t.say("No update between them, known or in doubt, explains that.")
	t.broken(line, op.Return, "not the state at this zxid")
	if t.Fresh = t.h.Header.Fresh && s.seen == none; t.Fresh {
		if created := t.m.creation(&t.m.states[s.expected]); created != nil {
			t.add(created.by)
		}
	}
}
