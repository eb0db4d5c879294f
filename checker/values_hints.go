package checker

import "github.com/zkcheck/zkcheck/history"

// useZxids makes the order that is built from values follow the zxids that some replies
// carry, and notes what the replay of those replies has already found.
func (c *valueCheck) useZxids() {
	c.replayed = map[Guarantee]bool{}
	for _, s := range c.ledger.symptoms {
		c.replayed[s.guarantee] = c.replayed[s.guarantee] || !s.harmless
	}
	if !c.xidsFollowCalls() {
		for g := range levels {
			c.ledger.undecided(g, "only some replies carry a zxid, and pipelined calls were not recorded in the order sent")
		}
		return
	}
	c.Hints = func(origin int32) (zxid, mzxid history.Zxid) {
		if op := &c.h.Ops[origin]; isRead(op) || isOrdered(op) {
			return op.Zxid, op.Mzxid
		}
		return 0, 0
	}
}

// xidsFollowCalls reports whether overlapping calls of a session were sent in the order of their lines.
func (c *valueCheck) xidsFollowCalls() bool {
	type sent struct {
		xid      int32
		returned history.Line
	}
	highest := make([]sent, len(c.h.Sessions))
	for i := range c.h.Ops {
		op, xid := &c.h.Ops[i], c.Xids[int32(i)]
		if xid == 0 || op.Outcome == history.Unknown {
			continue
		}
		before := &highest[op.Session]
		if xid < before.xid && op.Call < before.returned {
			return false
		}
		*before = sent{xid, max(before.returned, op.Return)}
	}
	return true
}

// toldByReplay reports whether a finding of the replay already shows g to be violated.
func (c *valueCheck) toldByReplay(g Guarantee) bool {
	return c.replayed[g] || (g == SequentialConsistency || g == Linearizability) && breaksSequential(c.replayed)
}
