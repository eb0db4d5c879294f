package checker

import (
	"strings"

	"github.com/zkcheck/zkcheck/history"
)

// An openUpdate is an update, or a part of one, that may have taken effect at a position that
// no reply gives. The replay uses one only when nothing else explains a reply, and then as
// late as it can, so it never has to go back on a choice.
type openUpdate struct {
	op   int32
	part *history.Op
	// used says that it has explained a change; identified, that a read showed its value.
	used, identified bool
}

// An openKey groups the open updates that can stand in for each other. A sequential create
// is filed under its parent, and a conditional write under the version that it expects.
type openKey struct {
	path   history.Symbol
	kind   openKind
	detail int32
}

type openKind uint8

const (
	openCreate openKind = iota
	openSequential
	openWrite
	openDelete
	openValue
	openSequentialValue
)

// openUpdates holds each group in order of call.
type openUpdates struct {
	*model
	groups map[openKey][]*openUpdate
	// named holds the paths that reads revealed for sequential creates.
	named map[*history.Op]history.Symbol
	// ephemeral marks the groups that hold an ephemeral create; doubted, those in which one
	// update was taken on trust, which leaves the rest in doubt too.
	ephemeral, doubted map[openKey]bool
	// writes bounds, by path, how far the version can still rise unseen.
	writes map[history.Symbol]int32
}

func newOpenUpdates(m *model) *openUpdates {
	o := &openUpdates{
		model: m, groups: map[openKey][]*openUpdate{}, named: map[*history.Op]history.Symbol{},
		ephemeral: map[openKey]bool{}, doubted: map[openKey]bool{}, writes: map[history.Symbol]int32{},
	}
	o.writers = make([]int32, m.h.Values.Len())
	for i := range o.writers {
		o.writers[i] = none
	}
	var all []*openUpdate
	for i := range int32(len(m.h.Ops)) {
		op := &m.h.Ops[i]
		if !isUpdateFunc(op.F) {
			continue
		}
		parts := m.parts(i)
		for j := range parts {
			part := &parts[j]
			if value := m.valueOf(part); value != 0 && o.writers[value] == none {
				o.writers[value] = i
			} else if value != 0 {
				o.writers[value] = several
			}
			placed := op.Outcome == history.Succeeded && op.Zxid != 0 && m.target(part) != 0
			if op.Outcome != history.Failed && !placed && part.F != history.Check && part.F != history.Close {
				u := &openUpdate{op: i, part: part}
				all = append(all, u)
				o.fileByValue(u)
			}
		}
	}
	if len(all) > 0 {
		o.settle()
	}
	for _, u := range all {
		if u.used = m.position(u.op) != 0 && o.pathOf(u.part) != 0; !u.used {
			o.file(u)
		}
	}
	return o
}

func (o *openUpdates) pathOf(part *history.Op) history.Symbol {
	if path := o.target(part); path != 0 {
		return path
	}
	return o.named[part]
}

func (o *openUpdates) add(key openKey, u *openUpdate) {
	if o.groups[key] = append(o.groups[key], u); u.part.Flags&history.FlagEphemeral != 0 {
		o.ephemeral[key] = true
	}
}

func (o *openUpdates) fileByValue(u *openUpdate) {
	value := int32(o.valueOf(u.part))
	if path := o.target(u.part); path == 0 {
		o.add(openKey{o.sequenceParent(u.part), openSequentialValue, value}, u)
	} else if u.part.F != history.Delete {
		o.add(openKey{path, openValue, value}, u)
	}
}

// sequenceParent allows for a prefix that ends in a slash.
func (o *openUpdates) sequenceParent(part *history.Op) history.Symbol {
	if o.h.Paths.String(part.Path) == "/" {
		return part.Path
	}
	return o.nodes[part.Path].parent
}

