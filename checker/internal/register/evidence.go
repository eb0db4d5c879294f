package register

import (
	"context"
	"slices"
)

// Shower returns the first operation to return that shows a write to have happened.
func (s *Sweep) Shower(write int32) int32 { return s.seenBy[write] }

// Evidence returns the operations that make a read stale at a level.
func (s *Sweep) Evidence(ctx context.Context, b *Budget, level Level, stale Stale) Witness {
	needed := s.withSources(stale.Read, stale.Newer, stale.Cause)
	if read := &s.Ops[stale.Read]; read.Kind == Absent {
		needed = append(needed, s.keys[read.Key].create)
	}
	// What orders the writes may be only that somebody saw them, or saw their versions.
	var helpers []int32
	writes := []int32{s.source[stale.Read], stale.Newer}
	if stale.Cause != None && s.Ops[stale.Cause].Kind == Present {
		writes = append(writes, s.source[stale.Cause])
	}
	for _, write := range writes {
		if write != None && !s.isFirstState(write) {
			helpers = append(helpers, s.seenBy[write], s.versionShower(write))
		}
	}
	for i, helper := range slices.Backward(helpers) {
		helpers[i] = None
		without := s.excerpt(s.withSources(slices.Concat(needed, helpers)...), false)
		if helper == None || len(without.NewSweep().Stale(level)) == 0 || !without.refuted(ctx, b, level, false) {
			helpers[i] = helper
		}
	}
	return Witness{Ops: s.withSources(slices.Concat(needed, helpers)...)}
}

// Evidence returns the operations that show a flaw.
func (h *History) Evidence(flaw Flaw) Witness {
	f := h.analyse()
	ops := []int32{flaw.Op}
	key := f.keys[h.Ops[flaw.Op].Key]
	if flaw.Kind == VersionClash {
		for _, node := range []int32{flaw.Op, flaw.Other} {
			if node != None {
				ops = append(ops, f.versionShower(node), f.seenBy[node])
			}
			if node != None && !f.isFirstState(node) {
				ops = append(ops, node)
			}
		}
		return Witness{Ops: f.withSources(ops...)}
	}
	ops = append(ops, f.seenBy[flaw.Op])
	// A value that nobody wrote is fine as a first one, so show that it was not the first.
	switch {
	case h.Starts[h.Ops[flaw.Op].Key] == Nil:
	case key.create != None && h.Ops[key.create].Role != Open:
		ops = append(ops, key.create)
	case h.Complete:
		return Witness{Ops: f.withSources(ops...), Complete: true}
	case !key.missing:
		ops = append(ops, key.firstValue, f.seenBy[key.firstValue])
	case key.create != None && f.seenBy[key.create] != key.create:
		ops = append(ops, f.seenBy[key.create])
	default:
		absent := slices.IndexFunc(h.Ops, func(op Op) bool { return op.Key == h.Ops[flaw.Op].Key && op.Kind == Absent })
		ops = append(ops, int32(absent), key.create)
	}
	return Witness{Ops: f.withSources(ops...)}
}

// versionShower returns the read that gave a node its version, if it stated none itself.
func (f *flow) versionShower(node int32) int32 {
	if f.version[node] == None || !f.isFirstState(node) && f.Ops[node].statedVersion() != None {
		return None
	}
	for i, source := range f.source {
		if source == node && f.Ops[i].Kind == Value && f.Ops[i].Version != None {
			return int32(i)
		}
	}
	return None
}

// withSources returns ops and the writes that they saw, in order and without None.
func (f *flow) withSources(ops ...int32) []int32 {
	members := map[int32]bool{}
	var all []int32
	for _, op := range ops {
		for ; op != None && !f.isFirstState(op) && !members[op]; op = f.source[op] {
			members[op], all = true, append(all, op)
		}
	}
	slices.Sort(all)
	return all
}
