package checker

import (
	"time"

	"github.com/zkcheck/zkcheck/history"
)

func checkEphemeralNodes(m *model, l *ledger) {
	var misowned []instance
	checked := 0
	for i := range m.states {
		if s := &m.states[i]; !s.is(childSet) && (s.owner >= 0 || s.is(sessionEnd)) {
			checked++
		}
	}
	for i := range int32(len(m.h.Ops)) {
		op := &m.h.Ops[i]
		if op.Detail == 0 || m.saw[i] == none || op.F == history.Children {
			continue
		}
		claimed, s := m.h.Details[op.Detail].Owner, &m.states[m.saw[i]]
		// An open create may have put another session's node in its place.
		if claimed != 0 && s.owner >= 0 && m.nodes[op.Path].openCreateSince > op.Return &&
			m.h.Sessions[s.owner].ID != 0 && m.h.Sessions[s.owner].ID != claimed {
			misowned = append(misowned, instance{op: i})
		}
	}
	l.checked(EphemeralNodes, checked)
	l.report(symptom{guarantee: EphemeralNodes, kind: "ephemeral-misowned", explain: m.telling(func(t teller, v instance) {
		t.Title = "An ephemeral node named another session as its owner"
		s := &m.states[m.saw[v.op]]
		t.sayCreation(s)
		t.sayRead(v.op, s.path, false)
		t.say("It gave the owner as %s, not %s.", t.h.Details[t.op(v.op).Detail].Owner, t.h.Sessions[s.owner].ID)
	})}, misowned...)
	reportStrayEphemerals(m, l)
	reportUnexpired(m, l)
}

// sayCreation tells who made the ephemeral node of which s is a state.
func (t teller) sayCreation(s *state) {
	if created := t.m.creation(s); created != nil && created.by != none {
		t.say("%s made the ephemeral node %s at %s.", t.who(created.by), t.path(s.path), t.clock(t.op(created.by).Start))
		t.add(created.proof)
	}
}

func reportStrayEphemerals(m *model, l *ledger) {
	var vanished, outlived, orphaned []instance
	for i, s := range m.strays {
		op, expected := &m.h.Ops[s.op], &m.states[s.expected]
		switch {
		case expected.is(sessionEnd) && s.seen != none && s.seen < s.expected:
			outlived = append(outlived, instance{op: s.op, a: int32(i)})
		case expected.owner >= 0 && (op.F == history.Children || op.Error == history.NoNode):
			vanished = append(vanished, instance{op: s.op, a: int32(i)})
		}
	}
	for _, s := range m.orphans {
		orphaned = append(orphaned, instance{op: m.states[s].by, a: s})
	}
	l.report(symptom{guarantee: EphemeralNodes, kind: "ephemeral-vanished", explain: m.telling(func(t teller, v instance) {
		t.Title = "An ephemeral node vanished while its session was alive"
		s := m.strays[v.a]
		expected := &m.states[s.expected]
		t.sayCreation(expected)
		t.sayRead(s.op, s.path, true)
		alive := m.sessions[expected.owner].lastReply
		t.say("Yet the session was still alive at zxid %s, when %s was answered.", t.op(alive).Zxid, t.whose(alive))
		t.broken(t.op(alive).Return, t.op(s.op).Return, "session alive")
	})}, vanished...)
	l.report(symptom{guarantee: EphemeralNodes, kind: "ephemeral-outlived", explain: m.telling(func(t teller, v instance) {
		t.Title = "An ephemeral node outlived its session"
		s := m.strays[v.a]
		t.sayCreation(&m.states[s.seen])
		line := t.sayEnd(m.states[s.seen].owner, s.expected)
		t.sayRead(s.op, s.path, true)
		t.broken(line, t.op(s.op).Return, "session had ended")
	})}, outlived...)
	l.report(symptom{guarantee: EphemeralNodes, kind: "ephemeral-orphaned", explain: m.telling(func(t teller, v instance) {
		t.Title = "An ephemeral node appeared after its session had ended"
		s := &m.states[v.a]
		t.sayEnd(s.owner, none)
		t.sayUpdate(v.a, none, true)
	})}, orphaned...)
}

