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

// Check judges h, which it does not change. Only a search can take long: if ctx ends first,
// or it runs out of the time or memory that o allows, what it had yet to decide is Unknown.
func Check(ctx context.Context, h *history.History, o Options) *Result {
	l := newLedger(h)
	checkRecovery(h, l)
	hinted, unhinted := countHints(h)
	if !h.Jepsen && (hinted > 0 || unhinted == 0) {
		checkByZxids(h, l)
	}
	if h.Jepsen || unhinted > 0 {
		// A replay has seen only a part: its violations stand, but these counts start over.
		l.forgetCounts(Linearizability, SequentialConsistency, SyncReads, LinearizableWrites,
			MonotonicReads, ReadYourWrites, BarrierReads, FIFOOrder)
		checkByValues(ctx, h, o, l, hinted > 0 && !h.Jepsen)
		markUnjudged(h, l)
	}
	return l.result(ctx, o)
}

// checkByZxids runs the checks side by side over one model.
func checkByZxids(h *history.History, l *ledger) {
	m := newModel(h)
	var checks sync.WaitGroup
	for _, check := range []func(*model, *ledger){
		checkMonotonicReads, checkReadYourWrites, checkFIFOOrder, checkLinearizableWrites,
		checkSequentialConsistency, checkBarrierReads, checkAudits, checkAtomicMulti, checkSequentialNodes,
		checkEphemeralNodes, checkWatches, checkLockFencing, checkLinearizability, checkSyncReads,
		checkPipelinedReads,
	} {
		checks.Go(func() { check(m, l) })
	}
	checks.Wait()
}

// countHints counts the replies that bear on the tree and carry a zxid, and those that lack one.
func countHints(h *history.History) (hinted, unhinted int) {
	var versionless, conditional, open bool
	for i := range h.Ops {
		op := &h.Ops[i]
		if op.F == history.Write || op.F == history.Create || op.F == history.Delete {
			conditional, open = conditional || op.Expect != history.NoVersion, open || op.Outcome == history.Unknown
			versionless = versionless || op.F == history.Write && op.Outcome == history.Succeeded && max(op.Version, op.Expect) == history.NoVersion
		}
		switch {
		case !isRead(op) && !isOrdered(op):
		case op.Zxid != 0:
			if hinted++; op.F == history.CAS {
				unhinted++ // the replay takes it for a plain write, and leaves its condition to the values
			}
		case op.F != history.Close && (op.F != history.Multi || op.Outcome != history.Failed):
			unhinted++
		}
	}
	if versionless && conditional && open {
		unhinted++ // the replay loses count of a version past an open update, so it cannot judge a condition
	}
	return hinted, unhinted
}

// markUnjudged makes Unknown the guarantees that the history bears on, but that need zxids.
func markUnjudged(h *history.History, l *ledger) {
	var flags history.Flags
	multi := false
	for i := range h.Ops {
		op := &h.Ops[i]
		flags, multi = flags|op.Flags, multi || op.F == history.Multi
		for _, part := range h.Details[op.Detail].Ops {
			flags |= part.Flags
		}
	}
	for g, used := range map[Guarantee]bool{
		AtomicMulti:     multi,
		SequentialNodes: flags&history.FlagSequential != 0,
		EphemeralNodes:  flags&history.FlagEphemeral != 0,
		Watches:         flags&history.FlagWatch != 0 || hasNote(h, history.WatchNote),
		LockFencing:     hasNote(h, history.LockNote),
	} {
		if used {
			l.undecided(g, "some replies carry no zxid")
		}
	}
}
