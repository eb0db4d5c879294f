package campaign

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/zkcheck/zkcheck/checker"
	"github.com/zkcheck/zkcheck/internal/progress"
	"github.com/zkcheck/zkcheck/nemesis"
	"github.com/zkcheck/zkcheck/nemesis/explore"
	"github.com/zkcheck/zkcheck/report"
)

// DefaultHuntBudget is how long a hunt searches unless told otherwise.
const DefaultHuntBudget = 10 * time.Minute

// chainsPerTry bounds an ensemble's life: its whole history is checked after every chain.
const chainsPerTry = 25

// HuntSpec describes a hunt.
type HuntSpec struct {
	BatchOptions
	Release  string
	Settings map[string]string
	// Servers zero tries ensembles of three and of five.
	Servers int
	// Budget bounds the search. Shrinking comes on top.
	Budget    time.Duration
	Seed      int64
	KeepGoing bool
	NoShrink  bool
}

type hunt struct {
	HuntSpec
	printer  *progress.Printer
	coverage *explore.Coverage
	began    time.Time

	mu          sync.Mutex
	started     int
	rows        []report.Row
	warnings    []string
	brokenInRow int
	violating   int
	firstFound  time.Duration
}

func checkSearch(budget time.Duration, options BatchOptions) error {
	if budget < 0 {
		return errors.New("the budget must be above zero")
	}
	return options.check()
}

// Hunt searches for a violation of a promised guarantee, and shrinks one finding of each kind.
func Hunt(ctx context.Context, spec HuntSpec, printer *progress.Printer) (*Batch, error) {
	spec.Seed, spec.Budget = cmp.Or(spec.Seed, NewSeed()), cmp.Or(spec.Budget, DefaultHuntBudget)
	spec.Parallel = cmp.Or(spec.Parallel, idleEnsembles())
	h := &hunt{HuntSpec: spec, printer: printer, coverage: explore.NewCoverage()}
	first, err := h.trySpec(1).plan()
	if err = cmp.Or(checkSearch(spec.Budget, spec.BatchOptions), err); err != nil {
		return nil, err
	}
	if err := fetch(ctx, first, printer); err != nil {
		return nil, err
	}
	if h.Out, err = claimFolder(spec.Out, "hunt", report.ResultFile); err != nil {
		return nil, err
	}
	printer.Say(fmt.Sprintf("Hunting in %s for up to %s, %d at a time; seed %d", first.release, h.Budget, h.Parallel, h.Seed))
	h.began = time.Now()
	var incomplete []string
	if err := h.search(ctx); err != nil && h.violating == 0 {
		return nil, err
	} else if err != nil {
		incomplete = []string{err.Error()}
	} else if ctx.Err() != nil {
		incomplete = []string{"the hunt was interrupted"}
	}
	if !h.NoShrink {
		h.shrinkFindings(ctx)
	}
	summary := h.summary(incomplete...)
	return &Batch{Dir: h.Out, Summary: summary}, report.WriteSummary(h.Out, summary)
}

// trySpec is the run of the numbered try. Its steps are made up as it goes.
func (h *hunt) trySpec(number int) Spec {
	settings := explore.Settings()
	maps.Copy(settings, h.Settings)
	// Some recoveries need two servers behind while the rest go on, but three are much quicker.
	servers := [...]int{5, 3, 3}[number%3]
	return Spec{
		Release: h.Release, Backend: h.Backend, Servers: cmp.Or(h.Servers, servers), Settings: settings,
		Seed: h.Seed*1000 + int64(number), Script: &nemesis.Scenario{}, Out: filepath.Join(h.Out, tryName(number)),
	}
}

func tryName(number int) string { return fmt.Sprintf("try-%03d", number) }

func (h *hunt) search(ctx context.Context) error {
	ctx, stop := context.WithTimeout(ctx, h.Budget)
	defer stop()
	defer h.printer.Track(func() string {
		h.mu.Lock()
		defer h.mu.Unlock()
		return fmt.Sprintf("%d episodes, %d kinds of recovery, %d violating runs; %s left", h.coverage.Episodes(),
			len(h.coverage.Recoveries()), h.violating, max(h.Budget-time.Since(h.began), 0).Round(time.Second))
	})()
	hunters, ctx := errgroup.WithContext(ctx)
	for range h.Parallel {
		hunters.Go(func() error {
			for ctx.Err() == nil {
				found, err := h.try(ctx)
				if err != nil && ctx.Err() == nil && h.tolerate(err) != nil {
					return err
				}
				if found && !h.KeepGoing {
					stop()
				}
			}
			return nil
		})
	}
	return hunters.Wait()
}

