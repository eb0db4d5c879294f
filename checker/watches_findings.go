package checker

import "github.com/zkcheck/zkcheck/history"

func (c *watchCheck) report(l *ledger) {
	l.checked(Watches, c.checked)
	report := func(kind, title string, found []instance, tell func(teller, instance)) {
		l.report(symptom{guarantee: Watches, kind: kind, explain: c.telling(func(t teller, v instance) {
			t.Title = title
			tell(t, v)
		})}, found...)
	}
	var lost, late, jumped []instance
	for i, w := range c.overtaken {
		if v := (instance{op: w.overtakenBy, a: int32(i)}); w.event == none {
			lost = append(lost, v)
		} else {
			late = append(late, v)
		}
	}
	for i := 0; i < len(c.jumped); i += 2 {
		jumped = append(jumped, instance{op: none, a: int32(i)})
	}
	report("watch-event-lost", "A watch did not fire", lost, c.tellOvertaken)
	report("watch-event-late", "A session saw a change before its watch fired", late, c.tellOvertaken)
	report("watch-event-unrequested", "A session got an event for which it had no watch", c.unrequested, func(t teller, v instance) {
		if v.b != none {
			t.broken(t.sayEvent(v.b), t.h.Notes[v.a].Line, "watch already spent")
			t.add(c.lastWatchingRead(&t.h.Notes[v.b]))
		}
		t.sayEvent(v.a)
		t.say("It had no such watch set at the time.")
	})
	report("watch-event-uncaused", "A watch fired although nothing had changed", c.uncaused, func(t teller, v instance) {
		t.sayWatch(v.b)
		t.broken(t.op(v.b).Return, t.sayEvent(v.a), "no change between")
		t.say("No update that could cause it had begun by then.")
	})
	report("watch-event-mistyped", "A watch reported the wrong kind of change", c.mistyped, func(t teller, v instance) {
		t.broken(t.sayTrigger(v.b, none), t.sayEvent(v.a), "another kind of change")
	})
	report("watch-events-reordered", "Watch events came in another order than their updates", jumped, func(t teller, v instance) {
		older, newer := c.jumped[v.a], c.jumped[v.a+1]
		t.sayTrigger(older.b, none)
		t.sayTrigger(newer.b, none)
		first := t.sayEvent(newer.a)
		t.broken(t.sayEvent(older.a), first, "should have come first")
	})
}

func (c *watchCheck) tellOvertaken(t teller, v instance) {
	w := c.overtaken[v.a]
	line := t.sayTrigger(w.read, v.op)
	t.sayOp(v.op, c.changed(w.trigger).path, true)
	if w.event == none {
		t.say("That reply reflects the change, but no event came, before it or after.")
	} else {
		t.say("That reply reflects the change, so the event should have come first.")
		t.sayEvent(w.event)
	}
	if line == t.op(v.op).Return {
		line = t.op(w.read).Return
	}
	t.broken(line, t.op(v.op).Return, "no event between")
	if read := t.op(w.read); read.Server != t.op(v.op).Server {
		t.addReconnect(w.read, v.op)
	}
}

// addReconnect adds the notes which show that the session had set its watches again.
func (t teller) addReconnect(from, to int32) {
	session := sessionKey(t.h.Sessions[t.op(from).Session])
	connected, rewatched := none, none
	for i := range int32(len(t.h.Notes)) {
		n := &t.h.Notes[i]
		if n.Type != history.SessionNote || n.Line > t.op(to).Return || sessionOf(n) != session {
			continue
		}
		switch n.Event.Event {
		case history.Connected:
			connected = i
		case history.Rewatched:
			rewatched = i
		}
	}
	if connected != none && rewatched != none {
		t.addNote(rewatched)
		t.say("In between, the session had moved to server %d and set its watches there.", t.addNote(connected).Server)
	}
}

func (c *watchCheck) lastWatchingRead(n *history.Note) int32 {
	last := none
	for i := range int32(len(c.h.Ops)) {
		op := &c.h.Ops[i]
		if op.Flags&history.FlagWatch != 0 && op.Return < n.Line && c.h.Paths.String(op.Path) == n.Path &&
			sessionKey(c.h.Sessions[op.Session]) == sessionOf(n) {
			last = i
		}
	}
	return last
}

func (t teller) sayWatch(read int32) {
	op := t.op(read)
	t.say("%s set a watch%s at %s, as of zxid %s.", t.whose(read), t.on(read), t.clock(op.End), op.Zxid)
}

// sayTrigger tells of a watch and of the change that was to fire it.
func (t teller) sayTrigger(read, told int32) history.Line {
	t.sayWatch(read)
	return t.sayUpdate(t.m.states[t.m.saw[read]].next, told, true)
}

func (t teller) sayEvent(note int32) history.Line {
	n := t.addNote(note)
	if n.Server != 0 {
		t.Servers = sortedSet(append(t.Servers, n.Server))
	}
	t.say("%s got a %q event for %s at %s.", t.name(sessionOf(n)), n.Event.Event, shown(n.Path), t.clock(n.Time))
	return n.Line
}
