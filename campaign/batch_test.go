package campaign

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/zkcheck/zkcheck/checker"
	"github.com/zkcheck/zkcheck/history"
	"github.com/zkcheck/zkcheck/internal/backends"
	"github.com/zkcheck/zkcheck/internal/progress"
	"github.com/zkcheck/zkcheck/report"
)

// scriptedRig stands in for servers where only the choice and bookkeeping of runs is tested.
// Each release is named by its version.
type scriptedRig struct {
	// verdict is told how many runs like this one came before it. If nil, all pass.
	verdict  func(ctx context.Context, spec Spec, before int) (checker.Verdict, error)
	warnings []string

	mu    sync.Mutex
	specs []Spec
}

func (s *scriptedRig) rig() rig {
	return rig{run: s.run, try: func(_ context.Context, _ Spec, releases []string, _ string, _ *progress.Printer) (*readiness, error) {
		return &readiness{backends.Local, releases}, nil
	}}
}

func (s *scriptedRig) run(ctx context.Context, spec Spec, _ *progress.Printer) (*Outcome, error) {
	if err := spec.Check(); err != nil {
		return nil, err
	}
	if spec.Backend != backends.Local {
		return nil, errors.New("the run is not on the backend that the releases were tried on")
	}
	dir, err := claimFolder(spec.Out, "", HistoryFile)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	before := 0
	for _, earlier := range s.specs {
		if earlier.Release == spec.Release && earlier.Scenario == spec.Scenario && earlier.Workload == spec.Workload && earlier.Seed == spec.Seed {
			before++
		}
	}
	s.specs = append(s.specs, spec)
	s.mu.Unlock()

	result := &checker.Result{Verdict: checker.Pass, Warnings: s.warnings, Run: &history.Run{Build: spec.Release}}
	if s.verdict != nil {
		if result.Verdict, err = s.verdict(ctx, spec, before); err != nil {
			return nil, err
		}
	}
	result.Guarantees = []checker.GuaranteeResult{{Name: checker.Durability, Promised: true, Status: checker.Held, Checked: 1}}
	if result.Verdict == checker.Fail {
		result.Guarantees[0].Status = checker.Violated
		result.Findings = []checker.Finding{{Guarantee: checker.Durability, Kind: "lost-write"}}
	}
	file, err := os.Create(filepath.Join(dir, report.ResultFile))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if err := os.WriteFile(filepath.Join(dir, report.PageFile), nil, 0o644); err != nil {
		return nil, err
	}
	return &Outcome{Dir: dir, Result: result, Interrupted: ctx.Err() != nil}, report.JSON(file, result)
}

func TestEnsemblesFor(t *testing.T) {
	const gib = 1 << 30
	for _, c := range []struct {
		name           string
		cores          int
		memory         uint64
		servers        int
		rate           float64
		wantInParallel int
	}{
		{"a core each", 8, 64 * gib, 3, BatchRate, 8},
		{"two cores each at full speed", 8, 64 * gib, 3, 0, 4},
		{"large ensembles", 8, 64 * gib, 7, BatchRate, 4},
		{"little memory", 64, 4 * gib, 3, BatchRate, 2},
		{"never none", 1, gib / 2, 5, 0, 1},
	} {
		if got := ensemblesFor(c.cores, c.memory, c.servers, c.rate); got != c.wantInParallel {
			t.Errorf("%s: %d ensembles, want %d", c.name, got, c.wantInParallel)
		}
	}
}

func TestPaceTellsTheTimeLeft(t *testing.T) {
	p := pace{parallel: 2, began: time.Now().Add(-time.Hour), total: 14}
	p.count(8*time.Second, true)
	p.count(12*time.Second, false)
	for budget, want := range map[time.Duration]string{
		0:             "2 of 14 runs done, 1 with a violation; about 1m0s left",
		5 * time.Hour: "2 of 14 runs done, 1 with a violation; about 1m0s left",
		time.Minute:   "2 of 14 runs done, 1 with a violation; 0s of the budget left",
	} {
		if got := p.status(budget); got != want {
			t.Errorf("with a budget of %s: %q, want %q", budget, got, want)
		}
	}
}
