package checker

import "github.com/zkcheck/zkcheck/history"

// checkReadYourWrites also reports, under sequential consistency, the reads that lag behind
// their session's last update without missing one of its own writes.
func checkReadYourWrites(m *model, l *ledger) {
	var lagging []instance
	checked := 0
	m.eachRead(func(i int32) int64 {
		if op := &m.h.Ops[i]; isOrdered(op) {
			return int64(op.Zxid)
		}
		return 0
	}, func(read, update int32) {
		if m.h.Ops[read].Audit == 0 || m.h.Ops[update].Outcome == history.Succeeded {
			checked++
		}
		if missed, visible, behind := m.behind(read, m.h.Ops[update].Zxid); behind {
			lagging = collect(lagging, instance{read, update, missed, 1 + m.clarity(read, update, visible)})
		}
	})
	l.checked(ReadYourWrites, checked)
	if len(lagging) == 0 {
		return
	}
	l.report(symptom{guarantee: SequentialConsistency, kind: "read-before-own-update", explain: m.telling(func(t teller, v instance) {
		t.Title = "A read showed a state older than its session's last update"
		tellWentBack(t, v)
	})}, lagging...)
	l.report(symptom{guarantee: ReadYourWrites, kind: "own-write-missed", explain: m.telling(func(t teller, v instance) {
		t.Title = "A session did not see its own acknowledged write"
		t.sayOutcome(v.a, false)
		t.sayRead(v.op, m.changed(v.b).path, false)
		t.broken(t.op(v.a).Return, t.op(v.op).Return, "own write not seen")
	})}, m.ownWritesMissed(lagging)...)
}

// ownWritesMissed picks, from reads in order of call, those that lack a write of their own session.
func (m *model) ownWritesMissed(reads []instance) (found []instance) {
	type key struct {
		session  int32
		path     history.Symbol
		children bool
	}
	// own holds each session's latest state of a node or a set of children.
	own := map[key]int32{}
	for _, t := range m.timeline {
		if len(reads) == 0 {
			break
		}
		switch i := t.index(); {
		case t.kind() == returned && m.h.Ops[i].Outcome == history.Succeeded && isUpdateFunc(m.h.Ops[i].F):
			op := &m.h.Ops[i]
			for s := m.firstStateAfter(op.Zxid - 1); int(s) < len(m.states) && m.states[s].at == op.Zxid; s++ {
				if state := &m.states[s]; state.by == i {
					own[key{op.Session, state.path, state.is(childSet)}] = s
				}
			}
		case t.kind() == called && i == reads[0].op:
			reads = reads[1:]
			write := none
			if m.missed(i, func(s *state) bool {
				latest, ok := own[key{m.h.Ops[i].Session, s.path, s.is(childSet)}]
				write = latest
				return ok && (s.at < m.states[latest].at || s == &m.states[latest])
			}) != none {
				found = collect(found, instance{op: i, a: m.states[write].by, b: write})
			}
		}
	}
	return found
}