// try explores on one new ensemble until it shows a violation or has grown old.
func (h *hunt) try(ctx context.Context) (found bool, err error) {
	h.mu.Lock()
	h.started++
	number := h.started
	h.mu.Unlock()
	p, err := h.trySpec(number).plan()
	if err != nil {
		return false, err
	}
	t, err := p.begin(ctx, nil)
	if err != nil {
		return false, err
	}
	explorer := explore.New(t.runner, h.coverage, p.Seed)
	for chain := 0; chain < chainsPerTry && !found && err == nil; chain++ {
		if err = explorer.Chain(ctx); err == nil {
			found, err = t.violated(ctx)
		}
	}
	if ctx.Err() == nil {
		t.afterPlay(ctx, err)
	}
	outcome, err := t.conclude(ctx)
	if err != nil {
		return false, err
	}
	found = outcome.Result.Verdict == checker.Fail
	if outcome.Result.Verdict == checker.Pass && len(outcome.Result.Warnings) == 0 {
		err = keepOnlyResult(outcome.Dir)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	row := report.Row{
		Name: tryName(number), About: fmt.Sprintf("%d servers, %d steps", p.Servers, len(t.runner.Performed())),
		Seed: p.Seed, Outcome: report.NewOutcome(tryName(number), outcome.Result),
	}
	h.rows, h.brokenInRow = append(h.rows, row), 0
	if found {
		h.violating++
		h.firstFound = cmp.Or(h.firstFound, time.Since(h.began))
		h.printer.Say(fmt.Sprintf("Found in %s: %s", row.Name, row.Outcome.Causes[0].Title))
	}
	return found, errors.Join(err, report.WriteSummary(h.Out, h.summary("the hunt has not finished")))
}

// violated checks what has been recorded so far.
func (t *trial) violated(ctx context.Context) (bool, error) {
	if err := t.Recorder.Flush(); err != nil {
		return false, err
	}
	_, result, err := checkFolder(ctx, t.dir)
	return err == nil && result.Verdict == checker.Fail, err
}

// tolerate counts a try that ended in an error, and returns that error once the machine or
// the settings seem to be the cause.
func (h *hunt) tolerate(err error) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.brokenInRow++; h.brokenInRow >= maxBrokenRuns {
		return err
	}
	h.printer.Say("A try failed: " + err.Error())
	h.warnings = append(h.warnings, "A try failed: "+err.Error())
	return nil
}

func (h *hunt) command() string {
	words := slices.Concat([]string{"zkcheck", "hunt", "--zookeeper", releaseName(h.Release)}, h.flags(), settingFlags(h.Settings))
	if h.Servers != 0 {
		words = append(words, "--servers", strconv.Itoa(h.Servers))
	}
	if h.KeepGoing {
		words = append(words, "--keep-going")
	}
	return shellLine(append(words, "--budget", h.Budget.String(), "--seed", strconv.FormatInt(h.Seed, 10)))
}

func (h *hunt) summary(incomplete ...string) *report.Summary {
	slices.SortFunc(h.rows, func(a, b report.Row) int { return cmp.Compare(a.Seed, b.Seed) })
	summary := &report.Summary{
		Kind: report.Hunt, Started: h.began, Duration: time.Since(h.began), Command: h.command(),
		Rows: h.rows, Incomplete: incomplete, Warnings: h.warnings, Facts: []report.Fact{
			{Label: "Episodes", Value: strconv.Itoa(h.coverage.Episodes())},
			{Label: "Violating runs", Value: strconv.Itoa(h.violating)},
		},
	}
	if h.violating > 0 {
		summary.Facts = append(summary.Facts, report.Fact{Label: "First found after", Value: h.firstFound.Round(time.Second).String()})
	}
	recoveries := h.coverage.Recoveries()
	for _, name := range slices.Sorted(maps.Keys(recoveries)) {
		summary.Coverage = append(summary.Coverage, report.Coverage{Name: name, Count: recoveries[name]})
	}
	summary.Conclude()
	return summary
}

func (h *hunt) shrinkFindings(ctx context.Context) {
	shrunk := map[string]bool{}
	for i := range h.rows {
		row := &h.rows[i]
		if row.Outcome.Verdict != checker.Fail || shrunk[row.Outcome.Causes[0].Kind] || ctx.Err() != nil {
			continue
		}
		h.printer.Say("Shrinking " + row.Name)
		var err error
		if row.Shrunk, err = Shrink(ctx, ShrinkSpec{Dir: filepath.Join(h.Out, row.Name), Release: h.Release, Parallel: h.Parallel}, h.printer); err != nil {
			h.warnings = append(h.warnings, fmt.Sprintf("%s was not shrunk: %v", row.Name, err))
			continue
		}
		shrunk[row.Outcome.Causes[0].Kind] = true
		row.Shrunk.File = row.Name + "/" + filepath.Base(row.Shrunk.File)
	}
}

// idleEnsembles is how many ensembles can run at once without a workload: one more than with
// one, since they spend much of their time waiting for elections.
func idleEnsembles() int { return min(bearable(DefaultServers, BatchRate)+1, 16) }
