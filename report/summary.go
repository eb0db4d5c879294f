package report

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"time"

	"github.com/zkcheck/zkcheck/checker"
)

// SummaryKind is the command that made a Summary.
type SummaryKind string

// The kinds of summary.
const (
	Verify   SummaryKind = "verify"
	Campaign SummaryKind = "campaign"
	Hunt     SummaryKind = "hunt"
)

// Summary is the result.json on top of a folder of runs.
type Summary struct {
	Kind SummaryKind `json:"kind"`
	// Verdict, Reasons and Guarantees are set by Conclude.
	Verdict    checker.Verdict           `json:"verdict"`
	Reasons    []string                  `json:"reasons,omitempty"`
	Guarantees []checker.GuaranteeResult `json:"guarantees"`
	// Incomplete gives causes that the rows do not show, such as an interruption, for which
	// the verdict cannot be a pass.
	Incomplete []string      `json:"incomplete,omitempty"`
	Warnings   []string      `json:"warnings,omitempty"`
	Command    string        `json:"command,omitempty"`
	Started    time.Time     `json:"started,omitzero"`
	Duration   time.Duration `json:"duration,omitempty"`
	// Facts are further lines for the head of the report, such as a budget or a seed.
	Facts []Fact `json:"facts,omitempty"`
	// Shards is nil unless the campaign was split.
	Shards *Shards `json:"shards,omitempty"`
	// Coverage counts what a hunt reached.
	Coverage []Coverage `json:"coverage,omitempty"`
	Rows     []Row      `json:"rows"`
}

// Shards says which parts of a split campaign a Summary holds.
type Shards struct {
	Total   int   `json:"total"`
	Present []int `json:"present"`
	// Missing is set by a merge that lacked some.
	Missing []int `json:"missing,omitempty"`
}

// Coverage is how often a hunt reached one kind of state.
type Coverage struct {
	Name  string `json:"name"`
	Count int    `json:"count"`
}

// Row is one test of a verification, one cell of a campaign's matrix, or one try of a hunt.
type Row struct {
	Name  string `json:"name"`
	About string `json:"about,omitempty"`
	// Issue is the upstream ticket, such as "ZOOKEEPER-4925".
	Issue string `json:"issue,omitempty"`
	// Control says that the test is meant to fail.
	Control  bool     `json:"control,omitempty"`
	Release  string   `json:"release,omitempty"`
	Workload string   `json:"workload,omitempty"`
	Faults   []string `json:"faults,omitempty"`
	Seed     int64    `json:"seed,omitempty"`
	// Outcome is nil for a run that was never reached.
	Outcome  *Outcome `json:"outcome,omitempty"`
	Baseline *Outcome `json:"baseline,omitempty"`
	// Mark is set by Conclude.
	Mark   Mark    `json:"mark,omitempty"`
	Shrunk *Shrunk `json:"shrunk,omitempty"`
}

// Mark compares a row's violations with the baseline's.
type Mark string

// The marks. A row without a baseline or a violation has none.
const (
	New    Mark = "new"
	Shared Mark = "shared"
	Fixed  Mark = "fixed"
)

// Outcome is what a Summary keeps of one run. One whose set-up failed is Inconclusive, with
// the error as its reason.
type Outcome struct {
	// Dir is the run's folder relative to the summary's, with forward slashes.
	Dir        string                    `json:"dir,omitempty"`
	Build      string                    `json:"build,omitempty"`
	Verdict    checker.Verdict           `json:"verdict"`
	Reasons    []string                  `json:"reasons,omitempty"`
	Guarantees []checker.GuaranteeResult `json:"guarantees,omitempty"`
	// Causes are the findings that fail the verdict.
	Causes     []Cause `json:"causes,omitempty"`
	Operations int     `json:"operations,omitempty"`
	Command    string  `json:"command,omitempty"`
}

// Cause is a finding without its witness.
type Cause struct {
	Guarantee checker.Guarantee `json:"guarantee"`
	Kind      string            `json:"kind"`
	Title     string            `json:"title"`
	Story     string            `json:"story"`
}

