package checker

import (
	"container/heap"
	"slices"

	"github.com/zkcheck/zkcheck/history"
)

type watchKey struct {
	path     history.Symbol
	children bool
}

// A watch is one registration, from the read that set it until its event.
type watch struct {
	key  watchKey
	read int32
	// trigger is the first change after the state that the read showed, or none.
	trigger int32
	at      history.Zxid
	// connection is the one on which the server was last given the watch by a read.
	connection int
	// optional means that ZooKeeper need not fire it, or the client may have dropped it.
	optional bool
	// overtakenBy is the first reply that reflected the trigger, and event the notification.
	overtakenBy, event int32
	// firedOn and replies are the session's connection and count of replies at the event.
	firedOn, replies int
}

// A watcher follows one session in socket order.
type watcher struct {
	armed, fired map[watchKey]*watch
	due          dueWatches
	connection   int
	server       int16
	// catchingUp lasts from a reconnect until the watches have been set again.
	catchingUp bool
	// replies counts them, and repliesAtReconnect is that count when this connection began.
	replies, repliesAtReconnect int
	// last is the latest watch to have fired in order.
	last *watch
}

// dueWatches is a heap by the position of the trigger.
type dueWatches []*watch

func (d dueWatches) Len() int           { return len(d) }
func (d dueWatches) Less(i, j int) bool { return d[i].at < d[j].at }
func (d dueWatches) Swap(i, j int)      { d[i], d[j] = d[j], d[i] }
func (d *dueWatches) Push(w any)        { *d = append(*d, w.(*watch)) }
func (d *dueWatches) Pop() any {
	w := (*d)[len(*d)-1]
	*d = (*d)[:len(*d)-1]
	return w
}

type watchCheck struct {
	*model
	watchers []*watcher // by session
	// byProcess is the session in which each process last set a watch.
	byProcess map[int32]int32
	checked   int
	// overtaken are the watches that had not fired when their change was seen.
	overtaken                               []*watch
	unrequested, uncaused, mistyped, jumped []instance
}

func checkWatches(m *model, l *ledger) {
	if !slices.ContainsFunc(m.h.Ops, func(op history.Op) bool { return op.Flags&history.FlagWatch != 0 }) &&
		!hasNote(m.h, history.WatchNote) {
		return
	}
	c := &watchCheck{model: m, watchers: make([]*watcher, len(m.sessions)), byProcess: map[int32]int32{}}
	sessions := map[history.Session]int32{}
	for i, s := range m.h.Sessions {
		sessions[sessionKey(s)] = int32(i)
	}
	for _, t := range m.timeline {
		switch i := t.index(); t.kind() {
		case called:
			// A read that got no answer may have left its watch all the same.
			if op := &m.h.Ops[i]; op.Flags&history.FlagWatch != 0 && op.Outcome != history.Succeeded {
				c.arm(i, none)
			}
		case returned:
			c.reply(i)
		case noted:
			n := &m.h.Notes[i]
			if n.Type != history.WatchNote && n.Type != history.SessionNote {
				continue
			}
			session, ok := sessions[sessionOf(n)]
			// A client may name the session in its notes alone, or in its operations alone.
			if own, known := c.byProcess[int32(n.Process)]; known && (n.Session == 0 || m.h.Sessions[own].ID == 0) {
				session, ok = own, true
			}
			switch {
			case n.Type == history.WatchNote && (!ok || c.watchers[session] == nil):
				c.unrequested = append(c.unrequested, instance{op: none, a: i, b: none})
			case n.Type == history.WatchNote:
				c.event(c.watchers[session], i)
			case ok && c.watchers[session] != nil:
				c.connectionChanged(c.watchers[session], &n.Event)
			}
		}
	}
	c.report(l)
}

func hasNote(h *history.History, t history.Type) bool {
	for i := range h.Notes {
		if h.Notes[i].Type == t {
			return true
		}
	}
	return false
}

// arm registers the watch of a read that showed the state seen, or none if that is in doubt.
func (c *watchCheck) arm(read, seen int32) {
	op := &c.h.Ops[read]
	c.byProcess[op.Process] = op.Session
	s := c.watchers[op.Session]
	if s == nil {
		s = &watcher{armed: map[watchKey]*watch{}, fired: map[watchKey]*watch{}, server: op.Server}
		c.watchers[op.Session] = s
	}
	key := watchKey{op.Path, op.F == history.Children}
	old := s.armed[key]
	if old != nil && (seen == none || !old.optional && old.overtakenBy == none) {
		return
	}
	w := &watch{key: key, read: read, trigger: none, connection: s.connection, optional: seen == none, overtakenBy: none, event: none}
	if old != nil && old.connection == s.connection {
		// The earlier watch may still be there, and fire for an earlier change.
		w.connection = -1
	}
	if s.armed[key] = w; seen != none && c.states[seen].next != none {
		w.trigger = c.states[seen].next
		w.at = c.states[w.trigger].at
		heap.Push(&s.due, w)
	}
}

