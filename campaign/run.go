package campaign

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"github.com/zkcheck/zkcheck/checker"
	"github.com/zkcheck/zkcheck/history"
	"github.com/zkcheck/zkcheck/internal/progress"
	"github.com/zkcheck/zkcheck/nemesis"
	"github.com/zkcheck/zkcheck/report"
)

const (
	// After Ctrl-C the last audit gets this long. If it is cut short it proves nothing either way.
	interruptedAudit = 5 * time.Second
	windDownTimeout  = 60 * time.Second
)

// Outcome is a finished run.
type Outcome struct {
	Dir    string
	Result *checker.Result
	// Interrupted says that the context ended before the run did.
	Interrupted bool
}

// Run starts an ensemble, plays a scenario or a seeded schedule on it, stops it, checks the
// history and writes the reports. If ctx ends once the servers are up, it heals, stops and
// checks what was recorded. An error means bad input or a failed set-up, never a violation.
// The printer may be nil.
func Run(ctx context.Context, spec Spec, printer *progress.Printer) (*Outcome, error) {
	p, err := spec.plan()
	if err != nil {
		return nil, err
	}
	t, err := p.begin(ctx, printer)
	if err != nil {
		return nil, err
	}
	began := time.Now()
	if t.schedule != nil {
		if err := t.startWorkload(ctx); err != nil {
			t.windDown(ctx)
			return nil, errors.Join(err, t.tearDown())
		}
	}
	stopTracking := printer.Track(func() string {
		operations, elapsed := t.Recorder.Operations(), time.Since(began)
		return fmt.Sprintf("%d operations in %.0f s, %.0f a second", operations, elapsed.Seconds(), float64(operations)/elapsed.Seconds())
	})
	t.afterPlay(ctx, t.play(ctx))
	stopTracking()
	return t.conclude(ctx)
}

func (t *trial) play(ctx context.Context) error {
	if t.schedule == nil {
		return t.runner.Run(ctx, t.scenario.Steps...)
	}
	var err error
	for end := time.Now().Add(t.Duration); err == nil; {
		round := t.schedule.Next(time.Until(end))
		if round == nil {
			break
		}
		// Saved as it grows, so that a run that is killed still says what it was doing.
		if err = t.saveScenario(round); err == nil {
			err = t.runner.Run(ctx, round...)
		}
	}
	return err
}

// afterPlay records why the steps stopped early, if they did, and still audits: what went
// wrong may be the very thing to find.
func (t *trial) afterPlay(ctx context.Context, stopped error) {
	if stopped == nil {
		return
	}
	interrupted := ctx.Err() != nil
	if interrupted {
		t.Note(history.Warned, "Interrupted: the verdict covers only what was recorded until then")
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), interruptedAudit)
		defer cancel()
	}
	// A schedule has no last step to miss, once each of its faults has struck.
	if !interrupted || t.schedule == nil || !t.schedule.Covered(t.runner.Performed()) {
		t.Note(history.Unreached, stopped.Error())
	}
	// An audit that could not finish shows in the history.
	if t.improvised() {
		_ = t.runner.Salvage(ctx)
	} else if t.audits() {
		_ = t.runner.Audit(ctx)
	}
}

// conclude ends the trial and judges it.
func (t *trial) conclude(ctx context.Context) (*Outcome, error) {
	outcome := &Outcome{Dir: t.dir, Interrupted: ctx.Err() != nil}
	ctx = context.WithoutCancel(ctx)
	t.windDown(ctx)
	var unperformed []nemesis.Step
	if performed := len(t.runner.Performed()); performed < len(t.scenario.Steps) {
		unperformed = t.scenario.Steps[performed:]
	}
	err := t.saveScenario(unperformed)
	if err != nil {
		t.Note(history.Warned, "The scenario could not be saved: "+err.Error())
	}
	if err := t.tearDown(); err != nil {
		return nil, fmt.Errorf("%w\nWhat was recorded is in %s: zkcheck report judges it", err, t.dir)
	}
	t.Say("Checking the history")
	outcome.Result, err = judge(ctx, t.dir)
	return outcome, err
}

func (t *trial) windDown(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), windDownTimeout)
	defer cancel()
	if err := t.runner.Finish(ctx); err != nil {
		t.Note(history.Unreached, err.Error())
	}
	if len(t.Connect) > 0 {
		if err := t.Pool.RemoveRoot(ctx); err != nil {
			t.Note(history.Warned, "The run's own nodes could not be removed from your servers: "+err.Error())
		}
	}
}

// saveScenario writes the steps performed, followed by those to come.
func (t *trial) saveScenario(toCome []nemesis.Step) error {
	scenario := *t.scenario
	scenario.Steps = append(t.runner.Performed(), toCome...)
	text, err := scenario.Format()
	if err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(t.dir, ScenarioFile), text, 0o644)
}

// judge checks a run folder's history, as zkcheck check does, and writes its reports.
func judge(ctx context.Context, dir string) (*checker.Result, error) {
	h, result, err := checkFolder(ctx, dir)
	if err != nil {
		return nil, err
	}
	return result, report.WriteRun(dir, h, result)
}

func checkFolder(ctx context.Context, dir string) (*history.History, *checker.Result, error) {
	h, err := history.LoadFile(filepath.Join(dir, HistoryFile), history.LoadOptions{})
	if err != nil {
		return nil, nil, err
	}
	return h, checker.Check(ctx, h, checker.Options{}), nil
}

// Rebuild writes a folder's reports again from its stored files. The folder is a run's, or
// the top one of a command that makes many runs.
func Rebuild(ctx context.Context, dir string) error {
	if _, err := os.Stat(filepath.Join(dir, HistoryFile)); err == nil {
		_, err := judge(ctx, dir)
		return err
	}
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return fmt.Errorf("%s is a file: give the folder that holds it", dir)
	}
	err := report.RebuildSummary(dir)
	if errors.Is(err, report.ErrOtherFormat) || errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("%s holds neither a %s nor a summary of runs (a passing run of a campaign or hunt keeps only its result)", cmp.Or(dir, "."), HistoryFile)
	}
	return err
}
