package register

import (
	"cmp"
	"slices"

	"github.com/zkcheck/zkcheck/history"
)

// Hints gives the zxid and the mzxid in the reply to an Origin. Either may be zero.
type Hints func(origin int32) (zxid, mzxid history.Zxid)

// A hinted is the steps of one operation, from first to last, at a known zxid.
type hinted struct {
	at          history.Zxid
	first, last int32
	// chain is shared by those whose zxids are compared.
	chain int32
	// observes is 1 if it changed nothing, and so follows the update at the same zxid.
	observes int8
}

// atEpochStart is true of what a new leader reports for a state that has an older zxid too.
func (op hinted) atEpochStart() bool { return op.observes == 1 && uint32(op.at) == 0 }

// pauses are the stretches in which nothing can change, since all in them is at one zxid.
// Each is known by the step that opens it and by the one that closes it.
type pauses struct{ closerOf, openerOf map[int32]int32 }

func (h *History) findPauses(level Level) (p pauses) {
	if h.Hints == nil || level.visibleOnly() {
		return p
	}
	p = pauses{map[int32]int32{}, map[int32]int32{}}
	for ops := h.inZxidOrder(level); len(ops) > 0; {
		length := 1
		for length < len(ops) && ops[length].at == ops[0].at {
			length++
		}
		if opener, closer := ops[0].last, ops[length-1].last; length > 1 && !ops[0].atEpochStart() {
			p.closerOf[opener], p.openerOf[closer] = closer, opener
		}
		ops = ops[length:]
	}
	return p
}

// pause returns what a change waits for, if the operations placed so far end in a pause.
func (s *scheduler) pause(n int32) wait {
	if s.paused == None || !s.Ops[n].Kind.changes() {
		return ready
	}
	return wait{on: s.pauses.closerOf[s.paused], guess: guess{s.paused, n}, edge: None}
}

// cross keeps track of the pause as a step is placed, or taken back.
func (s *scheduler) cross(n int32, placing bool) {
	opener, closes := s.pauses.openerOf[n]
	switch _, opens := s.pauses.closerOf[n]; {
	case opens && placing:
		s.paused = n
	case closes && !placing:
		s.paused = opener
	case opens || closes:
		s.paused = None
	}
}

// followZxids passes to precede the order that zxids give. Nothing changes between operations
// that observe the same zxid, so they may as well be in order of call.
func (h *History) followZxids(level Level, precede func(a, b int32)) {
	chain, last, lastUpdate := None, None, None
	var atEpochStart []int32
	for _, op := range h.inZxidOrder(level) {
		if op.chain != chain {
			chain, last, lastUpdate, atEpochStart = op.chain, None, None, nil
		}
		switch {
		case op.atEpochStart():
			if lastUpdate != None {
				precede(lastUpdate, op.first)
			}
			atEpochStart = append(atEpochStart, op.last)
		default:
			for _, earlier := range append(atEpochStart, last) {
				if earlier != None {
					precede(earlier, op.first)
				}
			}
			if last, atEpochStart = op.last, atEpochStart[:0]; op.observes == 0 {
				lastUpdate = op.last
			}
		}
	}
}

// visibleOnly is true of the levels that ask whether a read is visibly stale. They take from
// zxids only the order of each register's updates.
func (l Level) visibleOnly() bool { return l == Barrier || l == Synced || l == Linearizable }

func (h *History) inZxidOrder(level Level) []hinted {
	var ops []hinted
	mzxids := h.mzxidsRead()
	for first := int32(0); int(first) < len(h.Ops); {
		op := hinted{first: first, last: first}
		for h.continues(op.last + 1) {
			op.last++
		}
		step := &h.Ops[op.last]
		zxid, mzxid := h.Hints(step.Origin)
		if op.at = zxid; step.Role == Update || step.Role == Open {
			op.at = cmp.Or(zxid, mzxid, mzxids[op.last])
		} else {
			op.observes = 1
		}
		if level.visibleOnly() {
			op.chain = step.Key
		}
		if first = op.last + 1; op.at != 0 && (step.Role != Read || !level.visibleOnly()) {
			ops = append(ops, op)
		}
	}
	slices.SortFunc(ops, func(a, b hinted) int {
		return cmp.Or(cmp.Compare(a.chain, b.chain), cmp.Compare(a.at, b.at),
			cmp.Compare(a.observes, b.observes), cmp.Compare(a.first, b.first))
	})
	return ops
}

// mzxidsRead returns the zxids that reads reveal for writes whose own replies have none.
func (h *History) mzxidsRead() map[int32]history.Zxid {
	f, mzxids := h.analyse(), map[int32]history.Zxid{}
	for i := range h.Ops {
		op := &h.Ops[i]
		_, mzxid := h.Hints(op.Origin)
		if op.Kind != Value || mzxid == 0 || h.Starts[op.Key] == Anything {
			continue
		}
		if writer := f.writerOf(op.Key, op.Value); writer >= 0 {
			if zxid, _ := h.Hints(h.Ops[writer].Origin); zxid == 0 {
				mzxids[writer] = mzxid
			}
		}
	}
	return mzxids
}
