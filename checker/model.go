package checker

import (
	"sort"
	"strings"

	"github.com/zkcheck/zkcheck/history"
)

// A model is every state that each node went through, in zxid order, and the states that each
// read showed. The checks share it and do not change it.
type model struct {
	h *history.History
	// timeline has an entry for each call, return and note, in real-time order.
	timeline []moment
	nodes    []node // by path
	// states[path] is that path's first state. The rest follow in order of position.
	states []state
	// saw gives, by operation, the state that a read showed or a refusal proved, or none.
	saw []int32
	// strays are the sightings of anything other than the state at the read's own position.
	strays   []stray
	straysOf map[int32][]int32 // by listing: the states of its stray children
	// impossible are the updates whose outcome the state at their position rules out.
	impossible []stray
	// orphans are the states of ephemeral nodes that were made after their session ended.
	orphans  []int32
	sessions []sessionFacts
	// settled holds the updates that no reply placed, but a read's mzxid did.
	settled map[int32]settlement
	// writers gives, by value, the update that wrote it, none, or several.
	writers []int32
	// uses says, by Func, whether any operation does that.
	uses  [history.CAS + 1]bool
	empty history.Symbol // the value "", which reads the same as no value
}

// several stands for more than one candidate.
const several int32 = -2

// A moment is a call, a return or a note: its index times four, plus its kind.
type moment int32

const (
	called moment = iota + 1
	returned
	noted
)

func (t moment) kind() moment { return t & 3 }
func (t moment) index() int32 { return int32(t >> 2) }

type node struct {
	parent history.Symbol
	// openSince and childrenOpenSince are the first calls of unplaced updates that may
	// have changed the node, or its set of children, unseen.
	openSince, childrenOpenSince history.Line
	// openCreateSince and openDeleteSince are as openSince, for one kind of update.
	openCreateSince, openDeleteSince history.Line
	system                           bool // under /zookeeper, which differs between servers
	hadEphemerals                    bool // itself, or among its children
}

// A state is a node's content, or its set of children, from one update until the next.
type state struct {
	// at is the update's zxid if the state is exact. Otherwise the update came no later.
	at          history.Zxid
	path, value history.Symbol
	version     int32
	next        int32
	// by is the update, if known. If no reply placed it, proof is the operation that did.
	by, proof int32
	// shownBy and ackedBy are the first to return of the operations that reflect this state
	// or a later one: of them all, and of the acknowledged updates.
	shownBy, ackedBy int32
	// owner is the session of an ephemeral node, several if in doubt, or none. In a set of
	// children it is instead the state that changed the set.
	owner int32
	flags stateFlags
}

type stateFlags uint8

const (
	present stateFlags = 1 << iota
	exact
	valueKnown
	undetermined // a first state that nothing has shown yet
	childSet
	sequential
	sessionEnd
)

func (s *state) is(f stateFlags) bool { return s.flags&f != 0 }

// A stray is an operation at odds with the expected state of a path. For a read, seen is the
// state that it showed instead, or none if the path never had such a state.
type stray struct {
	op             int32
	path           history.Symbol
	seen, expected int32
}

type sessionFacts struct {
	// lastReply is the reply with the highest zxid: the session was alive until there.
	lastReply int32
	// closed says that it may have ended, at no known zxid, and its process gone on in another.
	closed bool
	// barrier is the update that opened an audit, and floor the highest zxid seen before it.
	barrier int32
	floor   history.Zxid
}

type settlement struct {
	at    history.Zxid
	proof int32
}

func newModel(h *history.History) *model {
	m := &model{h: h, straysOf: map[int32][]int32{}, settled: map[int32]settlement{}}
	m.empty, _ = h.Values.Lookup("")
	m.buildTimeline()
	m.buildNodes()
	m.surveySessions()
	newReplay(m).run()
	m.markShown()
	return m
}

func (m *model) buildTimeline() {
	h := m.h
	last := history.Line(0)
	for i := range h.Ops {
		if last = max(last, h.Ops[i].Call); h.Ops[i].Return != history.Never {
			last = max(last, h.Ops[i].Return)
		}
	}
	if len(h.Notes) > 0 {
		last = max(last, h.Notes[len(h.Notes)-1].Line)
	}
	m.timeline = make([]moment, last+1)
	for i := range h.Ops {
		op := &h.Ops[i]
		m.timeline[op.Call], m.uses[op.F] = moment(i)<<2|called, true
		if op.Outcome != history.Unknown {
			m.timeline[op.Return] = moment(i)<<2 | returned
		}
	}
	for i := range h.Notes {
		m.timeline[h.Notes[i].Line] = moment(i)<<2 | noted
	}
}

