package report

import (
	"io"
	"path/filepath"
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
	Control bool `json:"control,omitempty"`
	// Random says that the faults land by chance, so that a pass proves no fix.
	Random   bool     `json:"random,omitempty"`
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
	// Unclear is a real violation of which it cannot be told whether it is new.
	Unclear Mark = "unclear"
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
	result := file{ResultFile, func(w io.Writer) error { return encodeJSON(w, storedSummary{summaryFormat, s}) }}
	return writeFiles(dir, append(s.document(dir).files(), result)...)
}

// ReadSummary reads a result.json that WriteSummary wrote.
func ReadSummary(path string) (*Summary, error) { return readStored[Summary](path, summaryFormat) }

// SummaryTerminal writes a summary's table and findings.
func SummaryTerminal(w io.Writer, s *Summary, color bool) error {
	return s.document("").terminal(w, color)
}
