package register

import (
	"context"
	"slices"
)

// Verdict says whether a history has a legal order.
type Verdict uint8

// The verdicts.
const (
	Undecided Verdict = iota
	Proved
	Refuted
)

// Witness is operations that have no legal order by themselves, and whose excuse is not among
// those left out.
type Witness struct {
	Ops []int32
	// Complete says that they have none only given that no write went unrecorded.
	Complete bool
}

// Outcome is a Verdict, with the Witness that refutes or the Reason why it is undecided.
type Outcome struct {
	Verdict Verdict
	Witness Witness
	Reason  error
}

// Decide judges h at a level. Only search draws on the budget.
//
// A read of what nobody wrote refutes Sequential and Linearizable; the weaker levels pass over it.
func (h *History) Decide(ctx context.Context, b *Budget, level Level) Outcome {
	verdict, at := h.schedule(ctx, b, level)
	if verdict == Proved && !h.irregular() {
		return Outcome{Verdict: Proved}
	}
	if verdict == Refuted {
		return Outcome{Verdict: Refuted, Witness: h.newExplainer(ctx, b, level).explain(at)}
	}
	if err := b.spent(ctx); err != nil {
		return Outcome{Reason: err}
	}
	e := h.newExplainer(ctx, b, level)
	e.searching = true
	wanted := func(key keyFacts) bool { return key.irregular }
	if verdict == Undecided {
		if w, found := e.near(e.relevantTo(at), at, nearby); found {
			return Outcome{Verdict: Refuted, Witness: w}
		}
		wanted = everyKey
	}
	found := h.newSearch(b, level, wanted).run(ctx, quickSteps, allSteps)
	if found.verdict == Refuted {
		return Outcome{Verdict: Refuted, Witness: e.explain(found.at)}
	}
	return Outcome{Verdict: found.verdict, Reason: found.err}
}

// Refutes reports whether a witness fails at another level too.
func (h *History) Refutes(ctx context.Context, b *Budget, w Witness, level Level) bool {
	return h.excerpt(w.Ops, w.Complete).refuted(ctx, b, level, true)
}

// Search judges h by Porcupine alone.
func (h *History) Search(ctx context.Context, b *Budget, level Level) Verdict {
	return h.newSearch(b, level, everyKey).run(ctx, allSteps).verdict
}

func (h *History) passesOver(level Level, flaw Flaw) bool {
	return level < Sequential && flaw.Kind == Phantom && h.Ops[flaw.Op].Role == Read
}

func (h *History) irregular() bool {
	return slices.ContainsFunc(h.analyse().keys, func(key keyFacts) bool { return key.irregular })
}

// schedule judges the regular registers. Unless it proves them, it says where it failed.
func (h *History) schedule(ctx context.Context, b *Budget, level Level) (Verdict, int32) {
	f := h.analyse()
	for _, flaw := range f.flaws {
		if !h.passesOver(level, flaw) {
			return Refuted, flaw.Op
		}
	}
	s := newScheduler(f, level, true)
	verdict, at := s.run(ctx, b)
	if verdict == Undecided && s.counted {
		if verdict, at := newScheduler(f, level, false).run(ctx, b); verdict == Refuted {
			return Refuted, at
		}
	}
	return verdict, at
}

// refuted reports whether h is soon shown to have no legal order.
func (h *History) refuted(ctx context.Context, b *Budget, level Level, searching bool) bool {
	verdict, _ := h.schedule(ctx, b, level)
	if verdict == Refuted || !searching || verdict == Proved && !h.irregular() {
		return verdict == Refuted
	}
	return h.newSearch(b, level, everyKey).run(ctx, quickSteps).verdict == Refuted
}
