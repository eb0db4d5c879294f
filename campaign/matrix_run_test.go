package campaign

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/zkcheck/zkcheck/checker"
)

const twelveRuns = "releases: [3.8.0, 3.9.3]\nworkloads: [register, set]\nfaults: kill\nseeds: 3\n"

func campaignOf(t *testing.T, text string) Campaign {
	t.Helper()
	dir := t.TempDir()
	c := Campaign{File: filepath.Join(dir, "campaign.yaml"), BatchOptions: BatchOptions{Out: filepath.Join(dir, "out"), Parallel: 1}}
	if err := os.WriteFile(c.File, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return c
}

func (s *scriptedRig) mustRun(ctx context.Context, t *testing.T, c Campaign, want checker.Verdict, wantRuns int) *Batch {
	t.Helper()
	batch, err := s.rig().campaign(ctx, c, nil)
	if err != nil {
		t.Fatal(err)
	}
	if batch.Summary.Verdict != want || len(s.specs) != wantRuns {
		t.Fatalf("%s after %d runs, want %s after %d; reasons: %q", batch.Summary.Verdict, len(s.specs), want, wantRuns, batch.Summary.Reasons)
	}
	return batch
}

func failsOnce(_ context.Context, spec Spec, _ int) (checker.Verdict, error) {
	if spec.Release == "3.8.0" && spec.Workload == "set" && spec.Seed == 2 {
		return checker.Fail, nil
	}
	return checker.Pass, nil
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("error %v, want %q", err, want)
	}
}

func TestCampaignKeepsOnlyTheResultOfAPass(t *testing.T) {
	c := campaignOf(t, twelveRuns)
	c.Parallel = 4
	batch := (&scriptedRig{verdict: failsOnce}).mustRun(t.Context(), t, c, checker.Fail, 12)
	for _, row := range batch.Summary.Rows {
		files, err := os.ReadDir(filepath.Join(batch.Dir, row.Outcome.Dir))
		if err != nil || (len(files) == 1) != (row.Outcome.Verdict == checker.Pass) {
			t.Errorf("a run that is a %s kept %v (%v)", row.Outcome.Verdict, files, err)
		}
	}
}

func TestCampaignKeepsAllOfAPassWithAWarning(t *testing.T) {
	c := campaignOf(t, "releases: 3.9.3\nworkloads: set\nfaults: kill")
	batch := (&scriptedRig{warnings: []string{"server 2 exited by itself"}}).mustRun(t.Context(), t, c, checker.Pass, 1)
	if !exists(filepath.Join(batch.Dir, batch.Summary.Rows[0].Outcome.Dir, HistoryFile)) {
		t.Error("the run's history is gone")
	}
}

func TestCampaignResumes(t *testing.T) {
	c := campaignOf(t, twelveRuns)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	first := &scriptedRig{verdict: func(_ context.Context, spec Spec, _ int) (checker.Verdict, error) {
		if spec.Seed == 2 {
			interrupt()
		}
		return checker.Pass, nil
	}}
	first.mustRun(ctx, t, c, checker.Inconclusive, 5)

	// What kill -9 would have left of the fifth run.
	cutOff := first.specs[4].Out
	if _, err := claimFolder(cutOff, "", HistoryFile); err != nil {
		t.Fatal(err)
	}
	second := &scriptedRig{}
	second.mustRun(t.Context(), t, c, checker.Pass, 8)
	if second.specs[0].Out != cutOff {
		t.Errorf("resumed with %s, want %s", second.specs[0].Out, cutOff)
	}
	if batch := (&scriptedRig{}).mustRun(t.Context(), t, c, checker.Pass, 0); batch.Summary.Guarantees[0].Checked != 12 {
		t.Errorf("the summary counts %d runs, want 12", batch.Summary.Guarantees[0].Checked)
	}
}

