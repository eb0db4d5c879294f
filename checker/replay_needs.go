package checker

import "github.com/zkcheck/zkcheck/history"

// Each need method reports whether a path can be as the operation in hand requires. If that
// takes an open update or a session's expiry, the method applies it.

// inferred returns a state that no known update made, but that the operation in hand proves.
func (r *replay) inferred(path history.Symbol, flags stateFlags) state {
	s := blankState(path, r.at)
	s.proof, s.flags = r.op, flags
	return s
}

// isPinned reports whether the operation in hand is a read at the very zxid of the path's
// last update, which leaves no room for another.
func (r *replay) isPinned(path history.Symbol) bool {
	s, op := r.current(path), &r.h.Ops[r.op]
	return s.at == op.Zxid && s.is(exact) && isRead(op)
}

func (r *replay) needPresent(path history.Symbol) bool {
	s := r.current(path)
	if s.is(undetermined) {
		s.flags, r.tree[path].lastPresent = present, int32(path)
		r.link(path)
		// It may be an ephemeral node, from an open create or from before the history.
		if r.mayBeCreated(path) || r.h.Ops[r.op].Path == path && r.h.Details[r.h.Ops[r.op].Detail].Owner != 0 {
			s.owner = several
			r.markEphemeral(path)
		}
	}
	if s.is(present) || r.isPinned(path) {
		return s.is(present)
	}
	key := openKey{path, openCreate, 0}
	if r.open.available(key, r.horizon) == nil && r.looksSequential(path) && r.isNewName(path) {
		key = openKey{r.nodes[path].parent, openSequential, 0}
	}
	u, sure := r.open.take(key, r.horizon)
	switch {
	case u == nil:
		return false
	case sure:
		r.land(u, path)
	default:
		created := r.inferred(path, present)
		if created.version = 0; r.open.ephemeral[key] {
			created.owner = several
		}
		r.push(created)
	}
	return true
}

// isNewName reports whether path has not existed since its parent, and so the parent's
// counter, was last created.
func (r *replay) isNewName(path history.Symbol) bool {
	parent := r.nodes[path].parent
	return r.tree[path].lastPresent == none || r.tree[path].lastPresent < r.tree[parent].flipped ||
		r.nodes[parent].openCreateSince < r.horizon
}

func (r *replay) mayBeCreated(path history.Symbol) bool {
	return r.nodes[path].openCreateSince < r.horizon || r.looksSequential(path) &&
		r.open.available(openKey{r.nodes[path].parent, openSequential, 0}, r.horizon) != nil
}

// land applies an open update that is known to have taken effect by now. The rest of a Multi
// lands with it, on each path where nothing has happened since it was called.
func (r *replay) land(u *openUpdate, path history.Symbol) {
	u.used = true
	s := r.effect(u.op, u.part, path)
	s.proof = r.op
	r.apply(s)
	if r.h.Ops[u.op].F != history.Multi {
		return
	}
	parts := r.parts(u.op)
	for j := range parts {
		other := r.target(&parts[j])
		mayBeGone := parts[j].Flags&history.FlagEphemeral != 0 && r.mayHaveExpired(r.h.Ops[u.op].Session)
		if other == 0 || other == path || mayBeGone {
			continue
		}
		old := r.current(other)
		key := openKey{other, openCreate, 0}
		untouched, n := old.is(present) && r.returnedBefore(old.by, r.h.Ops[u.op].Call), &r.nodes[other]
		switch {
		case parts[j].F == history.Delete && untouched:
			key.kind = openDelete
		case parts[j].F == history.Write && untouched && old.owner == none &&
			r.open.writes[other] == 1 && min(n.openCreateSince, n.openDeleteSince) == history.Never:
			key.kind, key.detail = openWrite, parts[j].Expect
		case parts[j].F != history.Create || r.tree[other].lastPresent != none:
			continue
		}
		if group := r.open.available(key, r.horizon); len(group) == 1 && group[0].op == u.op {
			group[0].used = true
			s := r.effect(u.op, &parts[j], other)
			s.proof = r.op
			r.apply(s)
		}
	}
}