// Shrunk is a failing run's scenario, cut down to the steps that matter.
type Shrunk struct {
	// File is relative to the summary's folder, and Scenario is its text.
	File       string `json:"file,omitempty"`
	Scenario   string `json:"scenario"`
	Steps      int    `json:"steps"`
	FromSteps  int    `json:"fromSteps"`
	Reproduced int    `json:"reproduced"`
	Replays    int    `json:"replays"`
	Command    string `json:"command,omitempty"`
}

// NewOutcome condenses the result of the run in dir, which is relative to the summary's folder.
func NewOutcome(dir string, r *checker.Result) *Outcome {
	o := &Outcome{Dir: filepath.ToSlash(dir), Build: buildName(r.Run), Verdict: r.Verdict, Reasons: r.Reasons, Operations: r.Stats.Operations, Guarantees: r.Guarantees}
	if r.Run != nil {
		o.Command = r.Run.Command
	}
	for _, f := range r.Findings {
		if !f.Allowed {
			o.Causes = append(o.Causes, Cause{f.Guarantee, f.Kind, f.Title, f.Story})
		}
	}
	return o
}

// WriteSummary writes result.json, report.html and report.md into dir. Call Conclude first.
func WriteSummary(dir string, s *Summary) error {
	result := file{ResultFile, func(w io.Writer) error { return encodeJSON(w, storedSummary{stamp{summaryFormat, formatVersion}, s}) }}
	return writeFiles(dir, append(s.document(dir).files(), result)...)
}

// ReadSummary reads a result.json that WriteSummary wrote.
func ReadSummary(path string) (*Summary, error) { return readStored[Summary](path, summaryFormat) }

// SummaryTerminal writes a summary's table and findings.
func SummaryTerminal(w io.Writer, s *Summary, color bool) error {
	return s.document("").terminal(w, color)
}

// Conclude derives the marks, the merged guarantees and the verdict from the rows.
//
// A violation fails the verdict unless it is a control's or the baseline shares it. Short of
// that, the verdict is inconclusive if a control did not fire, a shard is missing or nothing
// was decided. A verification must also run and decide every test, and a campaign decide every
// run that its budget reached; a hunt expects some tries to lead nowhere.
func (s *Summary) Conclude() {
	s.Reasons, s.Guarantees = slices.Clone(s.Incomplete), []checker.GuaranteeResult{}
	var failed, decided bool
	var open []string
	for i := range s.Rows {
		row := &s.Rows[i]
		row.Mark = row.mark()
		switch o := row.Outcome; {
		case o == nil:
			if s.Kind == Verify {
				open = append(open, row.name()+" was not run")
			}
		case row.Control:
			if !o.failed() {
				open = append(open, join(": ", "the control "+row.name()+" did not fire", join("; ", o.Reasons...)))
			}
		default:
			s.mergeGuarantees(o.Guarantees)
			failed = failed || o.failed() && row.Mark != Shared
			decided = decided || o.passed() || o.failed()
			if !o.passed() && !o.failed() && s.Kind != Hunt {
				open = append(open, join(": ", row.name()+" was inconclusive", join("; ", o.Reasons...)))
			}
		}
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

// mark calls a failure shared only if the baseline broke the guarantee of each of its causes,
// so that an old bug cannot hide a new one in the same test.
func (r *Row) mark() Mark {
	switch {
	case r.Control || r.Baseline == nil:
		return ""
	case r.Outcome.passed() && r.Baseline.failed():
		return Fixed
	case !r.Outcome.failed():
		return ""
	case !r.Baseline.failed() || slices.ContainsFunc(r.Outcome.Causes, func(c Cause) bool { return !r.Baseline.violated(c.Guarantee) }):
		return New
	default:
		return Shared
	}
}

func (r *Row) name() string {
	return cmp.Or(r.Name, join(" ", r.Release, r.Workload, join("+", r.Faults...), fmt.Sprint("seed ", r.Seed)))
}

func (o *Outcome) passed() bool { return o != nil && o.Verdict == checker.Pass }

func (o *Outcome) failed() bool { return o != nil && o.Verdict == checker.Fail }

func (o *Outcome) violated(name checker.Guarantee) bool {
	return slices.ContainsFunc(o.Guarantees, func(g checker.GuaranteeResult) bool { return g.Name == name && g.Status == checker.Violated })
}
