package campaign

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/zkcheck/zkcheck/checker"
	"github.com/zkcheck/zkcheck/internal/progress"
	"github.com/zkcheck/zkcheck/report"
)

// maxBrokenRuns is how many runs in a row may end in an error before the machine, with a full
// disk or a dead Docker engine, is taken to be the cause.
const maxBrokenRuns = 5

// Campaign describes a matrix of runs. If Out holds an earlier part of it, it is resumed.
type Campaign struct {
	BatchOptions
	// File is a campaign file, or "" for the default campaign.
	File string
	// Release, if set, replaces the campaign's releases.
	Release string
	// Budget counts from when the releases are ready. Zero means no limit, or DefaultBudget for
	// the default campaign.
	Budget time.Duration
	Shard  Shard
}

type campaigner struct {
	Campaign
	rig      rig
	printer  *progress.Printer
	manifest *manifest
	// releaseArgs gives the argument for each of the matrix's releases.
	releaseArgs map[string]string
	dir         string
	ready       *readiness
	pace        pace
	// earlier is the summary of the part that is resumed, less its rows.
	earlier report.Summary

	mu                  sync.Mutex
	broken, brokenInRow int
	lastError           error
}

// RunCampaign makes the runs of a campaign that its folder does not hold yet, until they are
// done, the budget is spent or ctx ends, and writes a summary on top. An error means bad input
// or a failed set-up. The printer may be nil.
func RunCampaign(ctx context.Context, campaign Campaign, printer *progress.Printer) (*Batch, error) {
	return realRig.campaign(ctx, campaign, printer)
}

// List writes the campaign's runs, one a line and in order, without making them.
func (c Campaign) List(w io.Writer) error {
	planned := &campaigner{Campaign: c}
	if err := planned.define(); err != nil {
		return err
	}
	buffered := bufio.NewWriter(w)
	for cell := range planned.manifest.Matrix.cellsOf(planned.manifest.Shards) {
		fmt.Fprintln(buffered, cell)
	}
	return buffered.Flush()
}

func (r rig) campaign(ctx context.Context, campaign Campaign, printer *progress.Printer) (*Batch, error) {
	c := &campaigner{Campaign: campaign, rig: r, printer: printer, pace: pace{parallel: 1}}
	if err := c.define(); err != nil {
		return nil, err
	}
	dir, lock, err := c.manifest.open(c.Out)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	c.dir = dir
	if err := c.setUp(ctx); err != nil {
		if entries, _ := os.ReadDir(dir); len(entries) == 1 {
			os.Remove(lock.Path())
			os.Remove(dir)
		}
		return nil, err
	}
	stopTracking, stopCheckpoints := printer.Track(func() string { return c.pace.status(c.Budget) }), c.keepSummaryFresh()
	stopped := c.runAll(ctx)
	stopTracking()
	stopCheckpoints()

	var incomplete []string
	if ctx.Err() != nil && c.pace.done < c.pace.total {
		incomplete = append(incomplete, "the campaign was interrupted")
	}
	if c.broken > 0 {
		incomplete = append(incomplete, fmt.Sprintf("%s ended in an error, the last one with: %v", plural(c.broken, "run"), c.lastError))
	} else {
		os.RemoveAll(filepath.Join(dir, unfinishedFolder))
	}
	if left := c.pace.total - c.pace.done; left > 0 {
		printer.Say(fmt.Sprintf("%s left. To go on: %s", plural(left, "run"), c.command("--out", dir)))
	}
	summary := c.summary(incomplete...)
	if err := errors.Join(stopped, report.WriteSummary(dir, summary)); err != nil {
		return nil, err
	}
	return &Batch{dir, summary}, nil
}

func (c *campaigner) define() error {
	if c.Budget < 0 {
		return errors.New("the budget must be above zero")
	}
	if c.File == "" {
		c.Budget = cmp.Or(c.Budget, DefaultBudget)
	}
	if err := cmp.Or(c.check(), Spec{Release: c.Release}.Check()); err != nil {
		return err
	}
	d, err := loadDefinition(c.File, c.Release)
	if err != nil {
		return err
	}
	shard := cmp.Or(c.Shard, Shard{1, 1})
	if shard.Count > d.size() {
		return fmt.Errorf("%s cannot be split into %d shards", plural(d.size(), "run"), shard.Count)
	}
	c.manifest, c.releaseArgs = newManifest(d.matrix, report.Shards{Total: shard.Count, Present: []int{shard.Index}}), d.releaseArgs
	return nil
}

// setUp finds what is left to do, and makes sure that it can be done.
func (c *campaigner) setUp(ctx context.Context) (err error) {
	m := &c.manifest.Matrix
	c.earlier.Started = time.Now()
	if s, err := report.ReadSummary(filepath.Join(c.dir, report.ResultFile)); err == nil {
		c.earlier.Started, c.earlier.Duration = s.Started, s.Duration
	}
	for cell := range m.cellsOf(c.manifest.Shards) {
		c.pace.total++
		if outcome := readOutcome(c.dir, filepath.Join(runsFolder, cell.folder())); outcome != nil {
			c.pace.done++
			if is(outcome, checker.Fail) && !m.isControl(cell) {
				c.pace.failed++
			}
		}
	}
	c.printer.Say(fmt.Sprintf("%s: %s in %s", m, plural(c.pace.total, "run"), c.dir))
	if c.pace.done > 0 {
		c.printer.Say(fmt.Sprintf("Resuming: %d already done", c.pace.done))
	}
	if c.pace.done < c.pace.total {
		var releases []string
		for _, name := range m.Releases {
			releases = append(releases, c.releaseArgs[name])
		}
		base := m.base()
		base.Backend = c.Backend
		if c.ready, err = c.rig.try(ctx, base, releases, c.dir, c.printer); err != nil {
			return err
		}
		c.pace.parallel = cmp.Or(c.Parallel, c.ready.parallel(m.Servers+m.Observers, m.Rate))
		c.printer.Say(fmt.Sprintf("Running %d at a time", c.pace.parallel))
	}
	c.pace.began = time.Now()
	return cmp.Or(c.manifest.write(c.dir), os.RemoveAll(filepath.Join(c.dir, unfinishedFolder)),
		os.MkdirAll(filepath.Join(c.dir, runsFolder), 0o755), c.checkpoint())
}

