package checker

import (
	"slices"

	"github.com/zkcheck/zkcheck/history"
)

func checkLinearizableWrites(m *model, l *ledger) {
	var disordered, overtaken []instance
	checked := 0
	lastUpdate, lastRead := none, none
	var updateFloor, readFloor history.Zxid
	for _, t := range m.timeline {
		if t.kind() != called && t.kind() != returned {
			continue
		}
		i := t.index()
		switch op := &m.h.Ops[i]; {
		case t.kind() == returned && isOrdered(op) && op.Zxid > updateFloor:
			lastUpdate, updateFloor = i, op.Zxid
		case t.kind() == returned && isRead(op) && op.Zxid > readFloor:
			lastRead, readFloor = i, op.Zxid
		case t.kind() == called && isUpdateFunc(op.F):
			z := m.position(i)
			if z == 0 {
				continue
			}
			if checked++; op.Outcome == history.Failed {
				z++ // a refusal changes nothing, so it may as well share a position
			}
			if z <= updateFloor {
				disordered = collect(disordered, instance{op: i, a: lastUpdate})
			} else if z <= readFloor {
				overtaken = collect(overtaken, instance{op: i, a: lastRead})
			}
		}
	}
	l.checked(LinearizableWrites, checked)
	l.report(symptom{guarantee: LinearizableWrites, kind: "updates-out-of-order", explain: m.telling(func(t teller, v instance) {
		t.Title = "An update was ordered before one that had already ended"
		tellOrderedEarly(t, v)
	})}, disordered...)
	l.report(symptom{guarantee: SequentialConsistency, kind: "update-before-read", explain: m.telling(func(t teller, v instance) {
		t.Title = "An update was ordered before a state that had already been read"
		tellOrderedEarly(t, v)
	})}, overtaken...)
	l.report(symptom{guarantee: LinearizableWrites, kind: "zxid-reused", explain: m.telling(func(t teller, v instance) {
		t.Title = "Two updates were given the same zxid"
		t.sayUpdate(v.a, none, true)
		t.sayUpdate(v.b, none, true)
	})}, m.reusedZxids()...)
	impossible := make([]instance, len(m.impossible))
	for i, s := range m.impossible {
		impossible[i] = instance{op: s.op, a: int32(i)}
	}
	l.report(symptom{guarantee: LinearizableWrites, kind: "impossible-update", explain: m.telling(tellImpossible)}, impossible...)
}

func (m *model) reusedZxids() (found []instance) {
	last := none
	for i := int32(len(m.nodes)); int(i) < len(m.states); i++ {
		if s := &m.states[i]; s.is(exact) {
			if last != none && m.states[last].at == s.at && m.states[last].by != s.by {
				found = append(found, instance{op: s.by, a: last, b: i})
			}
			last = i
		}
	}
	return found
}

func tellOrderedEarly(t teller, v instance) {
	t.sayOp(v.a, 0, true)
	t.say("%s began later, at %s, yet has zxid %s.", t.whose(v.op), t.clock(t.op(v.op).Start), t.m.position(v.op))
	if settled, ok := t.m.settled[v.op]; ok {
		t.sayRead(settled.proof, 0, false)
	}
	t.broken(t.op(v.a).Return, t.op(v.op).Return, "ended before this began")
}

func tellImpossible(t teller, v instance) {
	t.Title = "An update's outcome contradicts the updates before it"
	s := t.m.impossible[v.a]
	line := t.sayExpected(s.expected)
	t.sayOutcome(s.op, true)
	op := t.op(s.op)
	if op.F == history.Write && op.Version != history.NoVersion {
		t.say("The reply gave version %d.", op.Version)
	}
	if op.Expect != history.NoVersion {
		t.say("It was conditional on version %d.", op.Expect)
	}
	if settled, ok := t.m.settled[s.op]; ok {
		t.sayRead(settled.proof, s.path, true)
	}
	t.say("No update between them, known or in doubt, explains that.")
	t.broken(line, op.Return, "contradicts")
	// A version that skips, or a node from nowhere, is wrong only if nothing went unrecorded.
	expected := &t.m.states[s.expected]
	t.Fresh = t.h.Header.Fresh && (line == 0 || expected.is(present) && max(op.Version-1, op.Expect) > expected.version || op.Error == history.NotEmpty)
	if created := t.m.creation(expected); t.Fresh && created != nil {
		t.add(created.by)
	}
}

// sayExpected tells how a node came to be in a state, and returns the line that shows it, or zero.
func (t teller) sayExpected(index int32) history.Line {
	s := &t.m.states[index]
	line := t.sayUpdate(index, none, true)
	if shown := int32(slices.Index(t.m.saw, index)); line == 0 && shown != none {
		t.sayOp(shown, s.path, true)
		line = t.op(shown).Return
	}
	switch {
	case line == 0 && !s.is(present):
		t.say("Nothing had created %s.", t.path(s.path))
	case !s.is(present):
		t.say("After that, %s did not exist.", t.path(s.path))
	case s.version != history.NoVersion:
		t.say("After that, %s was at version %d.", t.path(s.path), s.version)
	}
	return line
}
