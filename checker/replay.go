package checker

import (
	"cmp"
	"slices"

	"github.com/zkcheck/zkcheck/history"
)

// A replay applies the updates to a tree in zxid order and holds each reply against it.
type replay struct {
	*model
	open *openUpdates
	tree []treeNode // by path
	// op is the operation in hand, at its position.
	op int32
	at history.Zxid
	// horizon is the first return at this position or later: what took effect here was called before.
	horizon    history.Line
	ephemerals map[int32][]history.Symbol // by session
	// recreating is set while a node is deleted and created again. No listing need have
	// shown that, so it may have happened before any of them.
	recreating bool
	ended      []bool // by session
}

type treeNode struct {
	state, childSet         int32
	lastAbsent, lastPresent int32
	// flipped is the state in which the node last came or went.
	flipped int32
	// The children that exist form a doubly linked list.
	firstChild, previous, next history.Symbol
	listedBy                   int32
	leastVersion               int32
	// updated says that a recorded update has been applied to the node.
	updated bool
}

func newReplay(m *model) *replay {
	r := &replay{
		model: m, open: newOpenUpdates(m), tree: make([]treeNode, len(m.nodes)),
		ephemerals: map[int32][]history.Symbol{}, ended: make([]bool, len(m.sessions)),
	}
	m.states = make([]state, len(m.nodes), len(m.nodes)+m.expectedStates())
	root, _ := m.h.Paths.Lookup("/")
	for p := range history.Symbol(len(m.nodes)) {
		m.states[p] = blankState(p, 0)
		r.tree[p] = treeNode{state: int32(p), flipped: int32(p), childSet: none, lastAbsent: int32(p), lastPresent: none, listedBy: none}
		if !m.h.Header.Fresh || p == root || int(p) >= m.h.Paths.Len() {
			m.states[p].flags, r.tree[p].lastAbsent = undetermined, none
		}
	}
	m.saw = slices.Repeat([]int32{none}, len(m.h.Ops))
	return r
}

// expectedStates is a close bound, which spares the copying of a growing slice.
func (m *model) expectedStates() int {
	n := 1024
	for i := range int32(len(m.h.Ops)) {
		if op := &m.h.Ops[i]; op.Outcome != history.Failed && isUpdateFunc(op.F) {
			parts := m.parts(i)
			for j := range parts {
				if n++; parts[j].F == history.Create || parts[j].F == history.Delete {
					n++
				}
			}
		}
	}
	return n + n/64
}

func blankState(path history.Symbol, at history.Zxid) state {
	return state{
		at: at, path: path, version: history.NoVersion,
		next: none, by: none, proof: none, shownBy: none, ackedBy: none, owner: none,
	}
}

type placement struct {
	// key is twice the zxid, plus one for those that only observe the state there.
	key     uint64
	op      int32
	horizon history.Line
}

func (r *replay) order() []placement {
	order := make([]placement, 0, len(r.h.Ops))
	for i := range int32(len(r.h.Ops)) {
		if z := r.position(i); z != 0 {
			key := uint64(z) << 1
			if op := &r.h.Ops[i]; op.Outcome == history.Failed || isReadFunc(op.F) {
				key++
			}
			order = append(order, placement{key: key, op: i})
		}
	}
	slices.SortFunc(order, func(a, b placement) int {
		if a.key != b.key {
			return cmp.Compare(a.key, b.key)
		}
		return cmp.Compare(a.op, b.op)
	})
	horizon := history.Never
	for i := len(order) - 1; i >= 0; i-- {
		op := &r.h.Ops[order[i].op]
		if op.Outcome != history.Unknown {
			horizon = min(horizon, op.Return)
		}
		// A horizon before the call means disorder, which has a check of its own.
		order[i].horizon = max(horizon, op.Call)
	}
	return order
}

func (r *replay) run() {
	for _, p := range r.order() {
		r.op, r.at, r.horizon = p.op, history.Zxid(p.key>>1), p.horizon
		switch op := &r.h.Ops[p.op]; {
		case r.nodes[op.Path].system:
		case op.F == history.Children:
			r.list(op)
		case isReadFunc(op.F):
			r.read(op)
		case op.F == history.Close:
			if op.Outcome == history.Succeeded {
				r.endSession(op.Session, r.op)
			}
		case op.Outcome == history.Failed:
			r.refuse(op)
		default:
			parts := r.parts(p.op)
			for j := range parts {
				r.update(&parts[j])
			}
		}
	}
	r.catchUpBareExists()
	r.traceStrays()
}