// buildNodes links each path to its parent, and numbers the parents that nothing names.
func (m *model) buildNodes() {
	named := m.h.Paths.Len()
	m.nodes = make([]node, named)
	parents := map[string]history.Symbol{}
	for p := 1; p < named; p++ {
		path := m.h.Paths.String(history.Symbol(p))
		m.nodes[p].system = isSystemPath(path)
		if path == "/" {
			continue
		}
		name := parentPath(path)
		parent, ok := parents[name]
		if !ok {
			if parent, ok = m.h.Paths.Lookup(name); !ok {
				parent = history.Symbol(len(m.nodes))
				m.nodes = append(m.nodes, node{})
			}
			parents[name] = parent
		}
		m.nodes[p].parent = parent
	}
	for p := range m.nodes {
		n := &m.nodes[p]
		n.openSince, n.childrenOpenSince, n.openCreateSince, n.openDeleteSince = history.Never, history.Never, history.Never, history.Never
	}
}

func parentPath(path string) string {
	if i := strings.LastIndexByte(path, '/'); i > 0 {
		return path[:i]
	}
	return "/"
}

func (m *model) surveySessions() {
	m.sessions = make([]sessionFacts, len(m.h.Sessions))
	for i := range m.sessions {
		m.sessions[i] = sessionFacts{lastReply: none, barrier: none}
	}
	floor := history.Zxid(0)
	for _, t := range m.timeline {
		if t.kind() != called && t.kind() != returned {
			continue
		}
		op := &m.h.Ops[t.index()]
		s := &m.sessions[op.Session]
		switch {
		case t.kind() == called:
			s.closed = s.closed || op.F == history.Close && op.Zxid == 0 && op.Outcome != history.Failed && m.h.Sessions[op.Session].ID == 0
			if op.Audit != 0 && s.barrier == none && isOrdered(op) {
				s.barrier, s.floor = t.index(), floor
			}
		case isOrdered(op) || isRead(op):
			floor = max(floor, op.Zxid)
			if op.F != history.Close && !s.closed && (s.lastReply == none || op.Zxid > m.h.Ops[s.lastReply].Zxid) {
				s.lastReply = t.index()
			}
		}
	}
}

// markShown finds, for each state, the first operations after which it was no secret.
func (m *model) markShown() {
	for op, s := range m.saw {
		// A read from the future is a finding of its own, and no measure for other reads.
		if s != none && (m.states[s].at <= m.position(int32(op)) || !m.states[s].is(exact)) {
			m.states[s].shownBy = m.firstToReturn(m.states[s].shownBy, int32(op))
		}
	}
	for i := len(m.states) - 1; i >= 0; i-- {
		s := &m.states[i]
		if s.by != none && m.h.Ops[s.by].Outcome == history.Succeeded {
			s.ackedBy = s.by
		}
		if s.next != none {
			s.ackedBy = m.firstToReturn(s.ackedBy, m.states[s.next].ackedBy)
			s.shownBy = m.firstToReturn(s.shownBy, m.states[s.next].shownBy)
		}
		s.shownBy = m.firstToReturn(s.shownBy, s.ackedBy)
		if s.proof != none && m.h.Ops[s.proof].Outcome != history.Unknown {
			s.shownBy = m.firstToReturn(s.shownBy, s.proof)
		}
	}
}

func (m *model) firstToReturn(a, b int32) int32 {
	if a == none || b != none && m.h.Ops[b].Return < m.h.Ops[a].Return {
		return b
	}
	return a
}

func (m *model) returnedBefore(op int32, line history.Line) bool {
	return op != none && m.h.Ops[op].Return < line
}

func isReadFunc(f history.Func) bool {
	return f == history.Read || f == history.Exists || f == history.Children
}

func isUpdateFunc(f history.Func) bool { return !isReadFunc(f) && f != history.Sync }

// isRead reports whether op is a read that was answered.
func isRead(op *history.Op) bool { return op.Outcome == history.Succeeded && isReadFunc(op.F) }

// lacksMzxid reports whether op is an Exists that found its node and told its version at most.
func lacksMzxid(op *history.Op) bool {
	return op.F == history.Exists && op.Error == 0 && op.Mzxid == 0
}

func isRefusal(e history.Error) bool {
	return e >= history.NoNode && e <= history.NoChildrenForEphemerals
}