func TestAViolationSurvivesAnInterruption(t *testing.T) {
	c := campaignOf(t, twelveRuns)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	(&scriptedRig{verdict: func(context.Context, Spec, int) (checker.Verdict, error) {
		interrupt()
		return checker.Fail, nil
	}}).mustRun(ctx, t, c, checker.Fail, 1)
	(&scriptedRig{}).mustRun(t.Context(), t, c, checker.Fail, 11)
}

func TestCampaignKeepsToItsBudget(t *testing.T) {
	takes40s := func(ctx context.Context, _ Spec, _ int) (checker.Verdict, error) {
		select {
		case <-ctx.Done():
		case <-time.After(40 * time.Second):
		}
		return checker.Pass, nil
	}
	for _, want := range []struct {
		budget, took time.Duration
		runs         int
		verdict      checker.Verdict
	}{
		{150 * time.Second, 120 * time.Second, 6, checker.Pass},
		{5 * time.Second, 5 * time.Second, 2, checker.Inconclusive},
	} {
		synctest.Test(t, func(t *testing.T) {
			c := campaignOf(t, twelveRuns)
			c.Budget, c.Parallel = want.budget, 2
			if took := (&scriptedRig{verdict: takes40s}).mustRun(t.Context(), t, c, want.verdict, want.runs).Summary.Duration; took != want.took {
				t.Errorf("took %s of a budget of %s, want %s", took, want.budget, want.took)
			}
		})
	}
}

func TestRunsThatEndInAnErrorAreRedone(t *testing.T) {
	breaks := func(broken func(Spec) bool) *scriptedRig {
		return &scriptedRig{verdict: func(_ context.Context, spec Spec, _ int) (checker.Verdict, error) {
			if broken(spec) {
				return "", errors.New("disk full")
			}
			return checker.Pass, nil
		}}
	}
	c := campaignOf(t, twelveRuns)
	dead := breaks(func(Spec) bool { return true })
	_, err := dead.rig().campaign(t.Context(), c, nil)
	wantError(t, err, "5 runs in a row ended in an error, the last one with: disk full")
	if len(dead.specs) != maxBrokenRuns {
		t.Errorf("%d runs were tried on a dead machine", len(dead.specs))
	}
	breaks(func(spec Spec) bool { return spec.Workload == "set" }).mustRun(t.Context(), t, c, checker.Inconclusive, 12)
	(&scriptedRig{}).mustRun(t.Context(), t, c, checker.Pass, 6)
}

func TestControlsDoNotFailACampaign(t *testing.T) {
	c := campaignOf(t, "releases: 3.9.3\nworkloads: set\nfaults: [kill, wipe]\nseeds: 2")
	(&scriptedRig{verdict: func(_ context.Context, spec Spec, _ int) (checker.Verdict, error) {
		if slices.Contains(spec.Faults, "wipe") && spec.Seed == 1 {
			return checker.Fail, nil
		}
		return checker.Pass, nil
	}}).mustRun(t.Context(), t, c, checker.Pass, 4)
}

func TestCampaignRefusesAFolderThatIsNotItsOwn(t *testing.T) {
	c := campaignOf(t, twelveRuns)
	c.Shard = Shard{1, 12}
	refused := func(other Campaign, want string) {
		t.Helper()
		_, err := (&scriptedRig{}).rig().campaign(t.Context(), other, nil)
		wantError(t, err, want)
	}
	(&scriptedRig{verdict: func(context.Context, Spec, int) (checker.Verdict, error) {
		refused(c, "another zkcheck is at work")
		return checker.Pass, nil
	}}).mustRun(t.Context(), t, c, checker.Pass, 1)

	other := c
	other.Shard = Shard{2, 12}
	refused(other, "holds another shard")
	other.Shard = Shard{}
	refused(other, "one is split into 1 shard, and the other into 12")
	other.File = campaignOf(t, twelveRuns+"clients: 3").File
	refused(other, "holds another campaign (they differ in clients)")
	other.Out = filepath.Dir(c.File)
	refused(other, "is not empty")
	other.Shard = Shard{1, 13}
	refused(other, "12 runs cannot be split into 13 shards")
	(&scriptedRig{}).mustRun(t.Context(), t, c, checker.Pass, 0)
}
