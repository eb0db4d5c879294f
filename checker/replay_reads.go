package checker

import (
	"slices"

	"github.com/zkcheck/zkcheck/history"
)

func (r *replay) read(op *history.Op) {
	path := op.Path
	switch {
	case op.Error == history.NoNode && !r.needAbsent(path):
		r.strayAbsent(op, path)
	case op.Error != history.NoNode && !r.needContent(op):
		r.strays = collect(r.strays, stray{r.op, path, none, r.tree[path].state})
	default:
		r.saw[r.op] = r.tree[path].state
	}
}

// strayAbsent records a node that should be there. An audit does not look below a missing
// node, so all that should be there goes missing with it.
func (r *replay) strayAbsent(op *history.Op, path history.Symbol) {
	t := &r.tree[path]
	r.strays = collect(r.strays, stray{r.op, path, t.lastAbsent, t.state})
	if r.isAudit(op) {
		for _, child := range r.childrenOf(path) {
			if !r.needAbsent(child) {
				r.strayAbsent(op, child)
			}
		}
	}
}

func (r *replay) childrenOf(path history.Symbol) (children []history.Symbol) {
	for child := r.tree[path].firstChild; child != 0; child = r.tree[child].next {
		children = append(children, child)
	}
	return children
}

// agrees reports whether a read of an existing node fits all that is known of s.
func (m *model) agrees(read *history.Op, s *state) bool {
	return s.is(present) &&
		(read.F == history.Exists || !s.is(valueKnown) || s.value == m.valueOf(read)) &&
		(read.Version == history.NoVersion || s.version == history.NoVersion || s.version == read.Version) &&
		(read.Mzxid == 0 || !s.is(exact) || s.at == read.Mzxid)
}

// needContent is the need of a Read or an Exists that found its node.
func (r *replay) needContent(read *history.Op) bool {
	path := read.Path
	if read.Mzxid > r.at {
		return false
	}
	if r.current(path).is(undetermined) {
		r.needPresent(path)
	}
	if r.adopt(read) {
		return true
	}
	if s := r.current(path); s.is(exact) && read.Mzxid != 0 && read.Mzxid <= s.at || r.isPinned(path) {
		return false
	}
	if read.F == history.Read {
		if group := r.open.withValueOf(read); len(group) > 0 {
			return r.landValue(read, group)
		}
		if !r.mayBeFromBefore(read) {
			return false
		}
	}
	// The mzxid shows that the node has changed, even where its version does not.
	switch s := r.current(path); {
	case !s.is(present) || !s.is(exact) || read.Mzxid == 0:
	case min(s.version, read.Version) == history.NoVersion && (r.nodes[path].openSince < r.horizon || !r.h.Header.Fresh):
		r.pushUnseenWrite(path, history.NoVersion)
	case s.version == read.Version:
		r.recreate(path)
	}
	return r.needPresent(path) && r.needVersion(path, read.Version) && r.adopt(read)
}

// adopt fills the gaps in the current state from a read that agrees with it.
func (r *replay) adopt(read *history.Op) bool {
	s := r.current(read.Path)
	if !r.agrees(read, s) || read.Version != history.NoVersion && read.Version < r.leastVersion(read.Path) {
		return false
	}
	if read.F == history.Read && !s.is(valueKnown) {
		group := r.open.withValueOf(read)
		if len(group) == 0 && !r.mayBeFromBefore(read) || len(group) == 1 && !r.identify(group[0]) {
			return false
		}
		s.value, s.flags = r.valueOf(read), s.flags|valueKnown
	}
	if read.Version != history.NoVersion {
		s.version = read.Version
	}
	return true
}

// identify reports whether the current read can be the first to show u's value.
func (r *replay) identify(u *openUpdate) bool {
	if u.identified || r.h.Ops[u.op].Call > r.h.Ops[r.op].Return {
		return false
	}
	u.identified = true
	return true
}

// mayBeFromBefore reports whether what a Read returned can be older than its node's first recorded update.
func (r *replay) mayBeFromBefore(read *history.Op) bool {
	return !r.tree[read.Path].updated && r.mayBeUnrecorded(read)
}

// mayBeUnrecorded reports whether what a Read returned can come from outside the history.
func (m *model) mayBeUnrecorded(read *history.Op) bool {
	if m.h.Header.Fresh && m.h.Paths.String(read.Path) != "/" {
		return false
	}
	writer := m.writers[m.valueOf(read)]
	if writer < 0 || !slices.ContainsFunc(m.parts(writer), func(part history.Op) bool { return m.target(&part) == read.Path }) {
		return true
	}
	// A node may have begun with a value that is written again, but then an mzxid tells.
	return read.Mzxid != 0 && m.position(writer) != 0 && read.Mzxid < m.position(writer) && m.h.Ops[writer].Outcome != history.Failed
}