// isOrdered reports whether op is an update that the leader applied or refused.
func isOrdered(op *history.Op) bool {
	return isUpdateFunc(op.F) && (op.Outcome == history.Succeeded || op.Outcome == history.Failed && isRefusal(op.Error))
}

// parts returns the parts of a Multi, or else the operation itself.
func (m *model) parts(op int32) []history.Op {
	if m.h.Ops[op].F == history.Multi {
		return m.h.Details[m.h.Ops[op].Detail].Ops
	}
	return m.h.Ops[op : op+1]
}

// target is the path that an update changes, or zero if a sequential node's is not known.
func (m *model) target(part *history.Op) history.Symbol {
	if part.F == history.Create && part.Flags&history.FlagSequential != 0 {
		return m.h.Details[part.Detail].Created
	}
	return part.Path
}

func (m *model) valueOf(op *history.Op) history.Symbol {
	if op.Value == m.empty {
		return 0
	}
	return op.Value
}

// isAudit reports whether op is a read behind an audit's barrier.
func (m *model) isAudit(op *history.Op) bool {
	return op.Audit != 0 && isRead(op) && m.returnedBefore(m.sessions[op.Session].barrier, op.Call)
}

// position is where op stands in the order of updates, or zero. An audit stands no earlier
// than all that preceded its barrier, even on servers that have started their zxids afresh.
func (m *model) position(i int32) history.Zxid {
	op := &m.h.Ops[i]
	switch {
	case op.Zxid != 0 && m.isAudit(op):
		return max(op.Zxid, m.sessions[op.Session].floor)
	case op.Zxid != 0 && (isRead(op) || isOrdered(op)):
		return op.Zxid
	case op.Outcome == history.Failed:
		return 0
	}
	return m.settled[i].at
}

// firstStateAfter returns the index of the first state positioned after z.
func (m *model) firstStateAfter(z history.Zxid) int32 {
	later := m.states[len(m.nodes):]
	return int32(len(m.nodes) + sort.Search(len(later), func(i int) bool { return later[i].at > z }))
}

// missed returns a state that read op does not reflect and for which due is true, or none.
// If due is true of a state, it must be true of the states before it.
func (m *model) missed(op int32, due func(*state) bool) int32 {
	if m.h.Ops[op].F == history.Children {
		for _, seen := range m.straysOf[op] {
			if next := m.states[seen].next; next != none && due(&m.states[next]) {
				return next
			}
		}
	}
	if seen := m.saw[op]; seen != none {
		if next := m.states[seen].next; next != none && due(&m.states[next]) {
			return next
		}
	}
	return none
}

// reach is the latest position that a read is known to reflect.
func (m *model) reach(op int32) history.Zxid {
	z := m.h.Ops[op].Zxid
	if seen := m.saw[op]; seen != none && m.states[seen].is(exact) && m.h.Ops[op].Audit == 0 {
		return max(z, m.states[seen].at)
	}
	return z
}

// behind reports whether read op shows a state from before floor, and which update it lacks
// if it takes one to prove that. The update is visible if it changed what op read.
func (m *model) behind(op int32, floor history.Zxid) (update int32, visible, behind bool) {
	if s := m.missed(op, func(s *state) bool { return s.at <= floor }); s != none {
		return s, true, true
	}
	if z := m.reach(op); z != 0 && z < floor {
		if uint32(floor) != 0 {
			return none, false, true
		}
		// A new leader reports the start of its epoch, which is no transaction.
		if s := m.firstStateAfter(z); int(s) < len(m.states) && m.states[s].at <= floor && m.states[s].is(exact) {
			return s, false, true
		}
	}
	return none, false, false
}

// changed returns the node's state behind s, which may be a set of children.
func (m *model) changed(s int32) *state {
	if m.states[s].is(childSet) {
		return &m.states[m.states[s].owner]
	}
	return &m.states[s]
}

// eachRead calls visit at the call of each answered read, with the operation of the same
// session that had returned by then and for which rank was highest. Rank zero is no candidate.
func (m *model) eachRead(rank func(op int32) int64, visit func(read, earlier int32)) {
	type best struct {
		op   int32
		rank int64
	}
	bests := make([]best, len(m.sessions))
	for _, t := range m.timeline {
		switch i := t.index(); t.kind() {
		case called:
			if op := &m.h.Ops[i]; isRead(op) && m.saw[i] != none && bests[op.Session].rank != 0 {
				visit(i, bests[op.Session].op)
			}
		case returned:
			if r, b := rank(i), &bests[m.h.Ops[i].Session]; r != 0 && r >= b.rank {
				*b = best{i, r}
			}
		}
	}
}