func (r *replay) current(path history.Symbol) *state { return &r.states[r.tree[path].state] }

// push makes s the current state of its path.
func (r *replay) push(s state) {
	path, index := s.path, int32(len(r.states))
	t, old := &r.tree[path], r.current(path)
	existed := old.is(present)
	if t.leastVersion = max(t.leastVersion, old.version) + 1; s.version != history.NoVersion || s.by == none || !existed || !s.is(present) {
		t.leastVersion = 0
	}
	old.next, old.flags = index, old.flags&^undetermined
	r.states, t.updated = append(r.states, s), t.updated || s.by != none
	if s.owner != none {
		r.markEphemeral(path)
	}
	if t.state = index; s.is(present) {
		t.lastPresent = index
	} else {
		t.lastAbsent = index
	}
	if existed == s.is(present) {
		return
	}
	if t.flipped = index; existed {
		r.unlink(path)
		r.changeChildren(path, index) // a node's deletion ends its set of children too
	} else {
		r.link(path)
	}
	r.changeChildren(r.nodes[path].parent, index)
}

func (r *replay) markEphemeral(path history.Symbol) {
	r.nodes[path].hadEphemerals, r.nodes[r.nodes[path].parent].hadEphemerals = true, true
}

// changeChildren extends a set's states. They begin at its first listing in zxid order.
func (r *replay) changeChildren(path history.Symbol, cause int32) {
	t := &r.tree[path]
	if t.childSet == none || r.recreating {
		return
	}
	c := &r.states[cause]
	s := blankState(path, r.at)
	s.by, s.proof, s.owner, s.flags = c.by, c.proof, cause, childSet|c.flags&exact
	r.states[t.childSet].next, t.childSet = int32(len(r.states)), int32(len(r.states))
	r.states = append(r.states, s)
}

func (r *replay) link(path history.Symbol) {
	t, parent := &r.tree[path], &r.tree[r.nodes[path].parent]
	t.previous, t.next = 0, parent.firstChild
	r.tree[t.next].previous, parent.firstChild = path, path
}

func (r *replay) unlink(path history.Symbol) {
	t := &r.tree[path]
	if r.tree[t.next].previous = t.previous; t.previous != 0 {
		r.tree[t.previous].next = t.next
	} else {
		r.tree[r.nodes[path].parent].firstChild = t.next
	}
}

// update applies a part of the update in hand. If that was impossible it still takes the
// reply's word, so that one loss is not reported again by every later operation.
func (r *replay) update(part *history.Op) {
	path := r.open.pathOf(part)
	if path == 0 || r.nodes[path].system {
		return
	}
	if culprit := r.prepare(part, path); culprit != 0 {
		r.impossible = collect(r.impossible, stray{r.op, culprit, none, r.tree[culprit].state})
	}
	if part.F == history.Check {
		return
	}
	s := r.effect(r.op, part, path)
	if s.flags |= exact; r.h.Ops[r.op].Zxid == 0 || r.h.Ops[r.op].Outcome == history.Unknown {
		s.proof = r.settled[r.op].proof
	}
	r.apply(s)
}

// prepare brings about what a successful update needs, or returns the path that cannot oblige.
func (r *replay) prepare(part *history.Op, path history.Symbol) history.Symbol {
	if part.F == history.Create {
		parent := r.nodes[path].parent
		if parent != 0 && !r.needPresent(parent) {
			return parent
		}
		if r.current(parent).owner >= 0 && r.nodes[parent].openCreateSince > r.horizon {
			return parent // an ephemeral node has no children
		}
		if !r.needAbsent(path) {
			return path
		}
		return 0
	}
	version := part.Expect
	if part.F == history.Write && part.Version != history.NoVersion {
		if version = part.Version - 1; version < 0 || part.Expect != history.NoVersion && part.Expect != version {
			return path
		}
	}
	if !r.needPresent(path) || !r.needVersion(path, version) {
		return path
	}
	for part.F == history.Delete && r.tree[path].firstChild != 0 {
		if child := r.tree[path].firstChild; !r.needAbsent(child) {
			return child
		}
	}
	return 0
}

