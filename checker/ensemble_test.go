package checker_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/zkcheck/zkcheck/history"
)

// A toyEnsemble is a correct ZooKeeper, small enough to keep every tree that it ever had. Its
// sessions lag, lose replies, reconnect and expire, so its histories are legal but awkward.
type toyEnsemble struct {
	random   *rand.Rand
	trees    []toyTree // by zxid
	sessions []*toySession
	// inDoubt are updates that lost their connection, and may yet commit.
	inDoubt []history.Event
	events  []history.Event
	ended   map[history.SessionID]bool
	counter int
	// lossRate is the chance in a hundred that a call loses its connection at each step.
	lossRate int
}

type toyTree map[string]toyNode

type toyNode struct {
	value               string
	version, created    int32
	czxid, mzxid, pzxid history.Zxid
	owner               history.SessionID
}

type toyWatch struct {
	path     string
	children bool
}

type toySession struct {
	id      history.SessionID
	server  int
	audit   int
	calls   int
	view    history.Zxid
	call    *history.Event
	served  bool
	watches []toyWatch
}

var toyPaths = []string{"/a", "/b", "/a/x", "/a/y", "/b/x"}

func toyHistory(seed uint64, steps int) []history.Event {
	e := &toyEnsemble{random: rand.New(rand.NewPCG(seed, 1)), trees: []toyTree{{"/": {}}, {"/": {}}}, ended: map[history.SessionID]bool{}}
	e.lossRate = []int{0, 5, 20}[seed%3]
	e.sessions = make([]*toySession, 2+seed%4)
	for i := range e.sessions {
		e.open(i)
	}
	for range steps {
		if len(e.inDoubt) > 0 && e.chance(10) {
			i := e.random.IntN(len(e.inDoubt))
			if late := e.inDoubt[i]; !e.ended[late.Session] && e.chance(70) {
				e.commit(&late)
			}
			e.inDoubt = slices.Delete(e.inDoubt, i, i+1)
		}
		e.step(e.random.IntN(len(e.sessions)))
	}
	return e.events
}

func (e *toyEnsemble) chance(percent int) bool { return e.random.IntN(100) < percent }
func (e *toyEnsemble) last() history.Zxid      { return history.Zxid(len(e.trees) - 1) }

func (e *toyEnsemble) emit(s *toySession, t history.Type, event history.Event) {
	event.Type, event.Process, event.Session, event.Server = t, int(s.id), s.id, s.server
	event.Time, event.Ops = time.Duration(len(e.events)+1)*time.Millisecond, slices.Clone(event.Ops)
	e.events = append(e.events, event)
}

func (e *toyEnsemble) open(slot int) {
	e.counter++
	s := &toySession{id: history.SessionID(e.counter), server: 1 + e.random.IntN(3), view: e.last()}
	if e.chance(20) {
		s.audit = 1
	}
	e.sessions[slot] = s
}

func (e *toyEnsemble) step(slot int) {
	switch s := e.sessions[slot]; {
	case s.call == nil && e.chance(3):
		e.commit(&history.Event{F: history.Close, Session: s.id})
		e.open(slot)
	case s.call == nil:
		s.call, s.served = e.choose(s), false
		e.emit(s, history.Invoke, *s.call)
	case e.chance(e.lossRate):
		if !s.served && s.call.F != history.Sync && !isToyRead(s.call.F) {
			e.inDoubt = append(e.inDoubt, *s.call)
		}
		e.emit(s, history.Info, history.Event{F: s.call.F, Path: s.call.Path, Error: history.ConnectionLoss})
		if s.call = nil; e.ended[s.id] {
			e.open(slot)
		} else {
			e.reconnect(s)
		}
	case e.ended[s.id] && !s.served:
		e.emit(s, history.Fail, history.Event{F: s.call.F, Path: s.call.Path, Error: history.SessionExpired})
		e.open(slot)
	case !s.served:
		e.serve(s)
	default:
		outcome := history.OK
		if s.call.Error != 0 && !isToyRead(s.call.F) {
			outcome = history.Fail
		}
		if w := (toyWatch{s.call.Path, s.call.F == history.Children}); s.call.Watch && (s.call.Error == 0 || s.call.F == history.Exists) && !slices.Contains(s.watches, w) {
			s.watches = append(s.watches, w)
		}
		e.emit(s, outcome, *s.call)
		if s.call = nil; e.ended[s.id] {
			e.open(slot)
		}
	}
}

func isToyRead(f history.Func) bool {
	return f == history.Read || f == history.Exists || f == history.Children
}

func (e *toyEnsemble) choose(s *toySession) *history.Event {
	var call history.Event
	switch n := e.random.IntN(100); {
	case n < 45 || s.audit != 0 && s.calls > 0:
		call = history.Event{F: history.Read, Path: e.somePath(), Watch: e.chance(30)}
		call.F = []history.Func{history.Read, history.Read, history.Exists, history.Children}[e.random.IntN(4)]
	case n < 47:
		call = history.Event{F: history.Sync, Path: "/"}
	case n < 49:
		call = history.Event{F: history.Close}
	case n < 60:
		// Whole trees are compared to fire watches, so the parts must not undo each other.
		call = history.Event{F: history.Multi, Ops: []history.Event{e.someUpdate(), e.someUpdate()}}
		if first, second := call.Ops[0], call.Ops[1]; second.F == history.Delete && strings.HasPrefix(first.Path, second.Path) {
			call.Ops = call.Ops[:1]
		}
	default:
		call = e.someUpdate()
	}
	s.calls++
	call.Session, call.Audit = s.id, s.audit
	return &call
}