func (c *watchCheck) reply(i int32) {
	op := &c.h.Ops[i]
	answered := op.Outcome == history.Succeeded || isRefusal(op.Error)
	if s := c.watchers[op.Session]; s != nil && answered {
		s.replies++
		// A call that got ahead of setWatches is the client's doing, and may cost it any event.
		if s.catchingUp || op.Server != 0 && s.server != 0 && op.Server != s.server {
			for _, w := range s.armed {
				w.optional, w.connection = true, -1
			}
			s.catchingUp, s.server = false, op.Server
		}
		// A closing session's own deletions need not reach it.
		for len(s.due) > 0 && s.due[0].at <= op.Zxid && op.F != history.Close {
			if w := heap.Pop(&s.due).(*watch); w.event == none && !w.optional {
				w.overtakenBy, c.overtaken = i, append(c.overtaken, w)
			}
		}
	}
	if op.Flags&history.FlagWatch == 0 || !isRead(op) || op.Error == history.NoNode && op.F != history.Exists {
		return
	}
	seen := c.saw[i]
	if seen != none && c.missed(i, func(s *state) bool { return s.at <= op.Zxid }) != none {
		seen = none // the read is at fault, not the watch
	}
	if seen != none && c.mayHaveSeenOpenUpdate(op, &c.states[seen]) {
		seen = none
	}
	c.checked++
	c.arm(i, seen)
}

// mayHaveSeenOpenUpdate reports whether an Exists told too little to rule out that an open
// write landed before it, or that its node had been created again.
func (c *watchCheck) mayHaveSeenOpenUpdate(op *history.Op, seen *state) bool {
	n := &c.nodes[op.Path]
	if op.F == history.Exists && op.Error == 0 && op.Version == history.NoVersion {
		return n.openSince < op.Return && (op.Mzxid == 0 || !seen.is(exact))
	}
	return lacksMzxid(op) && n.openCreateSince < op.Return
}

func (c *watchCheck) connectionChanged(s *watcher, n *history.Event) {
	switch n.Event {
	case history.Rewatched:
		s.catchingUp = false
	case history.Connected:
		s.connection++
		s.server, s.catchingUp, s.repliesAtReconnect, s.last = int16(n.Server), true, s.replies, nil
		for _, w := range s.armed {
			// A node that came and went during the gap leaves nothing to report.
			if w.trigger != none && c.h.Ops[w.read].Error == history.NoNode {
				created := &c.states[w.trigger]
				w.optional = w.optional || created.owner != none || c.mayBeUndone(created, history.Never)
			}
		}
	}
}

func (c *watchCheck) event(s *watcher, note int32) {
	n := &c.h.Notes[note]
	path, _ := c.h.Paths.Lookup(n.Path)
	keys := []watchKey{{path, n.Event.Event == history.ChildrenChanged}}
	if n.Event.Event == history.NodeDeleted {
		keys = append(keys, watchKey{path, true})
	}
	c.checked++
	requested, earlier := false, none
	for _, key := range keys {
		if w := s.armed[key]; w != nil {
			w.event, w.firedOn, w.replies, s.fired[key], requested = note, s.connection, s.replies, w, true
			delete(s.armed, key)
			c.judge(s, w, n)
		} else if w := s.fired[key]; w != nil {
			// The client may have missed the last event of a dying connection and asked again, and
			// on catching up a deletion is reported once to each kind of watch.
			again := w.firedOn < s.connection && w.replies == s.repliesAtReconnect
			twice := w.firedOn == s.connection && w.connection != s.connection && len(keys) == 2 && w.replies == s.replies
			requested, earlier = requested || again || twice, w.event
		}
	}
	if !requested {
		c.unrequested = append(c.unrequested, instance{op: none, a: note, b: earlier})
	}
}

// judge holds an event against the change that should have caused it.
func (c *watchCheck) judge(s *watcher, w *watch, n *history.Note) {
	if w.optional || w.connection < 0 || !c.isCertain(w, n.Line) {
		return
	}
	v := instance{op: none, a: w.event, b: w.read}
	if w.trigger == none || c.states[w.trigger].by != none && c.h.Ops[c.states[w.trigger].by].Call > n.Line {
		if !c.mayExpire(w) {
			c.uncaused = append(c.uncaused, v)
		}
		return
	}
	// Catching up tells only how the node differs now, in no particular order.
	if s.catchingUp || !c.states[w.trigger].is(exact) || c.mayExpire(w) {
		return
	}
	if w.connection == s.connection && n.Event.Event != c.eventOf(w) {
		c.mistyped = append(c.mistyped, v)
		return
	}
	if s.last != nil && s.last.at > w.at {
		c.jumped = append(c.jumped, instance{op: none, a: w.event, b: w.read}, instance{op: none, a: s.last.event, b: s.last.read})
	}
	s.last = w
}

// isCertain reports whether no update in doubt can have fired a watch before line.
func (c *watchCheck) isCertain(w *watch, line history.Line) bool {
	node := &c.nodes[w.key.path]
	if w.key.children {
		return min(node.openSince, node.childrenOpenSince) > line
	}
	seen := &c.states[c.saw[w.read]]
	if w.trigger != none {
		next := &c.states[w.trigger]
		if next.is(exact) && seen.version != history.NoVersion && next.version == seen.version+1 && node.openDeleteSince >= c.h.Ops[next.by].Return {
			return true
		}
		if !next.is(exact) {
			return false
		}
	}
	return node.openSince > line && (seen.is(present) || c.nodes[node.parent].childrenOpenSince > line)
}

// mayExpire reports whether the end of a session, which no reply places, can have fired a watch.
func (c *watchCheck) mayExpire(w *watch) bool {
	if w.key.children {
		return c.nodes[w.key.path].hadEphemerals
	}
	return c.states[c.saw[w.read]].owner != none
}

func (c *watchCheck) eventOf(w *watch) string {
	switch changed := c.changed(w.trigger); {
	case changed.path != w.key.path:
		return history.ChildrenChanged
	case !changed.is(present):
		return history.NodeDeleted
	case c.h.Ops[w.read].Error == history.NoNode:
		return history.NodeCreated
	}
	return history.NodeChanged
}
