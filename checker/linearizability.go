package checker

import (
	"math/bits"

	"github.com/zkcheck/zkcheck/history"
)

// checkLinearizability looks for stale reads. With the updates in an order that respects real
// time, which other checks see to, there is no other way for a history to be non-linearizable.
func checkLinearizability(m *model, l *ledger) {
	var found, suspects []instance
	checked := 0
	for i := range int32(len(m.h.Ops)) {
		op := &m.h.Ops[i]
		if !isRead(op) || m.saw[i] == none {
			continue
		}
		checked++
		if v, stale := m.staleAt(i, op.Call); stale {
			// Of equally clear cases the one that was stale for longest is the most telling.
			age := max(op.Start-m.h.Ops[m.states[v.b].shownBy].End, 0)
			v.rank = v.rank<<7 + int32(bits.LeadingZeros64(uint64(age)))
			found = collect(found, v)
		} else if v.b != none && len(suspects) < mostSpares {
			suspects = append(suspects, v)
		}
	}
	l.checked(Linearizability, checked)
	if len(suspects) > 0 {
		l.undecided(Linearizability, staleByZxidOnly)
	}
	l.report(symptom{guarantee: Linearizability, kind: "stale-read", suspects: suspects, explain: m.telling(func(t teller, v instance) {
		t.Title = "A plain read was stale"
		tellStale(t, v, t.op(v.op).Call, func() {})
	})}, found...)
}

const staleByZxidOnly = "a read was stale by its zxid, but what it returned may have been true again by then"

// lookAhead bounds the search for a later state that looks like the one that was read.
const lookAhead = 64

// staleAt reports whether a read lacks a state, in the instance's b, that was shown before line.
// An absent node or a set of children can come back, and then the read is not visibly stale.
func (m *model) staleAt(read int32, line history.Line) (v instance, stale bool) {
	op := &m.h.Ops[read]
	shown := func(s *state) bool { return m.returnedBefore(s.shownBy, line) }
	missed := m.missed(read, shown)
	if v = (instance{op: read, b: missed}); missed == none {
		return v, false
	}
	if op.F != history.Children && op.Error != history.NoNode {
		if !m.returnedBefore(m.states[missed].ackedBy, line) {
			v.rank = 2
		}
		if op.F == history.Read {
			return v, true
		}
		v.rank++
		return v, (op.Version != history.NoVersion || !m.states[missed].is(present)) && !m.mayRepeatVersions(missed, op.Return)
	}
	for v.rank = 4; v.b != none && v.rank < lookAhead && shown(&m.states[v.b]); v.b = m.states[v.b].next {
		s := m.changed(v.b)
		found := op.Error != history.NoNode && (s.path == op.Path || m.lists(read, s.path))
		if found != s.is(present) && !m.mayBeUndone(s, op.Return) {
			if s.owner != none {
				v.rank += lookAhead // the witness does not show that the node's session lived on
			}
			return v, true
		}
		v.rank++
	}
	return instance{op: read, b: missed}, false
}

// mayRepeatVersions reports whether the node can have been deleted, from state s on, and
// created again before line.
func (m *model) mayRepeatVersions(s int32, line history.Line) bool {
	if n := &m.nodes[m.states[s].path]; max(n.openCreateSince, n.openDeleteSince) < line {
		return true
	}
	for steps := 0; s != none && steps < lookAhead; s, steps = m.states[s].next, steps+1 {
		if !m.states[s].is(present) {
			return m.mayBeUndone(&m.states[s], line)
		}
	}
	return false
}

// mayBeUndone reports whether the node can have come or gone again before line.
func (m *model) mayBeUndone(s *state, line history.Line) bool {
	if n := &m.nodes[s.path]; s.is(present) && n.openDeleteSince < line || !s.is(present) && n.openCreateSince < line {
		return true
	}
	later := s
	for range lookAhead {
		if later.next == none {
			return false
		}
		if later = &m.states[later.next]; later.by != none && m.h.Ops[later.by].Call > line {
			return false
		}
		if later.is(present) != s.is(present) {
			return true
		}
	}
	return true
}

// tellStale names the newest write that the read should have seen by line.
func tellStale(t teller, v instance, line history.Line, between func()) {
	m, read := t.m, t.op(v.op)
	newest := v.b
	for s := v.b; s != none && m.states[s].is(present) && m.returnedBefore(m.states[s].ackedBy, line); s = m.states[s].next {
		if m.states[s].ackedBy == m.states[s].by {
			newest = s
		}
	}
	s := m.changed(newest)
	evidence := m.states[newest].shownBy
	if m.returnedBefore(s.by, line) && t.op(s.by).Outcome == history.Succeeded {
		evidence = s.by
	} else if shown := m.saw[evidence]; shown != none && !m.states[shown].is(childSet) {
		s = &m.states[shown]
	}
	if t.add(s.by); evidence != s.by && s.by != none {
		t.say("%s began at %s.", t.whose(s.by), t.clock(t.op(s.by).Start))
	}
	t.addOrigin(s)
	t.sayOp(evidence, s.path, false)
	between()
	t.sayRead(v.op, s.path, false)
	if read.Version == history.NoVersion && read.F == history.Read && read.Error == 0 {
		t.add(m.states[m.saw[v.op]].by) // without versions, only its write shows the value to be older
	}
	t.broken(t.op(evidence).Return, read.Return, "ended before the read began")
}
