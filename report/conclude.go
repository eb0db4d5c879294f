package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/zkcheck/zkcheck/checker"
)

// Conclude derives the marks, the merged guarantees and the verdict from the rows.
//
// A violation fails the verdict unless it is a control's, shared or unclear. Short of that, the
// verdict is inconclusive if a violation is unclear, a shard is missing or nothing was decided.
// A verification must also run and decide every test and see every control fire, and a campaign
// decide every run that its budget reached; a hunt expects some tries to lead nowhere.
func (s *Summary) Conclude() {
	s.Reasons, s.Guarantees = slices.Clone(s.Incomplete), []checker.GuaranteeResult{}
	var failed, decided bool
	var open []string
	compared := s.compared()
	for i := range s.Rows {
		row, doubt := &s.Rows[i], ""
		if row.Mark = ""; compared {
			row.Mark, doubt = s.mark(row)
		}
		o := row.Outcome
		switch {
		case o == nil:
			doubt = when(s.Kind == Verify, row.name()+" was not run")
		case s.silentControl(row):
			doubt = join(": ", "the control "+row.name()+" did not fire", join("; ", o.Reasons...))
		case o.undecided():
			doubt = when(s.Kind != Hunt, join(": ", row.name()+" was inconclusive", join("; ", o.Reasons...)))
		default:
			decided = decided || !row.Control || s.Kind == Campaign
		}
		if doubt != "" {
			open = append(open, doubt)
		}
		if o != nil && !row.Control {
			s.mergeGuarantees(o.Guarantees)
		}
		failed = failed || row.fails()
	}
	const maxReasons = 10
	if len(open) > maxReasons {
		open = append(open[:maxReasons], fmt.Sprintf("and %s more", number(len(open)-maxReasons)))
	}
	s.Reasons = append(s.Reasons, open...)
	if s.Shards != nil && len(s.Shards.Missing) > 0 {
		s.Reasons = append(s.Reasons, fmt.Sprintf("missing %s of %d", numbered("shard", s.Shards.Missing), s.Shards.Total))
	}
	if !decided && len(s.Reasons) == 0 {
		s.Reasons = []string{"no run reached a verdict"}
	}
	switch {
	case failed:
		s.Verdict = checker.Fail
	case len(s.Reasons) > 0:
		s.Verdict = checker.Inconclusive
	default:
		s.Verdict = checker.Pass
	}
}

// silentControl says whether row had to fire and did not. A campaign's controls land by chance,
// and need do no harm.
func (s *Summary) silentControl(row *Row) bool {
	return row.Control && !row.Outcome.failed() && s.Kind != Campaign
}

// statusRank orders the statuses as they merge: the higher one wins.
var statusRank = map[checker.Status]int{checker.Held: 1, checker.Unknown: 2, checker.Violated: 3}

func (s *Summary) mergeGuarantees(guarantees []checker.GuaranteeResult) {
	for _, g := range guarantees {
		i := slices.IndexFunc(s.Guarantees, func(m checker.GuaranteeResult) bool { return m.Name == g.Name })
		if i < 0 {
			s.Guarantees = append(s.Guarantees, g)
			continue
		}
		merged := &s.Guarantees[i]
		merged.Checked += g.Checked
		merged.Violations += g.Violations
		if statusRank[g.Status] > statusRank[merged.Status] {
			merged.Status, merged.Reason = g.Status, g.Reason
		}
	}
}

// compared says whether the summary has a baseline.
func (s *Summary) compared() bool {
	return slices.ContainsFunc(s.Rows, func(r Row) bool { return r.Baseline != nil })
}

// mark calls a failure shared only if the baseline broke the guarantee of each of its causes,
// so that an old bug cannot hide a new one in the same test. It gives the doubt behind Unclear.
func (s *Summary) mark(r *Row) (mark Mark, doubt string) {
	switch {
	case r.Control:
		return "", ""
	case r.Outcome.passed() && r.Baseline.failed() && !r.Random:
		return Fixed, ""
	case !r.Outcome.failed():
		return "", ""
	case r.Baseline.failed() && !slices.ContainsFunc(r.Outcome.Causes, func(c Cause) bool { return !r.Baseline.violated(c.Guarantee) }):
		return Shared, ""
	case r.Baseline.undecided():
		return Unclear, join(": ", r.name()+" failed, and the baseline was inconclusive", join("; ", r.Baseline.Reasons...))
	}
	if others := s.baselineRowsWith(r.Outcome.Causes); r.Random && len(others) > 0 {
		return Unclear, r.name() + " failed by chance with a symptom that the baseline shows in " + list(others)
	}
	return New, ""
}

// baselineRowsWith names rows in which the baseline shows the causes, or none unless it shows them all.
func (s *Summary) baselineRowsWith(causes []Cause) []string {
	var names []string
	for _, cause := range causes {
		i := slices.IndexFunc(s.Rows, func(r Row) bool {
			return !r.Control && r.Baseline != nil && slices.ContainsFunc(r.Baseline.Causes, cause.alike)
		})
		if i < 0 {
			return nil
		}
		if name := s.Rows[i].name(); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func (c Cause) alike(other Cause) bool { return c.Guarantee == other.Guarantee && c.Kind == other.Kind }

// fails says whether the row fails the verdict.
func (r *Row) fails() bool {
	return !r.Control && r.Outcome.failed() && r.Mark != Shared && r.Mark != Unclear
}

func (o *Outcome) undecided() bool { return o != nil && !o.passed() && !o.failed() }

func (r *Row) name() string {
	return cmp.Or(r.Name, join(" ", r.Release, r.Workload, join("+", r.Faults...), fmt.Sprint("seed ", r.Seed)))
}

func (o *Outcome) passed() bool { return o != nil && o.Verdict == checker.Pass }

func (o *Outcome) failed() bool { return o != nil && o.Verdict == checker.Fail }

func (o *Outcome) violated(name checker.Guarantee) bool {
	return slices.ContainsFunc(o.Guarantees, func(g checker.GuaranteeResult) bool { return g.Name == name && g.Status == checker.Violated })
}
