package campaign

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/zkcheck/zkcheck/checker"
	"github.com/zkcheck/zkcheck/ensemble/release"
	"github.com/zkcheck/zkcheck/internal/progress"
	"github.com/zkcheck/zkcheck/nemesis"
	"github.com/zkcheck/zkcheck/report"
)

// DefaultShrinkBudget is how long shrinking may try unless told otherwise.
const DefaultShrinkBudget = 10 * time.Minute

const (
	// The result is replayed finalReplays times, and is good if goodRate of them reproduce.
	finalReplays, goodRate = 10, 8
	// ShrunkFile is the shrunk scenario, in the run folder.
	ShrunkFile = "shrunk.yaml"
)

// ErrNotReproduced says that a run's scenario did not show its violation again.
var ErrNotReproduced = errors.New("replaying the scenario did not show the violation again")

// ShrinkSpec describes the shrinking of a failing run.
type ShrinkSpec struct {
	Dir string
	// Release, UpgradeTo and Backend replace those that the run recorded.
	Release, UpgradeTo, Backend string
	// Budget bounds the cutting. The final replays come on top.
	Budget   time.Duration
	Parallel int
}

// shrinker replays variants of one scenario, looking for one kind of finding.
type shrinker struct {
	spec     Spec
	kind     string
	scratch  string
	parallel int
	printer  *progress.Printer
	replays  atomic.Int64
	// patience is how long a replay may take, in nanoseconds. A variant that lacks a vital
	// step tends to hang in a wait.
	patience atomic.Int64
}

// Shrink cuts a failing run's scenario down to the steps that matter, writes it into the run
// folder, and measures how often it reproduces the run's first finding.
func Shrink(ctx context.Context, spec ShrinkSpec, printer *progress.Printer) (*report.Shrunk, error) {
	if err := checkSearch(spec.Budget, BatchOptions{Backend: spec.Backend, Parallel: spec.Parallel}); err != nil {
		return nil, err
	}
	s, err := newShrinker(ctx, spec, printer)
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(s.scratch)
	original := s.spec.Script.Steps
	defer printer.Track(func() string { return fmt.Sprintf("%d replays", s.replays.Load()) })()

	cutting, stop := context.WithTimeout(ctx, cmp.Or(spec.Budget, DefaultShrinkBudget))
	defer stop()
	stages, err := s.cut(cutting, original)
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	steps, reproduced, err := s.settle(ctx, stages)
	if err != nil {
		return nil, err
	}
	if reproduced == 0 {
		return nil, ErrNotReproduced
	}
	return s.save(spec.Dir, steps, &report.Shrunk{Steps: len(steps), FromSteps: len(original), Reproduced: reproduced, Replays: finalReplays})
}

func newShrinker(ctx context.Context, spec ShrinkSpec, printer *progress.Printer) (*shrinker, error) {
	_, result, err := checkFolder(ctx, spec.Dir)
	if err != nil {
		return nil, fmt.Errorf("shrink needs the whole folder of a failing run: %w", err)
	}
	if result.Verdict != checker.Fail || result.Run == nil || result.Run.Release == "" {
		return nil, fmt.Errorf("%s is not a failing run of an ensemble that zkcheck started, so there is nothing to shrink", spec.Dir)
	}
	if spec.Release == "" && !published(result.Run.Release) {
		return nil, fmt.Errorf("the run tested %q, and zkcheck starts no program on the word of a folder: if you trust it, give it as --zookeeper", result.Run.Release)
	}
	scenario, err := nemesis.Load(filepath.Join(spec.Dir, ScenarioFile))
	if err != nil {
		return nil, err
	}
	s := &shrinker{
		spec: Spec{
			Release: cmp.Or(spec.Release, result.Run.Release), Backend: cmp.Or(spec.Backend, result.Run.Backend),
			UpgradeTo: spec.UpgradeTo, Script: scenario,
		},
		kind: result.Findings[0].Kind, parallel: cmp.Or(spec.Parallel, idleEnsembles()), printer: printer,
	}
	s.allow(result.Stats.Duration)
	p, err := s.spec.plan()
	if err == nil {
		err = fetch(ctx, p, printer)
	}
	if err == nil {
		s.scratch, err = os.MkdirTemp(spec.Dir, "replays-")
	}
	printer.Say(fmt.Sprintf("Looking for the fewest of %d steps that show: %s", len(scenario.Steps), result.Findings[0].Title))
	return s, err
}

// published reports whether a release comes from Apache or from this machine's apt source.
func published(name string) bool {
	spec, err := release.Parse(name)
	_, isVersion := spec.Version()
	return err == nil && (isVersion || strings.HasPrefix(name, "debian:"))
}

// allow sets the patience from the length of a run that showed the finding.
func (s *shrinker) allow(length time.Duration) { s.patience.Store(int64(3*length + 10*time.Second)) }

