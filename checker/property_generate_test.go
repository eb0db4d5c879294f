package checker_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/zkcheck/zkcheck/history"
)

// A shape says what a small random history may contain.
type shape struct {
	zxids, versions bool
	// fresh histories begin with no nodes; the others with a value that nobody writes.
	fresh, jepsen    bool
	repeats, deletes bool
	pipelined        bool
	damaged          bool
}

// A call is an operation: its completion, and the places of its two lines.
type call struct {
	history.Event
	invoked, returned int
}

// A tree is the state of the two paths that small histories use.
type tree [2]znode

type znode struct {
	exists  bool
	value   string
	version int32
	mzxid   history.Zxid
}

var paths = [...]string{"/a", "/b"}

func keyOf(e *history.Event) int { return slices.Index(paths[:], e.Path) }

// update applies an update as ZooKeeper's leader would, or returns its refusal.
func (t *tree) update(e *history.Event, zxid history.Zxid) history.Error {
	n := &t[keyOf(e)]
	switch {
	case e.F == history.Create && n.exists:
		return history.NodeExists
	case e.F == history.Create:
		*n = znode{exists: true, value: e.Value.Value, mzxid: zxid}
	case !n.exists:
		return history.NoNode
	case e.Expect.Set && e.Expect.Value != n.version:
		return history.BadVersion
	case e.F == history.CAS && e.From.Value != n.value:
		return history.OtherError
	case e.F == history.Delete:
		*n = znode{}
	default:
		n.value, n.version, n.mzxid = e.Value.Value, n.version+1, zxid
	}
	return 0
}

func (s shape) firstTree() tree {
	switch {
	case s.jepsen:
		return tree{{exists: true}, {exists: true}}
	case s.fresh:
		return tree{}
	}
	return tree{{exists: true, value: "first", version: 2, mzxid: 1}, {exists: true, value: "first", mzxid: 1}}
}

func (s shape) header() history.Header { return history.Header{Fresh: s.fresh, Jepsen: s.jepsen} }

// A generator plays a tiny ensemble whose followers lag, and which may misbehave.
type generator struct {
	shape
	*rand.Rand
	keys  int
	log   []tree // by zxid, from 1
	seen  [4]int // by session, an index into log
	calls []call
	late  []int
}

func generate(s shape, random *rand.Rand) []call {
	g := &generator{shape: s, Rand: random, keys: 1 + random.IntN(2), log: []tree{s.firstTree()}}
	sessions, length := 2+g.IntN(3), 4+g.IntN(7)
	// A process has one call in flight. A session that pipelines has two processes.
	processes := sessions
	if s.pipelined {
		processes *= 2
	}
	inFlight, queues := slices.Repeat([]int{-1}, processes), make([][]int, sessions)
	for line := 0; len(g.calls) < length || slices.Max(inFlight) >= 0; line++ {
		process := g.IntN(processes)
		session := process % sessions
		switch c := inFlight[process]; {
		case c < 0 && len(g.calls) < length:
			inFlight[process], queues[session] = len(g.calls), append(queues[session], len(g.calls))
			g.invoke(process, session, line)
		case c < 0:
		case g.calls[c].Type == history.Invoke:
			g.serve(queues[session][0], session)
			queues[session] = queues[session][1:]
		default:
			g.calls[c].returned, inFlight[process] = line, -1
		}
	}
	if s.damaged && g.IntN(2) == 0 {
		g.garble(&g.calls[g.IntN(len(g.calls))].Event)
	}
	for i := range g.calls {
		g.conceal(&g.calls[i].Event)
	}
	return g.calls
}

func (g *generator) invoke(process, session, line int) {
	key := g.IntN(g.keys)
	e := history.Event{Type: history.Invoke, Process: process, Path: paths[key], F: history.Read}
	if g.zxids || g.pipelined {
		e.Session = history.SessionID(session + 1)
	}
	if g.pipelined {
		e.Xid = int32(len(g.calls) + 1)
	}
	now, past := g.log[len(g.log)-1][key], g.log[max(0, len(g.log)-1-g.IntN(3))][key]
	switch roll := g.IntN(20); {
	case !now.exists && roll < 14 || roll == 0 && !g.jepsen && (g.fresh || g.deletes):
		e.F = history.Create
	case roll < 6:
		e.F = history.Write
	case roll < 9 && (g.jepsen || roll == 8 && !g.zxids && past.exists):
		e.F, e.From = history.CAS, history.Optional[string]{Value: past.value, Set: past.value != ""}
	case roll < 9:
		e.F, e.Expect = history.Write, history.Some(past.version)
	case roll < 11 && g.deletes:
		e.F = history.Delete
	case roll == 11 && !g.jepsen:
		e.F = history.Sync
	case roll == 12 && !g.jepsen:
		e.F = history.Exists
	}
	if e.F == history.Create || e.F == history.Write || e.F == history.CAS {
		e.Value = history.Some("v" + strconv.Itoa(len(g.calls)))
		if g.repeats {
			e.Value.Value = "v" + strconv.Itoa(g.IntN(3))
		}
	}
	g.calls = append(g.calls, call{Event: e, invoked: line})
}

