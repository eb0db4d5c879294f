package checker

import "fmt"

// reportMissing tells of updates that a minority of the servers lack.
func reportMissing(m *model, l *ledger, missing []*damage) {
	s := symptom{guarantee: Convergence, kind: "missing-write"}
	reportDamage(m, l, s, missing, func(d *damage) []int { return d.wrong }, func(t teller, d *damage) {
		t.Title = fmt.Sprintf("Committed updates are missing on %s: %s from the other servers",
			serverList(t.Servers), counted(len(missing), "node differs", "nodes differ"))
		tellWrong(t, d)
		tellRight(t, d)
	})
}

// reportPhantoms tells of what a minority holds although it was never acknowledged.
func reportPhantoms(m *model, l *ledger, phantoms []*damage) {
	holders := func(d *damage) []int {
		if m.lacked(d.strays[0]) == nil {
			return d.wrong
		}
		return d.right()
	}
	s := symptom{guarantee: Convergence, kind: "phantom-write"}
	reportDamage(m, l, s, phantoms, holders, func(t teller, d *damage) {
		t.Title = fmt.Sprintf("An update that was never acknowledged took effect on %s only: %s from the other servers",
			serverList(t.Servers), counted(len(phantoms), "node differs", "nodes differ"))
		read, lacked := d.strays[0].op, m.lacked(d.strays[0])
		if lacked == nil {
			t.Fresh = t.h.Header.Fresh
			t.say("No recorded update can have created %s.", t.path(d.path))
		} else if lacked.by != none {
			t.sayOutcome(lacked.by, false)
		}
		t.sayAudit(read, d.path)
		if shown := tellRight(t, d); shown != none {
			// The arrow ends on the server that holds the phantom, since that is the one in the wrong.
			healthy, holder := shown, read
			if lacked != nil {
				healthy, holder = read, shown
			}
			t.broken(t.op(healthy).Return, t.op(holder).Return, "the servers differ")
			if mzxid := t.op(shown).Mzxid; mzxid != 0 && lacked != nil {
				t.say("It was written at zxid %s, which both servers have passed.", mzxid)
			} else if lacked != nil {
				t.add(lacked.proof)
			}
		}
	})
}

// tellRight tells what a server that agrees with the model showed, and returns that read or none.
func tellRight(t teller, d *damage) int32 {
	for _, server := range d.right() {
		if i := t.m.auditRead(d.round, server, d.path); i != none {
			op := t.op(i)
			t.add(i, t.m.sessions[op.Session].barrier)
			t.say("The same audit's %s%s %s.", t.action(op), t.on(i), t.got(i, d.path))
			return i
		}
	}
	return none
}