// sayEnd tells how a session is known to have ended: by the given state, or else by any.
func (t teller) sayEnd(session, ended int32) history.Line {
	for i := range int32(len(t.h.Ops)) {
		if op := t.op(i); op.F == history.Close && op.Session == session && op.Outcome == history.Succeeded &&
			(ended == none || t.m.states[ended].by == i) {
			t.sayOutcome(i, true)
			return op.Return
		}
	}
	for i := range t.m.states {
		s := &t.m.states[i]
		if s.is(childSet) || s.owner != session || s.next == none {
			continue
		}
		// Of the nodes that an expiry took, the one to tell of is the one that was seen to be gone.
		gone := &t.m.states[s.next]
		if !gone.is(sessionEnd) || gone.proof == none {
			continue
		}
		if op := t.op(gone.proof); op.Path == s.path || op.Path == t.m.nodes[s.path].parent && !t.m.lists(gone.proof, s.path) {
			if ended == none || t.m.states[ended].path != s.path {
				t.sayCreation(s)
			}
			t.sayOp(gone.proof, s.path, true)
			t.say("Only the end of the session explains that.")
			return op.Return
		}
	}
	return 0
}

// expiryMargin is added to twice a session's timeout before its nodes count as overdue.
const expiryMargin = 10 * time.Second

// reportUnexpired finds nodes that an audit saw long after their owner had gone silent. An
// Expired note alone proves nothing, and each fault or election restarts every session's timer.
func reportUnexpired(m *model, l *ledger) {
	type absence struct{ connected, left int32 }
	absences := map[history.SessionID]absence{}
	faults := map[int]bool{}
	var calmSince time.Duration
	var found []instance
	for _, t := range m.timeline {
		switch i := t.index(); t.kind() {
		case noted:
			switch n := &m.h.Notes[i].Event; {
			case n.Type == history.SessionNote && n.Event == history.Connected:
				absences[n.Session] = absence{i, none}
			case n.Type == history.SessionNote && n.Event != history.Rewatched:
				// Even a refused attempt to connect may have touched the session.
				if a, ok := absences[n.Session]; ok {
					absences[n.Session] = absence{a.connected, i}
				}
			case n.Type == history.FaultNote && n.Event != history.Confirmed:
				if faults[n.Fault], calmSince = true, n.Time; n.Event == history.Healed {
					delete(faults, n.Fault)
				}
			case n.Type == history.RoleNote:
				calmSince = n.Time
			}
		case called:
			op := &m.h.Ops[i]
			if op.Audit == 0 || op.F != history.Read || len(faults) > 0 || m.saw[i] == none || !m.isAudit(op) {
				continue
			}
			owner := m.states[m.saw[i]].owner
			if owner < 0 {
				continue
			}
			a, ok := absences[m.h.Sessions[owner].ID]
			if !ok || a.left == none || m.h.Notes[a.connected].Timeout == 0 {
				continue
			}
			due := max(calmSince, m.h.Notes[a.left].Time) + 2*m.h.Notes[a.connected].Timeout + expiryMargin
			if m.h.Ops[m.sessions[op.Session].barrier].Start > due {
				found = append(found, instance{op: i, a: a.connected, b: a.left})
			}
		}
	}
	l.report(symptom{guarantee: EphemeralNodes, kind: "ephemeral-never-expired", explain: m.telling(func(t teller, v instance) {
		t.Title = "An ephemeral node stayed long after its session had timed out"
		s := &m.states[m.saw[v.op]]
		t.sayCreation(s)
		left := t.addNote(v.b)
		t.say("The session, whose timeout was %s, lost its connection at %s and never came back.", t.addNote(v.a).Timeout, t.clock(left.Time))
		t.sayAudit(v.op, s.path)
		t.broken(left.Line, t.op(v.op).Return, "session timed out")
	})}, found...)
}
