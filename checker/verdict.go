package checker

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/zkcheck/zkcheck/history"
)

// result turns what the checks found into a verdict.
func (l *ledger) result(ctx context.Context, o Options) *Result {
	h := l.h
	counts := func(g Guarantee) bool {
		if h.Jepsen && g == Linearizability {
			return true
		}
		return slices.Contains(o.Require, g) || g.promised() && !h.Jepsen
	}
	r := &Result{
		Format: ResultFormat, Version: ResultVersion, Verdict: Pass,
		Warnings: warnings(h), Run: h.Header.Run, Stats: countStats(h),
		Guarantees: l.rows(counts), Findings: l.findings(ctx, counts),
	}
	if slices.ContainsFunc(r.Guarantees, func(g GuaranteeResult) bool { return g.Status == Violated && counts(g.Name) }) {
		r.Verdict = Fail
	} else if r.Reasons = reasonsToDoubt(h, r, counts); len(r.Reasons) > 0 {
		r.Verdict = Inconclusive
	}
	return r
}

func (l *ledger) rows(counts func(Guarantee) bool) []GuaranteeResult {
	rows := make([]GuaranteeResult, len(definitions))
	byName := map[Guarantee]*GuaranteeResult{}
	for i, d := range definitions {
		rows[i] = GuaranteeResult{Name: d.Name, Promised: d.Promised, Required: !d.Promised && counts(d.Name)}
		byName[d.Name] = &rows[i]
	}
	for _, s := range l.symptoms {
		if !s.harmless {
			byName[s.guarantee].Violations += len(s.instances)
		}
		for _, g := range s.alsoBreaks {
			byName[g].Violations += len(s.instances)
		}
	}
	for _, row := range byName {
		row.Checked = max(l.counts[row.Name], row.Violations)
		switch doubt := l.doubts[row.Name]; {
		case row.Violations > 0:
			row.Status = Violated
		case doubt != "":
			row.Status, row.Reason = Unknown, doubt
		case row.Checked > 0:
			row.Status = Held
		default:
			row.Status = Untested
		}
	}
	if !l.h.Jepsen {
		applyImplications(byName)
	}
	return rows
}

// applyImplications breaks a guarantee with any that follows from it, and then lets those
// that held settle what was undecided. An untested guarantee stays untested.
func applyImplications(rows map[Guarantee]*GuaranteeResult) {
	for _, rule := range slices.Backward(implications) {
		stronger := rows[rule.stronger]
		for _, name := range rule.weaker {
			if weaker := rows[name]; weaker.Status == Violated && stronger.Status != Violated {
				stronger.Status, stronger.Reason = Violated, fmt.Sprintf("it implies %s, which was violated", name)
				stronger.Violations, stronger.Checked = weaker.Violations, max(stronger.Checked, weaker.Violations)
			}
		}
	}
	for _, rule := range implications {
		stronger := rows[rule.stronger]
		for _, name := range rule.weaker {
			if weaker := rows[name]; weaker.Status == Unknown && stronger.Status == Held {
				weaker.Status, weaker.Reason = Held, fmt.Sprintf("follows from %s, which held", rule.stronger)
				weaker.Checked = max(weaker.Checked, stronger.Checked)
			}
		}
	}
}

// reasonsToDoubt says why a history without violations is still not a pass.
func reasonsToDoubt(h *history.History, r *Result, counts func(Guarantee) bool) []string {
	var reasons []string
	for i := range h.Notes {
		if n := &h.Notes[i]; n.Type == history.StepNote && n.Event.Event == history.Unreached {
			reasons = append(reasons, "a scenario step was never reached: "+n.Detail)
		}
	}
	if r.Stats.OK+r.Stats.Failed == 0 {
		return append(reasons, "the history has no completed operation")
	}
	for _, name := range unconfirmedFaults(h) {
		reasons = append(reasons, cmp.Or(name, "a fault")+" was started, but never confirmed to have taken effect")
	}
	var tests []Guarantee
	for _, name := range h.Header.Tests {
		g, err := ParseGuarantee(name)
		if tests = append(tests, g); err != nil {
			reasons = append(reasons, `the header's "tests" has an `+err.Error())
		}
	}
	tested := false
	for _, g := range r.Guarantees {
		tested = tested || g.Status != Untested
		meant := g.Required || slices.Contains(tests, g.Name)
		switch {
		case !counts(g.Name):
		case g.Status == Unknown:
			reasons = append(reasons, fmt.Sprintf("%s could not be decided: %s", g.Name, g.Reason))
		case g.Status == Untested && meant:
			reasons = append(reasons, fmt.Sprintf("%s was meant to be tested, but nothing in the history bears on it", g.Name))
		}
	}
	if !tested && len(reasons) == 0 {
		reasons = append(reasons, "nothing in the history bears on any guarantee")
	}
	return reasons
}

// unconfirmedFaults returns the kinds of fault that were started and not once confirmed.
func unconfirmedFaults(h *history.History) []string {
	names, confirmed := map[int]string{}, map[string]bool{}
	for i := range h.Notes {
		switch n := &h.Notes[i].Event; {
		case n.Type == history.FaultNote && n.Event == history.Started:
			names[n.Fault] = n.Name
		case n.Type == history.FaultNote && n.Event == history.Confirmed:
			confirmed[names[n.Fault]] = true
		}
	}
	started := slices.Compact(slices.Sorted(maps.Values(names)))
	return slices.DeleteFunc(started, func(name string) bool { return confirmed[name] })
}

// mostRunWarnings bounds the warnings that a run's own notes add.
const mostRunWarnings = 10

// warnings returns those of the reading, then those of the run, each once.
func warnings(h *history.History) []string {
	all := slices.Clone(h.Warnings)
	for i := 0; i < len(h.Notes) && len(all) < len(h.Warnings)+mostRunWarnings; i++ {
		if n := &h.Notes[i].Event; n.Type == history.StepNote && n.Event == history.Warned && !slices.Contains(all, n.Detail) {
			all = append(all, n.Detail)
		}
	}
	return all
}

func countStats(h *history.History) Stats {
	s := Stats{Operations: len(h.Ops), Sessions: len(h.Sessions)}
	for i := range h.Ops {
		op := &h.Ops[i]
		s.Duration = max(s.Duration, op.Start, op.End)
		switch op.Outcome {
		case history.Succeeded:
			s.OK++
		case history.Failed:
			s.Failed++
		default:
			s.Unknown++
		}
	}
	started, confirmed := map[int]bool{}, map[int]bool{}
	for i := range h.Notes {
		n := &h.Notes[i].Event
		s.Duration = max(s.Duration, n.Time)
		switch {
		case n.Type == history.FaultNote && n.Event == history.Started:
			started[n.Fault] = true
		case n.Type == history.FaultNote && n.Event == history.Confirmed:
			confirmed[n.Fault] = true
		case n.Type == history.SessionNote && n.Event == history.Refused && n.Peer != 0:
			s.RefusedMoves++
		case n.Type == history.SessionNote && n.Event == history.Connected && n.Peer != 0:
			s.Moves++
		}
	}
	s.Faults, s.ConfirmedFaults = len(started), len(confirmed)
	return s
}
