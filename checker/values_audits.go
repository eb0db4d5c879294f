package checker

import (
	"slices"

	"github.com/zkcheck/zkcheck/history"
)

const auditsNeedAnOrder = "without zxids it is known only where sequential-consistency holds"

// judgeAudits judges the audits that carry no zxids. Each reads a server's tree behind a
// barrier, so if one order explains every read, nothing was lost. Trees that differ may have
// diverged, or an update of unknown outcome may have landed between two audits.
func (c *valueCheck) judgeAudits(sequential bool) {
	type question struct {
		round int32
		path  history.Symbol
		f     history.Func
	}
	answers := map[question]*history.Op{}
	barriers := map[int32]*history.Op{} // by session
	cases, alike := map[Guarantee]int{}, true
	for i := range c.h.Ops {
		op := &c.h.Ops[i]
		if op.Audit != 0 && isOrdered(op) && barriers[op.Session] == nil {
			barriers[op.Session] = op
		}
		if op.Audit == 0 || !isRead(op) {
			continue
		}
		if op.Zxid != 0 {
			// The replay has judged it, but could not hold it to the updates that lack a zxid.
			if !sequential {
				c.ledger.undecided(Durability, auditsNeedAnOrder)
				c.ledger.undecided(Convergence, auditsNeedAnOrder)
			}
			continue
		}
		if barrier := barriers[op.Session]; barrier != nil && barrier.Return < op.Call {
			cases[Durability]++
		}
		q := question{op.Audit, op.Path, op.F}
		if other, asked := answers[q]; asked {
			if op.Server != other.Server {
				cases[Convergence]++
			}
			alike = alike && op.Value == other.Value && op.Version == other.Version && op.Error == other.Error &&
				slices.Equal(c.sortedChildren(op), c.sortedChildren(other))
		}
		answers[q] = op
	}
	for g, reads := range cases {
		switch c.ledger.checked(g, reads); {
		case !sequential:
			c.ledger.undecided(g, auditsNeedAnOrder)
		case !alike:
			c.ledger.undecided(g, "the servers' trees differ, and without zxids a late update cannot be ruled out")
		}
	}
}

func (c *valueCheck) sortedChildren(op *history.Op) []history.Symbol {
	return slices.Sorted(slices.Values(c.h.Details[op.Detail].Children))
}