// landValue applies the open update whose value a read returned.
func (r *replay) landValue(read *history.Op, group []*openUpdate) bool {
	path, u := read.Path, group[0]
	if len(group) > 1 {
		// With the value written more than once, only the version says what happened.
		if !r.needPresent(path) || !r.needVersion(path, read.Version) {
			return false
		}
		if !r.adopt(read) {
			r.pushUnseenWrite(path, read.Version)
		}
		return r.adopt(read)
	}
	if u.identified || r.h.Ops[u.op].Call > r.horizon {
		return false
	}
	used := u.used
	u.used, r.recreating = true, u.part.F == history.Create && r.current(path).is(present)
	defer func() { r.recreating = false }()
	version := u.part.Expect
	if read.Version != history.NoVersion {
		version = read.Version - 1
	}
	possible := u.part.F == history.Create && read.Version <= 0 && r.needAbsent(path) ||
		u.part.F != history.Create && read.Version != 0 && (u.part.Expect == history.NoVersion || u.part.Expect == version) &&
			r.needPresent(path) && r.needVersion(path, version)
	if !possible {
		u.used = used
		return false
	}
	u.identified = true
	r.land(u, path)
	return r.adopt(read)
}

// maxStrayChildren bounds the work on a listing outside an audit, which may be short of
// thousands of nodes thousands of times.
const maxStrayChildren = 8

func (r *replay) list(op *history.Op) {
	path := op.Path
	if op.Error == history.NoNode {
		r.read(op)
		return
	}
	if !r.needPresent(path) {
		r.strayPresent(path)
		return
	}
	listed := r.h.Details[op.Detail].Children
	for _, child := range listed {
		r.tree[child].listedBy = r.op
		if !r.nodes[child].system {
			r.needPresent(child)
		}
	}
	// Settling one child can settle its siblings, so strays are told only afterwards.
	for _, child := range r.unlisted(op) {
		r.needAbsent(child)
	}
	for _, child := range r.unlisted(op) {
		if !r.needAbsent(child) {
			r.strayAbsent(op, child)
		}
	}
	for _, child := range listed {
		if !r.nodes[child].system && !r.needPresent(child) {
			r.strayPresent(child)
		}
	}
	if t := &r.tree[path]; t.childSet == none {
		s := blankState(path, r.at)
		s.flags, s.owner, t.childSet = childSet, t.state, int32(len(r.states))
		r.states = append(r.states, s)
	}
	r.saw[r.op] = r.tree[path].childSet
}

// unlisted returns the children that exist although the listing in hand lacks them. It stops
// after a few that nothing can explain.
func (r *replay) unlisted(op *history.Op) (missing []history.Symbol) {
	unexplained := 0
	for child := r.tree[op.Path].firstChild; child != 0 && unexplained < maxStrayChildren; child = r.tree[child].next {
		if r.tree[child].listedBy == r.op {
			continue
		}
		missing = append(missing, child)
		if op.Audit == 0 && !r.mayHaveExpired(r.current(child).owner) && r.open.available(openKey{child, openDelete, 0}, r.horizon) == nil {
			unexplained++
		}
	}
	return missing
}

func (r *replay) strayPresent(path history.Symbol) {
	r.strays = collect(r.strays, stray{r.op, path, r.tree[path].lastPresent, r.tree[path].state})
}

// catchUpBareExists credits an Exists that has no mzxid with the open updates that other
// replies placed at its own zxid, where it could not have shown them.
func (r *replay) catchUpBareExists() {
	if !r.uses[history.Exists] {
		return
	}
	for i, seen := range r.saw {
		op := &r.h.Ops[i]
		if seen == none || !lacksMzxid(op) {
			continue
		}
		for s := r.states[seen].next; s != none && r.states[s].at <= op.Zxid; s = r.states[s].next {
			if r.agrees(op, &r.states[s]) {
				r.saw[i] = s
			}
		}
	}
}

// traceStrays finds the state, earlier or later, that each stray read showed.
func (r *replay) traceStrays() {
	if len(r.strays) == 0 {
		return
	}
	byValue := slices.Repeat([]int32{none}, r.h.Values.Len())
	for i := range r.states {
		if s := &r.states[i]; s.is(valueKnown) && s.value != 0 {
			byValue[s.value] = int32(i)
		}
	}
	for i := range r.strays {
		s := &r.strays[i]
		op := &r.h.Ops[s.op]
		switch {
		case op.F != history.Children && op.Error != history.NoNode:
			s.seen = r.trace(op, byValue)
		case s.seen == none && !r.states[s.expected].is(present):
			s.seen = r.states[s.expected].next
		}
		if s.path == op.Path {
			r.saw[s.op] = s.seen
		} else if s.seen != none {
			r.straysOf[s.op] = append(r.straysOf[s.op], s.seen)
		}
	}
}

// trace trusts a read's value before its mzxid.
func (r *replay) trace(read *history.Op, byValue []int32) int32 {
	value := r.valueOf(read)
	if s := byValue[value]; read.F == history.Read && s != none && r.states[s].path == read.Path &&
		(r.writers[value] != several || read.Mzxid == 0) {
		return s
	}
	if read.Mzxid != 0 {
		for i := r.firstStateAfter(read.Mzxid - 1); int(i) < len(r.states) && r.states[i].at == read.Mzxid; i++ {
			if s := &r.states[i]; s.path == read.Path && s.is(exact) && s.is(present) && (read.F == history.Exists || s.value == value) {
				return i
			}
		}
	}
	first := &r.states[read.Path]
	if first.is(present) && first.next != none && (read.Version == history.NoVersion || first.version == history.NoVersion || read.Version <= first.version) &&
		(read.F == history.Exists || !first.is(valueKnown) && r.mayBeUnrecorded(read)) {
		return int32(read.Path)
	}
	return none
}