// variant is the run of some steps, and whether they make a scenario.
func (s *shrinker) variant(steps []nemesis.Step) (spec Spec, valid bool) {
	spec, scenario := s.spec, *s.spec.Script
	scenario.Steps, spec.Script = steps, &scenario
	if !scenario.NeedsOtherRelease() {
		spec.UpgradeTo = ""
	}
	return spec, len(steps) > 0 && scenario.Audits() == s.spec.Script.Audits() && spec.Check() == nil
}

// reproduces replays steps once. It counts only if every step was reached.
func (s *shrinker) reproduces(ctx context.Context, steps []nemesis.Step) (bool, error) {
	spec, valid := s.variant(steps)
	if !valid || ctx.Err() != nil {
		return false, nil
	}
	spec.Out = filepath.Join(s.scratch, fmt.Sprint(s.replays.Add(1)))
	defer os.RemoveAll(spec.Out)
	p, err := spec.plan()
	if err != nil {
		return false, err
	}
	t, err := p.begin(ctx, nil)
	if err != nil {
		if ctx.Err() != nil {
			err = nil
		}
		return false, err
	}
	playing, stop := context.WithTimeout(ctx, time.Duration(s.patience.Load()))
	defer stop()
	reached := t.play(playing) == nil && t.runner.Finish(playing) == nil
	if err := t.tearDown(); err != nil || !reached {
		return false, err
	}
	_, result, err := checkFolder(ctx, t.dir)
	if err != nil || !slices.ContainsFunc(result.Findings, func(f checker.Finding) bool { return !f.Allowed && f.Kind == s.kind }) {
		return false, err
	}
	s.allow(result.Stats.Duration)
	return true, nil
}

// replayAll replays each variant once, several at a time.
func (s *shrinker) replayAll(ctx context.Context, variants [][]nemesis.Step) ([]bool, error) {
	reproduced := make([]bool, len(variants))
	var group errgroup.Group
	group.SetLimit(s.parallel)
	for i, steps := range variants {
		group.Go(func() (err error) {
			reproduced[i], err = s.reproduces(ctx, steps)
			return err
		})
	}
	return reproduced, group.Wait()
}

// cut returns ever shorter scenarios that reproduced the finding, the original first.
func (s *shrinker) cut(ctx context.Context, original []nemesis.Step) (stages [][]nemesis.Step, err error) {
	m := minimizer{width: s.parallel, stages: [][]nemesis.Step{original}}
	m.test = func(variants [][]nemesis.Step) []bool {
		reproduced, replayErr := s.replayAll(ctx, variants)
		err = cmp.Or(err, replayErr)
		return reproduced
	}
	m.stopped = func() bool { return err != nil || ctx.Err() != nil }
	m.shrunk = func(steps []nemesis.Step) { s.printer.Say(fmt.Sprintf("Down to %d steps", len(steps))) }
	if !m.run() && err == nil {
		err = ErrNotReproduced
	}
	return m.stages, err
}

// settle measures the shortest stage and, if luck let a cut through that made it unreliable,
// goes back by growing strides. It returns the first good stage, or else the most reliable.
func (s *shrinker) settle(ctx context.Context, stages [][]nemesis.Step) (best []nemesis.Step, bestRate int, err error) {
	const longestStride = 8
	for stride, at := 1, len(stages); at > 0 && stride <= longestStride && bestRate < goodRate; stride *= 2 {
		at = max(at-stride, 0)
		steps := stages[at]
		results, err := s.replayAll(ctx, slices.Repeat([][]nemesis.Step{steps}, finalReplays))
		if err := cmp.Or(context.Cause(ctx), err); err != nil {
			return nil, 0, err
		}
		rate := len(slices.DeleteFunc(results, func(reproduced bool) bool { return !reproduced }))
		s.printer.Say(fmt.Sprintf("%d steps reproduce it in %d of %d replays", len(steps), rate, finalReplays))
		if rate > bestRate {
			best, bestRate = steps, rate
		}
	}
	return best, bestRate, nil
}

// save writes the shrunk scenario beside the run's own, under a name that is still free.
func (s *shrinker) save(dir string, steps []nemesis.Step, shrunk *report.Shrunk) (*report.Shrunk, error) {
	spec, _ := s.variant(steps)
	text, err := spec.Script.Format()
	if err != nil {
		return nil, err
	}
	shrunk.Scenario = fmt.Sprintf("# Reproduced %s in %d of %d replays.\n%s", s.kind, shrunk.Reproduced, shrunk.Replays, text)
	shrunk.File = filepath.Join(dir, ShrunkFile)
	for n := 2; exists(shrunk.File); n++ {
		shrunk.File = filepath.Join(dir, fmt.Sprintf("shrunk-%d.yaml", n))
	}
	p, err := spec.plan()
	if err != nil {
		return nil, err
	}
	shrunk.Command = p.command(p.Backend, shrunk.File)
	return shrunk, os.WriteFile(shrunk.File, []byte(shrunk.Scenario), 0o644)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
