package report

import (
	"cmp"
	"iter"
	"slices"
	"sort"
	"time"

	"github.com/zkcheck/zkcheck/history"
)

// Staleness is how far a read was behind the updates of its node that had been acknowledged,
// to anyone, before it began.
type Staleness struct {
	// Time is from the first acknowledgement of an update that the read missed to the read's start.
	Time time.Duration `json:"time"`
	// Versions is how many acknowledged updates of the node it was behind.
	Versions int `json:"versions"`
}

// An update is an acknowledged change of one node.
type update struct {
	position int64
	// acked and ackedAt are the earliest acknowledgement of this update or a later one.
	acked   history.Line
	ackedAt time.Duration
}

// StaleReads yields the index in h.Ops of each stale Read or Exists, in order, and its
// staleness. Updates are ordered by zxid or, in a history without zxids, by version; an
// operation that lacks its place in that order is left out.
func StaleReads(h *history.History) iter.Seq2[int, Staleness] {
	return func(yield func(int, Staleness) bool) {
		byZxid := slices.ContainsFunc(h.Ops, func(op history.Op) bool { return op.Zxid != 0 })
		updates := updatesByPath(h, byZxid)
		for i := range h.Ops {
			read := &h.Ops[i]
			if read.Outcome != history.Succeeded || read.F != history.Read && read.F != history.Exists {
				continue
			}
			seen, known := position(cmp.Or(read.Mzxid, read.Zxid), read.Version, byZxid)
			if !known {
				continue
			}
			missed := updates[read.Path]
			missed = missed[sort.Search(len(missed), func(j int) bool { return missed[j].position > seen }):]
			if len(missed) == 0 || missed[0].acked > read.Call {
				continue
			}
			behind := sort.Search(len(missed), func(j int) bool { return missed[j].acked > read.Call })
			if !yield(i, Staleness{read.Start - missed[0].ackedAt, behind}) {
				return
			}
		}
	}
}

func position(zxid history.Zxid, version int32, byZxid bool) (at int64, known bool) {
	if byZxid {
		return int64(zxid), zxid != 0
	}
	return int64(version), version != history.NoVersion
}

func updatesByPath(h *history.History, byZxid bool) [][]update {
	updates := make([][]update, h.Paths.Len()+1)
	add := func(op, part *history.Op) {
		if part.F != history.Create && part.F != history.Write && part.F != history.Delete {
			return
		}
		if at, known := position(op.Zxid, part.Version, byZxid); known {
			path := cmp.Or(h.Details[part.Detail].Created, part.Path)
			updates[path] = append(updates[path], update{at, op.Return, op.End})
		}
	}
	for i := range h.Ops {
		op := &h.Ops[i]
		if op.Outcome != history.Succeeded {
			continue
		}
		add(op, op)
		if op.F == history.Multi {
			parts := h.Details[op.Detail].Ops
			for j := range parts {
				add(op, &parts[j])
			}
		}
	}
	for _, node := range updates {
		slices.SortFunc(node, func(a, b update) int { return cmp.Compare(a.position, b.position) })
		for j := len(node) - 2; j >= 0; j-- {
			if later := node[j+1]; later.acked < node[j].acked {
				node[j].acked, node[j].ackedAt = later.acked, later.ackedAt
			}
		}
	}
	return updates
}