func (e *toyEnsemble) somePath() string {
	if existing := slices.Sorted(maps.Keys(e.trees[e.last()]))[1:]; len(existing) > 0 && e.chance(50) {
		return existing[e.random.IntN(len(existing))]
	}
	return toyPaths[e.random.IntN(len(toyPaths))]
}

func (e *toyEnsemble) someUpdate() history.Event {
	e.counter++
	update := history.Event{F: history.Write, Path: e.somePath(), Value: history.Some(fmt.Sprint("v", e.counter))}
	switch n := e.random.IntN(100); {
	case n < 40:
		update.F, update.Path = history.Create, toyPaths[e.random.IntN(len(toyPaths))]
		if path.Dir(update.Path) != "/" {
			update.Ephemeral, update.Sequential = e.chance(40), e.chance(25)
		}
		return update
	case n < 60:
		update.F, update.Value = history.Delete, history.Optional[string]{}
	}
	if e.chance(40) {
		update.Expect = history.Some(e.random.Int32N(3))
	}
	return update
}

func (e *toyEnsemble) serve(s *toySession) {
	call := s.call
	if s.served = true; call.F != history.Sync && !isToyRead(call.F) {
		e.commit(call)
		e.advance(s, e.last())
		return
	}
	e.advance(s, s.view+history.Zxid(e.random.Int64N(int64(e.last()-s.view)+1)))
	tree := e.trees[s.view]
	node, exists := tree[call.Path]
	switch call.Zxid = s.view; {
	case call.F == history.Sync:
	case !exists:
		call.Error = history.NoNode
	case call.F == history.Children:
		call.Children = tree.children(call.Path)
	default:
		call.Version, call.Mzxid, call.Owner = history.Some(node.version), node.mzxid, node.owner
		call.Value = history.Optional[string]{Value: node.value, Set: call.F == history.Read}
	}
}

func (t toyTree) children(parent string) (names []string) {
	for _, p := range slices.Sorted(maps.Keys(t)) {
		if p != "/" && path.Dir(p) == parent {
			names = append(names, path.Base(p))
		}
	}
	return names
}

// commit gives an update the next zxid, and fills in its results.
func (e *toyEnsemble) commit(call *history.Event) {
	z, tree := e.last()+1, maps.Clone(e.trees[e.last()])
	switch call.Zxid = z; call.F {
	case history.Close:
		e.ended[call.Session] = true
		for p, node := range e.trees[e.last()] {
			if node.owner == call.Session {
				tree.apply(&history.Event{F: history.Delete, Path: p}, 0, z)
			}
		}
	case history.Multi:
		done := slices.Clone(call.Ops)
		for i := range done {
			if call.Error = tree.apply(&done[i], call.Session, z); call.Error != 0 {
				done, tree = slices.Clone(call.Ops), e.trees[e.last()]
				done[i].Error = call.Error
				break
			}
		}
		call.Ops = done
	default:
		call.Error = tree.apply(call, call.Session, z)
	}
	e.trees = append(e.trees, tree)
}

func (t toyTree) apply(update *history.Event, session history.SessionID, z history.Zxid) history.Error {
	name := update.Path
	parent, hasParent := t[path.Dir(name)]
	if update.Sequential {
		name += fmt.Sprintf("%010d", parent.created)
	}
	node, exists := t[name]
	switch create := update.F == history.Create; {
	case !hasParent || !create && !exists:
		return history.NoNode
	case create && exists:
		return history.NodeExists
	case update.Expect.Set && update.Expect.Value != node.version:
		return history.BadVersion
	case update.F == history.Write:
		node.value, node.version, node.mzxid = update.Value.Value, node.version+1, z
		t[name], update.Version = node, history.Some(node.version)
		return 0
	case !create && len(t.children(name)) > 0:
		return history.NotEmpty
	case !create:
		delete(t, name)
	default:
		node = toyNode{value: update.Value.Value, czxid: z, mzxid: z, pzxid: z}
		if parent.created++; update.Ephemeral {
			node.owner = session
		}
		if t[name] = node; update.Sequential {
			update.Created = name
		}
	}
	parent.pzxid = z
	t[path.Dir(name)] = parent
	return 0
}

// advance moves a session's view one transaction at a time, firing its watches.
func (e *toyEnsemble) advance(s *toySession, to history.Zxid) {
	for ; s.view < to; s.view++ {
		e.notify(s, e.trees[s.view], e.trees[s.view+1], false)
	}
}

func (e *toyEnsemble) reconnect(s *toySession) {
	seen := s.view
	s.server, s.view = 1+e.random.IntN(3), s.view+history.Zxid(e.random.Int64N(int64(e.last()-s.view)+1))
	e.emit(s, history.SessionNote, history.Event{Event: history.Connected})
	if len(s.watches) > 0 {
		e.notify(s, e.trees[seen], e.trees[s.view], true)
		e.emit(s, history.SessionNote, history.Event{Event: history.Rewatched})
	}
}

func (e *toyEnsemble) notify(s *toySession, before, after toyTree, catchingUp bool) {
	deleted := map[string]bool{}
	s.watches = slices.DeleteFunc(s.watches, func(w toyWatch) bool {
		old, existed := before[w.path]
		node, exists := after[w.path]
		var event string
		switch {
		case existed && (!exists || !catchingUp && old.czxid != node.czxid):
			if event = history.NodeDeleted; deleted[w.path] && !catchingUp {
				return true
			}
			deleted[w.path] = true
		case !existed && exists:
			event = history.NodeCreated
		case w.children && old.pzxid != node.pzxid:
			event = history.ChildrenChanged
		case !w.children && old.mzxid != node.mzxid:
			event = history.NodeChanged
		default:
			return false
		}
		e.emit(s, history.WatchNote, history.Event{Path: w.path, Event: event})
		return true
	})
}