func (g *generator) misbehaves() bool { return g.damaged && g.IntN(5) == 0 }

func (g *generator) serve(index, session int) {
	if len(g.late) > 0 && g.IntN(3) == 0 {
		landing := g.calls[g.late[0]].Event
		g.commit(&landing)
		g.late = g.late[1:]
	}
	e := &g.calls[index].Event
	e.Type = history.OK
	switch {
	case e.F == history.Sync:
		e.Zxid = history.Zxid(g.seen[session] + 1)
		if g.IntN(4) > 0 {
			g.seen[session], e.Zxid = len(g.log)-1, history.Zxid(len(g.log))
		}
	case e.F == history.Read || e.F == history.Exists:
		g.read(e, session)
	case g.IntN(6) == 0:
		if landing := *e; g.IntN(2) == 0 {
			g.commit(&landing)
		} else {
			g.late = append(g.late, index)
		}
		e.Type, e.Error = history.Info, history.ConnectionLoss
	default:
		g.commit(e)
		g.seen[session] = len(g.log) - 1
		if g.misbehaves() && g.IntN(2) == 0 {
			g.log[len(g.log)-1] = g.log[len(g.log)-2]
		}
	}
}

func (g *generator) commit(e *history.Event) {
	next := g.log[len(g.log)-1]
	e.Zxid = history.Zxid(len(g.log) + 1)
	if e.Error = next.update(e, e.Zxid); e.Error != 0 {
		e.Type = history.Fail
	} else if e.F != history.Delete {
		e.Version, e.Mzxid = history.Some(next[keyOf(e)].version), e.Zxid
	}
	g.log = append(g.log, next)
}

func (g *generator) read(e *history.Event, session int) {
	oldest := g.seen[session]
	if g.jepsen {
		oldest = len(g.log) - 1
	}
	if g.misbehaves() {
		oldest = 0
	}
	at := oldest + g.IntN(len(g.log)-oldest)
	g.seen[session], e.Zxid = max(g.seen[session], at), history.Zxid(at+1)
	n := g.log[at][keyOf(e)]
	if !n.exists {
		e.Error = history.NoNode
		return
	}
	e.Version, e.Mzxid = history.Some(n.version), n.mzxid
	if e.F == history.Read && n.value != "" {
		e.Value = history.Some(n.value)
	}
}

// garble changes one reply.
func (g *generator) garble(e *history.Event) {
	other := g.calls[g.IntN(len(g.calls))].Event
	switch {
	case e.Type == history.OK && e.F == history.Read && e.Error == 0 && other.Value.Set:
		e.Value = other.Value
		if other.Version.Set && g.IntN(2) == 0 {
			e.Version, e.Mzxid = other.Version, other.Mzxid
		}
	case e.Type == history.OK && e.F == history.Write && e.Expect.Set:
		e.Type, e.Error, e.Version, e.Mzxid = history.Fail, history.BadVersion, history.Optional[int32]{}, 0
	case e.Error == history.BadVersion:
		e.Type, e.Error, e.Version, e.Mzxid = history.OK, 0, history.Some(e.Expect.Value+1), e.Zxid
	case e.Version.Set && e.F != history.Create:
		e.Version.Value = int32(g.IntN(4))
	}
}

// conceal removes the hints that the shape does not give.
func (g *generator) conceal(e *history.Event) {
	if !g.zxids {
		e.Zxid, e.Mzxid = 0, 0
	}
	if !g.versions {
		e.Version = history.Optional[int32]{}
	}
}

// lines returns the calls as the events of a history.
func lines(calls []call) []history.Event {
	var events []history.Event
	for _, c := range calls {
		invoke := history.Event{
			Type: history.Invoke, Process: c.Process, Session: c.Session, Xid: c.Xid,
			F: c.F, Path: c.Path, Expect: c.Expect, From: c.From,
		}
		if c.F != history.Read {
			invoke.Value = c.Value
		}
		invoke.Time, c.Time = time.Duration(c.invoked)*time.Millisecond, time.Duration(c.returned)*time.Millisecond
		events = append(events, invoke, c.Event)
	}
	slices.SortFunc(events, func(a, b history.Event) int { return int(a.Time - b.Time) })
	return events
}
