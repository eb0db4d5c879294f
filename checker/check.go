// Package checker judges a history against each of ZooKeeper's guarantees.
//
// Where replies carry zxids the order of updates is known, so the checker replays the tree
// in that order once and every guarantee is a sweep over the result. Where they do not, the
// order is inferred from values, and only what is left is searched.
package checker

import (
	"context"
	"sync"

	"github.com/zkcheck/zkcheck/history"
)

// modelChecks run side by side over one model.
var modelChecks = []func(*model, *ledger){
	checkMonotonicReads, checkReadYourWrites, checkLinearizableWrites, checkSequentialConsistency,
	checkBarrierReads, checkAudits, checkLinearizability, checkSyncReads, checkFIFOOrder, checkAtomicMulti,
	checkSequentialNodes, checkEphemeralNodes, checkWatches, checkLockFencing,
}

// Check judges h, which it does not change. Only a search can take long: if ctx ends first,
// or it runs out of the time or memory that o allows, what it had yet to decide is Unknown.
func Check(ctx context.Context, h *history.History, o Options) *Result {
	l := newLedger(h)
	checkRecovery(h, l)
	hinted, unhinted := countHints(h)
	if hinted > 0 && !h.Jepsen {
		m := newModel(h)
		var checks sync.WaitGroup
		for _, check := range modelChecks {
			checks.Go(func() { check(m, l) })
		}
		checks.Wait()
	}
	if unhinted > 0 || h.Jepsen {
		// The replay saw only a part: its violations stand, but the counts start over.
		l.forgetCounts(Linearizability, SequentialConsistency, SyncReads, LinearizableWrites, MonotonicReads, ReadYourWrites, BarrierReads, FIFOOrder)
		checkByValues(ctx, h, o, l)
	}
	return l.result(ctx, o)
}

// countHints counts the replies that bear on the tree and carry a zxid, and those that lack one.
func countHints(h *history.History) (hinted, unhinted int) {
	for i := range h.Ops {
		switch op := &h.Ops[i]; {
		case !isRead(op) && !isOrdered(op):
		case op.Zxid != 0:
			hinted++
		case op.F != history.Close && (op.F != history.Multi || op.Outcome != history.Failed):
			unhinted++
		}
	}
	return hinted, unhinted
}
