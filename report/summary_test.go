package report

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/zkcheck/zkcheck/checker"
)

// outcome is that of a run that broke the given guarantees, or passed.
func outcome(dir, build string, broken ...checker.Guarantee) *Outcome {
	r := &checker.Result{Verdict: checker.Pass, Guarantees: []checker.GuaranteeResult{{Name: checker.MonotonicReads, Promised: true, Status: checker.Held, Checked: 10}}}
	for _, name := range broken {
		r.Verdict = checker.Fail
		r.Guarantees = append(r.Guarantees, checker.GuaranteeResult{Name: name, Promised: true, Status: checker.Violated, Checked: 5, Violations: 1})
		r.Findings = append(r.Findings, checker.Finding{Guarantee: name, Kind: "symptom", Title: "Something broke", Story: "This is how."})
	}
	o := NewOutcome(dir, r)
	o.Build = build
	return o
}

func sampleSummaries() []*Summary {
	const lost, split = checker.Durability, checker.Convergence
	stuck := &Outcome{Verdict: checker.Inconclusive, Reasons: []string{"no quorum"}}
	cellOf := func(release string, seed int64, o *Outcome) Row {
		return Row{Release: release, Workload: "set", Faults: []string{"kill", "pause"}, Seed: seed, Outcome: o}
	}
	return []*Summary{
		{Kind: Verify, Duration: 200 * time.Second, Command: "zkcheck verify 3.9.3 --baseline 3.8.0", Rows: []Row{
			{Name: "hole", Issue: "ZOOKEEPER-4925", Outcome: outcome("kept #1", "3.9.3", lost), Baseline: outcome("gone", "3.8.0")},
			{Name: "sync", Outcome: outcome("passed", "3.9.3"), Baseline: outcome("gone", "3.8.0", lost)},
			{Name: "snapshot", Outcome: outcome("gone", "3.9.3", split), Baseline: outcome("gone", "3.8.0", split)},
			{Name: "wipe", Control: true, Outcome: outcome("gone", "3.9.3", lost)},
			{Name: "upgrade", Outcome: outcome("gone", "3.8.0")},
		}},
		{Kind: Campaign, Shards: &Shards{Total: 3, Present: []int{1, 3}, Missing: []int{2}}, Rows: []Row{
			cellOf("3.8.0", 1, outcome("kept #1", "3.8.0", lost)), cellOf("3.8.0", 2, outcome("gone", "3.8.0", lost)), cellOf("3.8.0", 3, stuck),
			cellOf("3.9.6", 1, outcome("passed", "3.9.6")), cellOf("3.9.6", 2, nil),
		}},
		{Kind: Hunt, Facts: []Fact{{"Seed", "4"}}, Coverage: []Coverage{{"DIFF, cut at NEWLEADER", 3}}, Rows: []Row{
			{Name: "try 1", Outcome: stuck},
			{Name: "try 2", About: "3 episodes", Outcome: outcome("kept #1", "3.8.0", lost), Shrunk: &Shrunk{Scenario: "steps:\n  - audit\n", Steps: 9, FromSteps: 31, Reproduced: 9, Replays: 10}},
		}},
	}
}

// summaryFolder has one run with a report and one with only its result.
func summaryFolder(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	must(t, os.Rename(newSample(t, "").write(t), filepath.Join(dir, "kept #1")))
	must(t, os.Mkdir(filepath.Join(dir, "passed"), 0o755))
	must(t, os.WriteFile(filepath.Join(dir, "passed", ResultFile), nil, 0o644))
	return dir
}

func wantRebuilt(t *testing.T, dir string) {
	t.Helper()
	page := readFile(t, dir, PageFile)
	must(t, os.Remove(filepath.Join(dir, PageFile)))
	must(t, RebuildSummary(dir))
	if readFile(t, dir, PageFile) != page {
		t.Error("the rebuilt page differs")
	}
}

func TestSummaries(t *testing.T) {
	for _, s := range sampleSummaries() {
		t.Run(string(s.Kind), func(t *testing.T) {
			dir := summaryFolder(t)
			s.Conclude()
			must(t, WriteSummary(dir, s))
			var text strings.Builder
			must(t, SummaryTerminal(&text, s, false))
			golden(t, string(s.Kind)+".txt", text.String())
			golden(t, string(s.Kind)+".md", readFile(t, dir, MarkdownFile))
			read, err := ReadSummary(filepath.Join(dir, ResultFile))
			must(t, err)
			if diff := cmp.Diff(s, read); diff != "" {
				t.Errorf("(-written +read):\n%s", diff)
			}
			wantRebuilt(t, dir)
		})
	}
}