// effect returns the state that a part of op leaves.
func (r *replay) effect(op int32, part *history.Op, path history.Symbol) state {
	s, old := blankState(path, r.at), r.current(path)
	if s.by = op; part.F == history.Delete {
		return s
	}
	s.value, s.flags = r.valueOf(part), present|valueKnown
	switch {
	case part.F == history.Create:
		if s.version = 0; part.Flags&history.FlagEphemeral != 0 {
			s.owner = r.h.Ops[op].Session
		}
		if part.Flags&history.FlagSequential != 0 {
			s.flags |= sequential
		}
		return s
	case part.Version != history.NoVersion:
		s.version = part.Version
	case part.Expect != history.NoVersion:
		s.version = part.Expect + 1
	case old.version != history.NoVersion && r.h.Header.Fresh && r.nodes[path].openSince > r.horizon:
		s.version = old.version + 1
	}
	s.owner = old.owner
	return s
}

// apply pushes a state and keeps track of whose ephemeral node it is.
func (r *replay) apply(s state) {
	if s.owner >= 0 && s.owner != r.current(s.path).owner {
		r.ephemerals[s.owner] = append(r.ephemerals[s.owner], s.path)
		if r.ended[s.owner] {
			r.orphans = append(r.orphans, int32(len(r.states)))
		}
	}
	r.push(s)
}

// endSession deletes a session's nodes, by its Close or, with none, by its expiry.
func (r *replay) endSession(session, by int32) {
	for _, path := range r.ephemerals[session] {
		if r.current(path).owner != session {
			continue
		}
		s := blankState(path, r.at)
		if s.by, s.flags = by, sessionEnd|exact; by == none {
			s.proof, s.flags = r.op, sessionEnd
		}
		if r.open.available(openKey{path, openCreate, 0}, r.horizon) != nil && r.current(path).version != 0 {
			// Its writes may have gone to a node that an open create had put in its place.
			r.current(path).owner = several
		} else {
			r.push(s)
		}
	}
	delete(r.ephemerals, session)
	// A process that names no session may go on in a new one.
	r.ended[session] = r.h.Sessions[session].ID != 0
}

// refuse holds a refusal against the tree. In a Multi, that needs the refused part to be
// the first that could have changed anything near its path.
func (r *replay) refuse(op *history.Op) {
	parts := r.parts(r.op)
	i := slices.IndexFunc(parts, func(part history.Op) bool { return isRefusal(part.Error) })
	if i < 0 {
		return
	}
	part := &parts[i]
	path, parent := part.Path, r.nodes[part.Path].parent
	for _, earlier := range parts[:i] {
		if earlier.F != history.Check && (earlier.Path == path || earlier.Path == parent || r.nodes[earlier.Path].parent == path) {
			return
		}
	}
	possible := true
	switch {
	case part.Flags&history.FlagSequential != 0 && part.Error != history.NoNode:
	case part.Error == history.NoNode && part.F == history.Create:
		path = parent
		possible = parent == 0 || r.needAbsent(parent)
	case part.Error == history.NoNode:
		possible = r.needAbsent(path)
	case part.Error == history.NodeExists:
		possible = r.needPresent(path)
	case part.Error == history.BadVersion:
		possible = r.needPresent(path) && r.needOtherVersion(path, part.Expect)
	case part.Error == history.NotEmpty:
		possible = r.needPresent(path) &&
			(r.tree[path].firstChild != 0 || !r.h.Header.Fresh || r.nodes[path].childrenOpenSince < r.horizon)
	}
	switch t := &r.tree[path]; {
	case !possible:
		r.impossible = collect(r.impossible, stray{r.op, path, none, t.state})
	case op.F == history.Multi || op.Flags&history.FlagSequential != 0 || path != op.Path:
	case op.Error == history.BadVersion && max(r.current(path).version, t.leastVersion) == op.Expect+1 && r.current(path).version != 0:
		r.saw[r.op] = t.state
	default:
		r.saw[r.op] = t.flipped
	}
	if t := &r.tree[path]; part.Error == history.BadVersion && r.current(path).version == history.NoVersion && t.leastVersion == part.Expect {
		t.leastVersion++
	}
}