func (o *openUpdates) file(u *openUpdate) {
	path, call := o.target(u.part), o.h.Ops[u.op].Call
	parent := o.nodes[path].parent
	switch {
	case path == 0:
		parent = o.sequenceParent(u.part)
		o.add(openKey{parent, openSequential, 0}, u)
	case u.part.F == history.Create:
		o.add(openKey{path, openCreate, 0}, u)
		o.nodes[path].openCreateSince = min(o.nodes[path].openCreateSince, call)
	case u.part.F == history.Delete:
		o.add(openKey{path, openDelete, 0}, u)
		o.nodes[path].openDeleteSince = min(o.nodes[path].openDeleteSince, call)
	default:
		parent = 0
		o.writes[path]++
		o.add(openKey{path, openWrite, u.part.Expect}, u)
	}
	o.nodes[path].openSince = min(o.nodes[path].openSince, call)
	o.nodes[parent].childrenOpenSince = min(o.nodes[parent].childrenOpenSince, call)
}

// withValueOf returns the open updates that can have written what a Read returned.
func (o *openUpdates) withValueOf(read *history.Op) []*openUpdate {
	value := int32(o.valueOf(read))
	if group := o.groups[openKey{read.Path, openValue, value}]; len(group) > 0 || read.Version > 0 {
		return group
	}
	group := o.groups[openKey{o.nodes[read.Path].parent, openSequentialValue, value}]
	if len(group) == 1 && !strings.HasPrefix(o.h.Paths.String(read.Path), o.h.Paths.String(group[0].part.Path)) {
		return nil
	}
	return group
}

// settle places each open update whose value was read together with an mzxid.
func (o *openUpdates) settle() {
	ops := o.h.Ops
	// Only where values repeat can an acknowledged update pass for an open one.
	repeats := map[history.Zxid]bool{}
	for i := range int32(len(ops)) {
		if ops[i].Outcome != history.Succeeded || !isUpdateFunc(ops[i].F) {
			continue
		}
		for _, part := range o.parts(i) {
			if value := o.valueOf(&part); part.F != history.Delete && part.F != history.Check && (value == 0 || o.writers[value] == several) {
				repeats[ops[i].Zxid] = true
			}
		}
	}
	for i := range int32(len(ops)) {
		read := &ops[i]
		if read.F != history.Read || !isRead(read) || read.Mzxid == 0 {
			continue
		}
		if w := o.writers[o.valueOf(read)]; w >= 0 && ops[w].Outcome == history.Succeeded && ops[w].Zxid != 0 {
			continue
		}
		group := o.withValueOf(read)
		if len(group) != 1 || repeats[read.Mzxid] || o.valueOf(read) == 0 && !o.h.Header.Fresh {
			continue
		}
		u := group[0]
		if u.identified || ops[u.op].Call > read.Return {
			continue
		}
		if u.identified = true; o.position(u.op) == 0 {
			o.settled[u.op] = settlement{read.Mzxid, i}
		}
		if o.target(u.part) == 0 {
			o.named[u.part] = read.Path
		}
	}
}

// available returns the unused updates of a group, provided that the first was called in time.
func (o *openUpdates) available(key openKey, before history.Line) []*openUpdate {
	group := o.groups[key]
	if len(group) > 0 && group[0].used {
		for len(group) > 0 && group[0].used {
			group = group[1:]
		}
		o.groups[key] = group
	}
	if len(group) == 0 || o.h.Ops[group[0].op].Call > before {
		return nil
	}
	return group
}

// take uses up the earliest update of a group. It is sure if no other could have served.
func (o *openUpdates) take(key openKey, before history.Line) (u *openUpdate, sure bool) {
	group := o.available(key, before)
	if group == nil {
		return nil, false
	}
	u = group[0]
	u.used = true
	if o.available(key, before) != nil {
		o.doubted[key] = true
	}
	return u, !o.doubted[key]
}

// takeWrites uses up writes that raise a version from one number to another, or none at all.
func (o *openUpdates) takeWrites(path history.Symbol, from, to int32, before history.Line) bool {
	if to-from > o.writes[path] {
		return false
	}
	plain := o.available(openKey{path, openWrite, history.NoVersion}, before)
	var taken []*openUpdate
	for version := from; version < to; version++ {
		for len(plain) > 0 && plain[0].used {
			plain = plain[1:]
		}
		if group := o.available(openKey{path, openWrite, version}, before); group != nil {
			taken = append(taken, group[0])
		} else if len(plain) > 0 && o.h.Ops[plain[0].op].Call < before {
			taken, plain = append(taken, plain[0]), plain[1:]
		} else {
			return false
		}
	}
	for _, u := range taken {
		u.used = true
	}
	o.writes[path] -= to - from
	return true
}