func (r *replay) needAbsent(path history.Symbol) bool {
	s := r.current(path)
	if s.is(undetermined) {
		s.flags, r.tree[path].lastAbsent = 0, int32(path)
	}
	if !s.is(present) || r.isPinned(path) {
		return !s.is(present)
	}
	key := openKey{path, openDelete, 0}
	if owner := s.owner; r.mayHaveExpired(owner) {
		if owner != several && r.nodes[path].openSince > r.horizon {
			r.endSession(owner, none)
		} else {
			r.push(r.inferred(path, 0))
		}
		return true
	}
	u, sure := r.open.take(key, r.horizon)
	switch {
	case u == nil:
		return false
	case sure:
		r.land(u, path)
	default:
		r.push(r.inferred(path, 0))
	}
	return true
}

func (r *replay) mayHaveExpired(owner int32) bool {
	if owner < 0 {
		return owner == several
	}
	last := r.sessions[owner].lastReply
	return last == none || r.h.Ops[last].Zxid < r.at
}

func (r *replay) mayBeRecreated(path history.Symbol) bool {
	return r.open.available(openKey{path, openCreate, 0}, r.horizon) != nil &&
		(r.mayHaveExpired(r.current(path).owner) || r.open.available(openKey{path, openDelete, 0}, r.horizon) != nil)
}

func (r *replay) recreate(path history.Symbol) bool {
	r.recreating = true
	defer func() { r.recreating = false }()
	return r.mayBeRecreated(path) && r.needAbsent(path) && r.needPresent(path)
}

// needVersion expects the node to be present. Unless the history is Fresh, it may be an
// excerpt, and so versions may skip.
func (r *replay) needVersion(path history.Symbol, version int32) bool {
	s := r.current(path)
	if version == history.NoVersion || version == s.version {
		return true
	}
	if s.version == history.NoVersion {
		if version < r.leastVersion(path) {
			return r.recreate(path) && r.needVersion(path, version)
		}
		if r.nodes[path].openSince < r.horizon && !isRead(&r.h.Ops[r.op]) {
			r.tree[path].leastVersion = version // the version may be an open write's, and not this state's
		} else {
			s.version = version
		}
		return true
	}
	if version < s.version {
		return r.recreate(path) && r.needVersion(path, version)
	}
	if r.h.Header.Fresh && !r.open.takeWrites(path, s.version, version, r.horizon) {
		return false
	}
	r.pushUnseenWrite(path, version)
	return true
}

// leastVersion bounds a version that no reply gave by the writes since the node was created.
func (r *replay) leastVersion(path history.Symbol) int32 {
	if n := &r.nodes[path]; n.openCreateSince < r.horizon && (n.openDeleteSince < r.horizon || r.current(path).owner != none) {
		return min(r.tree[path].leastVersion, 1)
	}
	return r.tree[path].leastVersion
}

func (r *replay) pushUnseenWrite(path history.Symbol, version int32) {
	s := r.inferred(path, present)
	s.version, s.owner = version, r.current(path).owner
	r.push(s)
}

func (r *replay) needOtherVersion(path history.Symbol, version int32) bool {
	if version == history.NoVersion || r.current(path).version != version {
		return true
	}
	// A node that is created again is at version 0, so that alone cannot take it away from there.
	recreatable := r.mayBeRecreated(path)
	switch {
	case r.h.Header.Fresh && version != 0 && r.open.writes[path] == 0:
		return r.recreate(path)
	case !r.h.Header.Fresh || version != 0 && recreatable:
		r.pushUnseenWrite(path, history.NoVersion)
	case r.open.takeWrites(path, version, version+1, r.horizon):
		r.pushUnseenWrite(path, version+1)
	default:
		return false
	}
	if recreatable {
		r.current(path).owner = several
	} else {
		r.tree[path].leastVersion = version + 1
	}
	return true
}

func (m *model) looksSequential(path history.Symbol) bool {
	if int(path) >= m.h.Paths.Len() {
		return false
	}
	_, ok := suffixNumber(m.h.Paths.String(path))
	return ok
}

func suffixNumber(path string) (n int64, ok bool) {
	if len(path) < history.SuffixLength {
		return 0, false
	}
	for _, digit := range path[len(path)-history.SuffixLength:] {
		if digit < '0' || digit > '9' {
			return 0, false
		}
		n = n*10 + int64(digit-'0')
	}
	return n, true
}