// runAll returns an error if it gave up on the machine.
func (c *campaigner) runAll(ctx context.Context) error {
	if c.Budget > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.Budget)
		defer cancel()
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(c.pace.parallel)
	for cell := range c.manifest.Matrix.cellsOf(c.manifest.Shards) {
		if !c.hasTime(ctx) {
			break
		}
		if !exists(filepath.Join(c.dir, runsFolder, cell.folder())) {
			group.Go(func() error { return c.attempt(ctx, cell) })
		}
	}
	return group.Wait()
}

// hasTime reports whether a run begun now is likely to finish.
func (c *campaigner) hasTime(ctx context.Context) bool {
	return ctx.Err() == nil && (c.Budget == 0 || time.Since(c.pace.began)+c.pace.usual() < c.Budget)
}

func (c *campaigner) attempt(ctx context.Context, cell cell) error {
	if !c.hasTime(ctx) {
		return nil
	}
	err := c.runOne(ctx, cell)
	c.mu.Lock()
	defer c.mu.Unlock()
	if err == nil {
		c.brokenInRow = 0
		return nil
	}
	c.printer.Say(fmt.Sprintf("%s: %v", cell, err))
	c.broken, c.brokenInRow, c.lastError = c.broken+1, c.brokenInRow+1, err
	if c.brokenInRow < maxBrokenRuns {
		return nil
	}
	return fmt.Errorf("stopped after %d runs in a row ended in an error, the last one with: %w", c.brokenInRow, err)
}

func (c *campaigner) runOne(ctx context.Context, cell cell) error {
	spec, began := c.manifest.Matrix.base(), time.Now()
	spec.Release, spec.Workload, spec.Faults, spec.Seed = c.releaseArgs[cell.release], cell.workload, cell.faults, cell.seed
	spec.Backend, spec.Out = c.ready.backend, filepath.Join(c.dir, unfinishedFolder, cell.folder())
	run, err := c.rig.run(ctx, spec, nil)
	if cutShort(ctx, run) {
		return nil
	} else if err != nil {
		return err
	}
	// A warning, as of a server that exited by itself, can only be followed up in the logs.
	if run.Result.Verdict == checker.Pass && len(run.Result.Warnings) == 0 {
		if err := keepOnlyResult(spec.Out); err != nil {
			return err
		}
	}
	if err := os.Rename(spec.Out, filepath.Join(c.dir, runsFolder, cell.folder())); err != nil {
		return err
	}
	c.pace.count(time.Since(began), run.Result.Verdict == checker.Fail && !c.manifest.Matrix.isControl(cell))
	c.printer.Say(fmt.Sprintf("%s: %s", cell, describeOutcome(report.NewOutcome("", run.Result))))
	return nil
}

// keepSummaryFresh rewrites the summary now and then, for whoever looks in during the night.
// That reads every result, so it is done the more rarely the longer it takes.
func (c *campaigner) keepSummaryFresh() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var writer sync.WaitGroup
	writer.Go(func() {
		for took := time.Duration(0); ; {
			select {
			case <-ctx.Done():
				return
			case <-time.After(max(time.Minute, 100*took)):
			}
			began := time.Now()
			if err := c.checkpoint(); err != nil {
				c.printer.Say(err.Error())
			}
			took = time.Since(began)
		}
	})
	return func() {
		cancel()
		writer.Wait()
	}
}

func (c *campaigner) checkpoint() error {
	return report.WriteSummary(c.dir, c.summary("the campaign is still running, or was killed"))
}

func (c *campaigner) summary(incomplete ...string) *report.Summary {
	s := &report.Summary{Incomplete: incomplete, Command: c.command(), Started: c.earlier.Started, Duration: c.earlier.Duration + time.Since(c.pace.began)}
	if c.Budget > 0 {
		s.Facts = []report.Fact{{Label: "Budget", Value: c.Budget.String()}}
	}
	return c.manifest.summarize(c.dir, s)
}

func (c *campaigner) command(more ...string) string {
	words := []string{"zkcheck", "campaign"}
	if c.File != "" {
		words = append(words, c.File)
	}
	if c.Release != "" {
		words = append(words, "--zookeeper", releaseName(c.Release))
	}
	if c.Shard != (Shard{}) {
		words = append(words, "--shard", fmt.Sprintf("%d/%d", c.Shard.Index, c.Shard.Count))
	}
	if c.Budget > 0 {
		words = append(words, "--budget", c.Budget.String())
	}
	return shellLine(append(append(words, c.flags()...), more...))
}