func TestConclude(t *testing.T) {
	pass, lost, both := outcome("", ""), outcome("", "", checker.Durability), outcome("", "", checker.Durability, checker.Watches)
	stuck := &Outcome{Verdict: checker.Inconclusive}
	for name, c := range map[string]struct {
		summary Summary
		verdict checker.Verdict
		mark    Mark
	}{
		"a violation alone":         {Summary{Kind: Verify, Rows: []Row{{Outcome: lost}}}, checker.Fail, ""},
		"new":                       {Summary{Kind: Verify, Rows: []Row{{Outcome: lost, Baseline: pass}}}, checker.Fail, New},
		"shared":                    {Summary{Kind: Verify, Rows: []Row{{Outcome: lost, Baseline: both}}}, checker.Pass, Shared},
		"new beside a shared one":   {Summary{Kind: Verify, Rows: []Row{{Outcome: both, Baseline: lost}}}, checker.Fail, New},
		"undecided baseline":        {Summary{Kind: Verify, Rows: []Row{{Outcome: lost, Baseline: stuck}}}, checker.Inconclusive, Unclear},
		"a lucky pass is no fix":    {Summary{Kind: Verify, Rows: []Row{{Random: true, Outcome: pass, Baseline: lost}}}, checker.Pass, ""},
		"an old symptom by chance":  {Summary{Kind: Verify, Rows: []Row{{Random: true, Outcome: lost}, {Outcome: lost, Baseline: lost}}}, checker.Inconclusive, Unclear},
		"a new symptom by chance":   {Summary{Kind: Verify, Rows: []Row{{Random: true, Outcome: both}, {Outcome: lost, Baseline: lost}}}, checker.Fail, New},
		"a harmless random control": {Summary{Kind: Campaign, Rows: []Row{{Control: true, Outcome: pass}}}, checker.Pass, ""},
		"fixed":                     {Summary{Kind: Verify, Rows: []Row{{Outcome: pass, Baseline: lost}}}, checker.Pass, Fixed},
		"undecided is not fixed":    {Summary{Kind: Verify, Rows: []Row{{Outcome: stuck, Baseline: lost}}}, checker.Inconclusive, ""},
		"control fired":             {Summary{Kind: Verify, Rows: []Row{{Outcome: pass}, {Control: true, Outcome: lost}}}, checker.Pass, ""},
		"control silent":            {Summary{Kind: Verify, Rows: []Row{{Outcome: pass}, {Control: true, Outcome: pass}}}, checker.Inconclusive, ""},
		"test not run":              {Summary{Kind: Verify, Rows: []Row{{Outcome: pass}, {}}}, checker.Inconclusive, ""},
		"budget ran out":            {Summary{Kind: Campaign, Rows: []Row{{Outcome: pass}, {}}}, checker.Pass, ""},
		"nothing ran":               {Summary{Kind: Campaign, Rows: []Row{{}}}, checker.Inconclusive, ""},
		"missing shard":             {Summary{Kind: Campaign, Rows: []Row{{Outcome: pass}}, Shards: &Shards{Total: 2, Missing: []int{2}}}, checker.Inconclusive, ""},
		"interrupted":               {Summary{Kind: Campaign, Rows: []Row{{Outcome: pass}}, Incomplete: []string{"interrupted"}}, checker.Inconclusive, ""},
		"a try that led nowhere":    {Summary{Kind: Hunt, Rows: []Row{{Outcome: pass}, {Outcome: stuck}}}, checker.Pass, ""},
		"all tries leading nowhere": {Summary{Kind: Hunt, Rows: []Row{{Outcome: stuck}}}, checker.Inconclusive, ""},
	} {
		c.summary.Conclude()
		if c.summary.Verdict != c.verdict || c.summary.Rows[0].Mark != c.mark {
			t.Errorf("%s: got %s and mark %q, want %s and %q", name, c.summary.Verdict, c.summary.Rows[0].Mark, c.verdict, c.mark)
		}
	}
}

func TestLinksStayInsideTheFolder(t *testing.T) {
	dir := summaryFolder(t)
	must(t, os.Rename(filepath.Join(dir, "passed"), filepath.Join(dir, "javascript:x")))
	for run, want := range map[string]string{"kept #1": "kept%20%231/report.html", "javascript:x": "./javascript:x/result.json", "gone": "", "../" + filepath.Base(dir) + "/kept #1": ""} {
		if got := runLink(dir, run); got != want {
			t.Errorf("runLink(%q) = %q, want %q", run, got, want)
		}
	}
}

func sampleComparison() *ReadComparison {
	fast, slow := Percentiles{ms / 4, 2 * ms, 9 * ms}, Percentiles{3 * ms, 2 * time.Second, 2 * time.Second}
	return &ReadComparison{Verdict: checker.Pass, Partition: 2 * time.Second, Strategies: []ReadStrategy{
		{Name: "plain", About: "Reads from the session's server.", Reads: 9000, StaleReads: 1200, WorstStaleness: Staleness{1990 * ms, 480},
			ReadLatency: fast, WriteLatency: fast, ReadAvailability: 1, WriteAvailability: 0.67, Visibility: slow},
		{Name: "barrier", About: "Writes, then reads.", Reads: 3000, ReadLatency: slow, WriteLatency: fast, ReadAvailability: 0.67, WriteAvailability: 0.67, Visibility: slow},
	}}
}

func TestComparison(t *testing.T) {
	dir := t.TempDir()
	must(t, WriteComparison(dir, sampleComparison()))
	var text strings.Builder
	must(t, ComparisonTerminal(&text, sampleComparison(), false))
	golden(t, "comparison.txt", text.String())
	wantText(t, readFile(t, dir, PageFile), "width: 67%", "width: 100%", "width: 0%")
	wantRebuilt(t, dir)
}
