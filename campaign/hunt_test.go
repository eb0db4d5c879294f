package campaign

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/zkcheck/zkcheck/checker"
	"github.com/zkcheck/zkcheck/ensemble/ensembletest"
	"github.com/zkcheck/zkcheck/internal/backends"
	"github.com/zkcheck/zkcheck/nemesis"
	"github.com/zkcheck/zkcheck/report"
)

// What a hunt finds in a given time is a matter for docs/performance.md.
func TestHuntExploresRecoveriesAndLeavesReplayableRuns(t *testing.T) {
	ensembletest.Need(t, backends.Local, ensembletest.Release)
	batch, err := Hunt(t.Context(), HuntSpec{
		BatchOptions: BatchOptions{Backend: backends.Local, Parallel: 1, Out: t.TempDir()},
		Release:      ensembletest.Release, Budget: 20 * time.Second, Seed: 1, NoShrink: true,
	}, nil)
	if err != nil {
		t.Fatal(err)
	}
	summary, dir := batch.Summary, batch.Dir
	if len(summary.Coverage) == 0 || len(summary.Rows) == 0 {
		t.Fatalf("coverage %v in %d tries", summary.Coverage, len(summary.Rows))
	}
	for _, row := range summary.Rows {
		_, err := nemesis.Load(filepath.Join(dir, row.Outcome.Dir, ScenarioFile))
		if kept := err == nil; !kept && row.Outcome.Verdict != checker.Pass || !exists(filepath.Join(dir, row.Outcome.Dir, report.ResultFile)) {
			t.Errorf("%s is %s, and its scenario: %v", row.Name, row.Outcome.Verdict, err)
		}
	}
}

func TestShrinkDropsWhatDoesNotMatter(t *testing.T) {
	// Wiping every server loses a write whatever the timing.
	padded := mustParse(t, `
steps:
- {create: /a, server: 1}
- {sleep: 10ms}
- {fault: wipe, servers: all}
- {audit: all}`)
	outcome := mustRun(t.Context(), t, Spec{Script: padded})
	shrunk, err := Shrink(t.Context(), ShrinkSpec{Dir: outcome.Dir, Parallel: 2}, nil)
	if err != nil {
		t.Fatal(err)
	}
	if shrunk.FromSteps != 4 || shrunk.Steps != 3 || shrunk.Reproduced < goodRate {
		t.Errorf("got %+v", shrunk)
	}
	if _, err := nemesis.Load(shrunk.File); err != nil {
		t.Error(err)
	}
}

func TestShrinkStartsOnlyPublishedReleasesOnItsOwn(t *testing.T) {
	for name, want := range map[string]bool{"3.9.5": true, "debian:sid": true, ".": false, "image:any": false, "http://127.0.0.1/zk-bin.tar.gz": false} {
		if published(name) != want {
			t.Errorf("published(%q) = %t", name, !want)
		}
	}
}
