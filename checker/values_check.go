package checker

import (
	"cmp"
	"context"
	"time"

	"github.com/zkcheck/zkcheck/checker/internal/register"
	"github.com/zkcheck/zkcheck/history"
)

// What the search for an order may use unless Options say otherwise.
const (
	DefaultTimeout      = time.Minute
	DefaultMemoryBudget = 1 << 30 // bytes
)

// A valueCheck judges a history in which some replies carry no zxid.
type valueCheck struct {
	*registers
	ctx    context.Context
	ledger *ledger
	budget *register.Budget
	sweep  *register.Sweep
	// violated has the guarantees that a reported symptom breaks.
	violated map[Guarantee]bool
	// replayed has those that the replay found broken, where some replies carry a zxid.
	replayed map[Guarantee]bool
}

var levels = map[Guarantee]register.Level{
	LinearizableWrites:    register.AnyState,
	FIFOOrder:             register.InOrderSent,
	ReadYourWrites:        register.OwnWrites,
	MonotonicReads:        register.Monotonic,
	BarrierReads:          register.Barrier,
	SyncReads:             register.Synced,
	SequentialConsistency: register.Sequential,
	Linearizability:       register.Linearizable,
}

// checkByValues judges a history in which some replies carry no zxid. It tries the strong
// guarantees first, since one that holds settles those that it implies.
func checkByValues(ctx context.Context, h *history.History, o Options, l *ledger, hinted bool) {
	c := &valueCheck{
		registers: newRegisters(h, h.Header.Fresh), ctx: ctx, ledger: l, violated: map[Guarantee]bool{},
		budget: register.NewBudget(cmp.Or(o.Timeout, DefaultTimeout), cmp.Or(o.MemoryBudget, DefaultMemoryBudget)),
	}
	c.sweep = c.NewSweep()
	if hinted {
		c.useZxids()
	}
	cases := c.countCases()
	for g := range levels {
		if c.unjudged != "" && (g != SyncReads || cases[g] > 0) {
			l.undecided(g, c.unjudged+" cannot be judged without zxids")
		}
	}
	linearizable := register.Outcome{Verdict: register.Refuted}
	if !c.reportStale(Linearizability) {
		linearizable = c.Decide(ctx, c.budget, register.Linearizable)
	}
	// Linearizability leaves the zxids of reads aside, and so it does not settle them.
	sequential := linearizable.Verdict == register.Proved && c.Hints == nil
	if !sequential && !h.Jepsen {
		sequential = c.checkPromises(cases)
		if doubt := l.doubts[SequentialConsistency]; doubt != "" && hinted {
			l.undecided(Linearizability, doubt)
		}
		if cases[SyncReads] > 0 && !c.reportStale(SyncReads) {
			c.decideWeak(SyncReads, &c.History)
		}
	}
	// Whatever breaks a weaker guarantee explains this one too.
	if !c.violated[Linearizability] && !c.violated[SyncReads] && !breaksSequential(c.violated) {
		c.conclude(Linearizability, &c.History, linearizable)
	}
	c.judgeAudits(sequential && c.unjudged == "")
}

// countCases tells the ledger how often each guarantee is put to the test.
func (c *valueCheck) countCases() map[Guarantee]int {
	var byRole [register.Sync + 1]int
	for i := range c.Ops {
		if op := &c.Ops[i]; op.Kind != register.Nothing && (i+1 == len(c.Ops) || c.Ops[i+1].Origin != op.Origin) {
			byRole[op.Role]++
		}
	}
	reads, updates := byRole[register.Read], byRole[register.Update]+byRole[register.Refusal]
	cases := map[Guarantee]int{Linearizability: reads, SequentialConsistency: reads, LinearizableWrites: updates}
	byLevel := c.Cases()
	for _, g := range []Guarantee{FIFOOrder, ReadYourWrites, MonotonicReads, BarrierReads, SyncReads} {
		cases[g] = byLevel[levels[g]]
	}
	if c.h.Jepsen {
		// As for Knossos, a failure is a case too: it must have had no effect.
		stats := countStats(c.h)
		cases = map[Guarantee]int{Linearizability: stats.OK + stats.Failed}
	}
	for g, n := range cases {
		c.ledger.checked(g, n)
	}
	return cases
}

