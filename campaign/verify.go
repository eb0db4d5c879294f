package campaign

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/zkcheck/zkcheck/checker"
	"github.com/zkcheck/zkcheck/internal/progress"
	"github.com/zkcheck/zkcheck/report"
)

// How many more chances a release gets to show a violation that only the other one showed.
const (
	scenarioReplays = 1
	randomReplays   = 3
)

// Verification describes the testing of a release, alone or against a baseline.
type Verification struct {
	BatchOptions
	Release string
	// Baseline may be empty.
	Baseline string
	Settings map[string]string
	// Seed zero is replaced by a random one.
	Seed int64
}

// side is one of the two releases.
type side string

const (
	candidate side = "candidate"
	baseline  side = "baseline"
)

type verifier struct {
	Verification
	rig     rig
	printer *progress.Printer
	dir     string
	ready   *readiness
	tests   []*test
	pace    pace

	mu       sync.Mutex
	warnings []string
}

// Verify runs the built-in scenarios, then each workload under seeded faults, and writes a
// summary on top of the runs. If ctx ends, the summary says what was not run. An error means
// bad input or a failed set-up. The printer may be nil.
func Verify(ctx context.Context, verification Verification, printer *progress.Printer) (*Batch, error) {
	return realRig.verify(ctx, verification, printer)
}

func (r rig) verify(ctx context.Context, verification Verification, printer *progress.Printer) (*Batch, error) {
	v := &verifier{Verification: verification, rig: r, printer: printer}
	v.Seed = cmp.Or(v.Seed, NewSeed())
	started := time.Now()
	if err := v.setUp(ctx); err != nil {
		return nil, err
	}
	v.pace.parallel, v.pace.began = cmp.Or(v.Parallel, v.ready.parallel(DefaultServers, BatchRate)), time.Now()
	printer.Say(fmt.Sprintf("%d tests, %d at a time; seed %d", len(v.tests), v.pace.parallel, v.Seed))
	if err := report.WriteSummary(v.dir, v.summary(started, "the verification has not finished")); err != nil {
		return nil, err
	}
	stopTracking := printer.Track(func() string { return v.pace.status(0) })
	v.runAll(ctx, v.firstRuns)
	v.runAll(ctx, v.replays)
	stopTracking()

	var incomplete []string
	if ctx.Err() != nil {
		incomplete = []string{"the verification was interrupted"}
	}
	summary := v.summary(started, incomplete...)
	return &Batch{v.dir, summary}, report.WriteSummary(v.dir, summary)
}

// setUp claims the folder, tries the releases and chooses the tests.
func (v *verifier) setUp(ctx context.Context) (err error) {
	base := Spec{Backend: v.Backend, Settings: v.Settings, Seed: v.Seed}
	releases := []string{v.Release}
	if v.Baseline != "" {
		releases = append(releases, v.Baseline)
	}
	for _, name := range releases {
		spec := base
		spec.Release = name
		if err := cmp.Or(v.check(), spec.Check()); err != nil {
			return err
		}
	}
	if v.tests, err = scenarioTests(base); err != nil {
		return err
	}
	if v.dir, err = claimFolder(v.Out, "verify", report.ResultFile); err != nil {
		return err
	}
	if v.ready, err = v.rig.try(ctx, base, releases, v.dir, v.printer); err != nil {
		// Server logs stay, since they hold the cause. Without any, the folder can be used again.
		os.Remove(filepath.Join(v.dir, report.ResultFile))
		os.Remove(v.dir)
		return err
	}
	if versions := v.ready.versions; v.Baseline != "" && canRoll(versions[0], versions[1]) {
		v.tests = append(v.tests, upgradeTest(base))
	} else if v.Baseline != "" {
		v.warn(fmt.Sprintf("No rolling upgrade or downgrade was tested: servers cannot move between %s and %s on their data as it is", versions[1], versions[0]))
	}
	v.tests = append(v.tests, workloadTests(base)...)
	return nil
}

// compares reports whether a test is run on both releases. A control is about the checker, so
// one release is enough.
func (v *verifier) compares(t *test) bool {
	return v.Baseline != "" && !t.Control && !t.mixesReleases()
}

// A job makes one run of a test, or a few in turn.
type job func(context.Context)

func (v *verifier) runAll(ctx context.Context, jobsOf func(*test) []job) {
	var jobs []job
	for _, t := range v.tests {
		jobs = append(jobs, jobsOf(t)...)
	}
	v.pace.expect(len(jobs))
	var group errgroup.Group
	group.SetLimit(v.pace.parallel)
	for _, do := range jobs {
		group.Go(func() error {
			if ctx.Err() == nil {
				do(ctx)
			}
			return nil
		})
	}
	_ = group.Wait() // jobs return no error
}

func (v *verifier) firstRuns(t *test) []job {
	jobs := []job{func(ctx context.Context) { t.Outcome = v.decide(ctx, t, candidate) }}
	if v.compares(t) {
		jobs = append(jobs, func(ctx context.Context) { t.Baseline = v.decide(ctx, t, baseline) })
	}
	return jobs
}

