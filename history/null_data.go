package history

import "slices"

// sawNothing recognises how clients that give no error tell of a missing node.
func (b *builder) sawNothing(op *Op) bool {
	return op.F == Read && op.Value == 0 && !b.mayBeValueless(op.Path) ||
		op.F == Exists && b.h.Values.String(op.Value) == "false"
}

// mayBeValueless allows for a sequential create, which names only the start of its path.
func (b *builder) mayBeValueless(path Symbol) bool {
	prefix, sequential := b.sequencePrefix(path)
	return b.valueless[path] || sequential && b.valueless[prefix]
}

// sequencePrefix returns the path, if the history has it, whose sequential create may have made this one.
func (b *builder) sequencePrefix(path Symbol) (prefix Symbol, named bool) {
	name := b.h.Paths.String(path)
	if len(name) <= SuffixLength {
		return 0, false
	}
	return b.h.Paths.Lookup(name[:len(name)-SuffixLength])
}

// restoreNullReads takes back the guess that a read without a value found no node, where the
// node proves to be older than the history and was not yet deleted: it began with null data.
func (b *builder) restoreNullReads() {
	if len(b.blankReads) == 0 {
		return
	}
	h := b.h
	// Each is the first line, by path, at which it may have come or gone, or is known to have existed.
	created, deleted, existed := b.neverByPath(), b.neverByPath(), b.neverByPath()
	for i := range h.Ops {
		op, parts := &h.Ops[i], h.Ops[i:i+1]
		if op.F == Multi {
			parts = h.Details[op.Detail].Ops
		}
		for j := range parts {
			switch part := &parts[j]; {
			case op.Outcome == Failed:
				continue
			case part.F == Create:
				created[part.Path] = min(created[part.Path], op.Call)
			case part.F == Delete:
				deleted[part.Path] = min(deleted[part.Path], op.Call)
			}
			if f := parts[j].F; op.Outcome == Succeeded && (f == Write || f == CAS || f == Delete) {
				existed[parts[j].Path] = min(existed[parts[j].Path], op.Return)
			}
		}
	}
	for i := range h.Ops {
		op := &h.Ops[i]
		if _, blank := slices.BinarySearch(b.blankReads, op.Return); !blank {
			continue
		}
		prefix, sequential := b.sequencePrefix(op.Path)
		if existed[op.Path] < created[op.Path] && op.Return < deleted[op.Path] && (!sequential || created[prefix] == Never) {
			op.Error = 0
		}
	}
}

func (b *builder) neverByPath() []Line { return slices.Repeat([]Line{Never}, b.h.Paths.Len()) }