// checkPromises judges sequential consistency and, unless that holds, each of its parts.
func (c *valueCheck) checkPromises(cases map[Guarantee]int) (holds bool) {
	sequential := register.Outcome{Verdict: register.Refuted}
	obvious := len(c.Flaws()) > 0 || c.reportStale(BarrierReads)
	if !obvious {
		if sequential = c.Decide(c.ctx, c.budget, register.Sequential); sequential.Verdict == register.Proved {
			return true
		}
	}
	ordered := c.checkUpdates(cases[FIFOOrder] > 0)
	c.reportFlaws(SequentialConsistency, &c.History, func(f register.Flaw) bool { return ordered || c.Ops[f.Op].Role == register.Read })
	for _, g := range []Guarantee{ReadYourWrites, MonotonicReads, BarrierReads} {
		switch {
		case cases[g] == 0 || c.violated[g] || c.reportStale(g):
		case ordered:
			c.decideWeak(g, &c.History)
		default:
			c.ledger.undecided(g, noOrderOfUpdates)
		}
	}
	if !breaksSequential(c.violated) {
		c.conclude(SequentialConsistency, &c.History, sequential)
	}
	return false
}

// breaksSequential reports whether these violations include one of sequential consistency.
func breaksSequential(violated map[Guarantee]bool) bool {
	return violated[SequentialConsistency] || violated[LinearizableWrites] ||
		violated[ReadYourWrites] || violated[MonotonicReads] || violated[BarrierReads]
}

const noOrderOfUpdates = "without zxids it is judged against an order of the updates, and none fits this history"

// checkUpdates judges the updates by themselves, and returns false if they have no order.
func (c *valueCheck) checkUpdates(inSessions bool) bool {
	updates := c.Updates()
	c.reportFlaws(LinearizableWrites, updates, func(register.Flaw) bool { return true })
	sweep := updates.NewSweep()
	c.reportReordered(LinearizableWrites, updates, sweep.Reordered(false))
	c.reportReordered(FIFOOrder, updates, sweep.Reordered(true))
	outcome := register.Outcome{Verdict: register.Refuted}
	if !c.violated[LinearizableWrites] {
		outcome = updates.Decide(c.ctx, c.budget, register.AnyState)
		c.conclude(LinearizableWrites, updates, outcome)
	}
	switch {
	case !inSessions || c.violated[FIFOOrder]:
	case outcome.Verdict == register.Refuted:
		c.ledger.undecided(FIFOOrder, noOrderOfUpdates)
	case len(c.Xids) > 0:
		// Only what was read can show the order of pipelined writes without versions.
		c.decideWeak(FIFOOrder, &c.History)
	case outcome.Verdict == register.Undecided:
		c.ledger.undecided(FIFOOrder, outcome.Reason.Error())
	}
	return outcome.Verdict != register.Refuted
}

// decideWeak judges a guarantee, and does not blame it for what fails however stale reads may be.
func (c *valueCheck) decideWeak(g Guarantee, h *register.History) {
	outcome := h.Decide(c.ctx, c.budget, levels[g])
	if outcome.Verdict == register.Refuted && h.Refutes(c.ctx, c.budget, outcome.Witness, register.AnyState) {
		c.ledger.undecided(g, noOrderOfUpdates)
		return
	}
	c.conclude(g, h, outcome)
}

func (c *valueCheck) conclude(g Guarantee, h *register.History, outcome register.Outcome) {
	switch outcome.Verdict {
	case register.Undecided:
		c.ledger.undecided(g, outcome.Reason.Error())
	case register.Refuted:
		if !c.toldByReplay(g) {
			c.reportNoOrder(g, h, outcome.Witness)
		}
	}
}