// decide runs a test, and once more if that was inconclusive.
func (v *verifier) decide(ctx context.Context, t *test, s side) *report.Outcome {
	first := v.runOnce(ctx, t, s)
	if !is(first, checker.Inconclusive) || ctx.Err() != nil {
		return first
	}
	v.warn(fmt.Sprintf("%s was run again, because %s was %s", v.label(t, s), cmp.Or(first.Dir, "its first run"), describeOutcome(first)))
	v.pace.expect(1)
	return cmp.Or(v.runOnce(ctx, t, s), first)
}

// replays makes sure that a test on which the releases differ is not marked by mere luck.
func (v *verifier) replays(t *test) []job {
	switch {
	case is(t.Outcome, checker.Fail) && is(t.Baseline, checker.Pass):
		return []job{func(ctx context.Context) { t.Baseline = cmp.Or(v.provoke(ctx, t, baseline), t.Baseline) }}
	case is(t.Outcome, checker.Pass) && is(t.Baseline, checker.Fail) && !t.Random:
		return []job{func(ctx context.Context) { t.Outcome = cmp.Or(v.provoke(ctx, t, candidate), t.Outcome) }}
	}
	return nil
}

// provoke repeats a test that a release passed, and returns the first failure, if any.
func (v *verifier) provoke(ctx context.Context, t *test, s side) *report.Outcome {
	replays := scenarioReplays
	if t.Random {
		replays = randomReplays
	}
	v.printer.Say(fmt.Sprintf("The releases differ: repeating %s", v.label(t, s)))
	for replay := range replays {
		if replay > 0 {
			v.pace.expect(1)
		}
		if outcome := v.runOnce(ctx, t, s); is(outcome, checker.Fail) {
			v.warn(fmt.Sprintf("%s passed at first, and failed when it was repeated", v.label(t, s)))
			return outcome
		}
	}
	return nil
}

// runOnce returns nil if ctx ended before the run could show anything.
func (v *verifier) runOnce(ctx context.Context, t *test, s side) *report.Outcome {
	if ctx.Err() != nil {
		return nil
	}
	spec, name, began := t.spec, t.folder(), time.Now()
	switch spec.Release, spec.Backend = v.Release, v.ready.backend; {
	case t.mixesReleases():
		spec.Release, spec.UpgradeTo = v.Baseline, v.Release
	case s == baseline:
		spec.Release, name = v.Baseline, name+"-"+string(baseline)
	}
	var run *Outcome
	var err error
	if spec.Out, err = newFolder(filepath.Join(v.dir, runsFolder), name); err == nil {
		run, err = v.rig.run(ctx, spec, nil)
	}
	var outcome *report.Outcome
	switch {
	case cutShort(ctx, run):
		return nil
	case err != nil:
		outcome = &report.Outcome{Verdict: checker.Inconclusive, Reasons: []string{err.Error()}}
	default:
		outcome = report.NewOutcome(filepath.Join(runsFolder, filepath.Base(spec.Out)), run.Result)
	}
	v.pace.count(time.Since(began), is(outcome, checker.Fail) && !t.Control)
	if t.Control && is(outcome, checker.Fail) {
		v.printer.Say(v.label(t, s) + ": fired, as it should")
	} else {
		v.printer.Say(v.label(t, s) + ": " + describeOutcome(outcome))
	}
	return outcome
}

func (v *verifier) label(t *test, s side) string {
	if !v.compares(t) {
		return t.Name
	}
	return t.Name + " on the " + string(s)
}

func (v *verifier) warn(text string) {
	v.printer.Say(text)
	v.mu.Lock()
	defer v.mu.Unlock()
	v.warnings = append(v.warnings, text)
}

func (v *verifier) summary(started time.Time, incomplete ...string) *report.Summary {
	s := &report.Summary{
		Kind: report.Verify, Incomplete: incomplete, Warnings: v.warnings, Command: v.command(), Started: started, Duration: time.Since(started),
		Facts: []report.Fact{{Label: "Seed", Value: strconv.FormatInt(v.Seed, 10)}},
	}
	for _, t := range v.tests {
		row := t.Row
		// With no baseline at all in its row, a violation would count as new.
		if v.compares(t) && row.Baseline == nil && is(row.Outcome, checker.Fail) {
			row.Baseline = &report.Outcome{Verdict: checker.Inconclusive, Reasons: []string{"it was not run"}}
		}
		s.Rows = append(s.Rows, row)
	}
	s.Conclude()
	return s
}

func (v *verifier) command() string {
	words := []string{"zkcheck", "verify", releaseName(v.Release)}
	if v.Baseline != "" {
		words = append(words, "--baseline", releaseName(v.Baseline))
	}
	words = append(words, v.flags()...)
	words = append(words, settingFlags(v.Settings)...)
	return shellLine(append(words, "--seed", strconv.FormatInt(v.Seed, 10)))
}
