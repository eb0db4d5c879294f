package campaign

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/zkcheck/zkcheck/checker"
	"github.com/zkcheck/zkcheck/ensemble"
	"github.com/zkcheck/zkcheck/history"
	"github.com/zkcheck/zkcheck/internal/backends"
	"github.com/zkcheck/zkcheck/internal/progress"
	"github.com/zkcheck/zkcheck/nemesis"
	"github.com/zkcheck/zkcheck/workload"
)

// trial is a run in progress: servers, clients, a nemesis, and the file that they record to.
type trial struct {
	*plan
	nemesis.Stage
	dir     string
	printer *progress.Printer
	file    *os.File
	runner  *nemesis.Runner
}

// begin claims the run folder and sets everything up.
func (p *plan) begin(ctx context.Context, printer *progress.Printer) (*trial, error) {
	label := "run"
	if p.schedule == nil {
		label = "scenario"
	}
	dir, err := claimFolder(p.Out, label, HistoryFile)
	if err != nil {
		return nil, err
	}
	t := &trial{plan: p, dir: dir, printer: printer}
	t.Say = printer.Say
	if err := t.setUp(ctx); err != nil {
		err = errors.Join(err, t.tearDown())
		// Server logs stay, if they hold the cause. Without any, the folder can be used again.
		if ctx.Err() != nil {
			os.RemoveAll(filepath.Join(dir, ensemble.ServersFolder))
		}
		os.Remove(filepath.Join(dir, HistoryFile))
		os.Remove(dir)
		return nil, err
	}
	t.runner = nemesis.NewRunner(t.Stage, p.scenario)
	return t, nil
}

func (t *trial) setUp(ctx context.Context) (err error) {
	run := &history.Run{
		Servers: t.Servers, Observers: t.Observers, Settings: t.scenario.Ensemble.Config,
		Workload: t.Workload, Clients: t.Clients, Faults: t.Faults,
		Scenario: t.scenario.Name, About: t.scenario.About, Issue: t.scenario.Issue, Seed: t.Seed, Zkcheck: Version(),
		Control: t.scenario.Control() || t.schedule != nil && t.schedule.Control(),
	}
	options := workload.Options{Seed: t.Seed, Rate: t.Rate}
	var cluster workload.Cluster
	if len(t.Connect) > 0 {
		options.Root = privateRoot()
		cluster, err = reachOwnServers(ctx, t.Connect, run)
	} else {
		err = t.startEnsemble(ctx, run)
		cluster = t.Ensemble
	}
	if err != nil {
		return err
	}
	if t.file, err = os.Create(filepath.Join(t.dir, HistoryFile)); err != nil {
		return err
	}
	run.Command, run.Started = t.command(run.Backend, filepath.Join(t.dir, ScenarioFile)), time.Now()
	t.Recorder = history.NewRecorder(t.file, history.Header{Fresh: true, Tests: t.tests(), Run: run})
	t.IDs, t.Pool = cluster.Servers(), workload.NewPool(cluster, t.Recorder, options)
	if t.Ensemble != nil {
		t.Ensemble.Watch(t.Recorder.Record)
	} else {
		t.Say("Working under " + options.Root)
	}
	return nil
}

func (t *trial) startEnsemble(ctx context.Context, run *history.Run) error {
	backend, err := backends.Open(ctx, t.Backend, t.printer.Download)
	if err != nil {
		return err
	}
	if t.UpgradeTo != "" {
		if t.Other, err = backend.Load(ctx, t.other); err != nil {
			return errors.Join(err, backend.Close())
		}
	}
	t.Say(fmt.Sprintf("Starting %d servers of %s on the %s backend", t.Servers+t.Observers, t.release, backend.Name()))
	if t.Ensemble, err = ensemble.Start(ctx, backend, t.ensembleConfig(t.dir)); err != nil {
		return err
	}
	run.Release, run.Backend = t.release.String(), backend.Name()
	run.Build, run.ServerVersion = t.Ensemble.Build().Description, t.Ensemble.Version()
	if t.UpgradeTo != "" {
		run.Build += ", mixed with " + t.Other.Description
	}
	t.Say(fmt.Sprintf("ZooKeeper %s is serving; seed %d", run.ServerVersion, t.Seed))
	return nil
}

// tests returns the guarantees that the run must decide in order to pass.
func (p *plan) tests() (names []string) {
	if definition, err := workload.Lookup(p.Workload); err == nil { // a scenario may have none
		names = slices.Clone(definition.Tests)
	}
	if p.audits() {
		names = append(names, string(checker.Recovery))
	}
	if p.schedule != nil {
		names = append(names, string(checker.Durability))
	}
	if p.schedule != nil && p.Servers > 1 {
		names = append(names, string(checker.Convergence))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// startWorkload starts a schedule's clients, and makes sure that an audit will be let in beside
// them. Servers that turn it away before any fault are a failed set-up, not a failed recovery.
func (t *trial) startWorkload(ctx context.Context) error {
	const patience = 20 * time.Second
	if err := t.runner.Run(ctx, nemesis.Step{Workload: nemesis.WorkloadStart}); err != nil {
		return fmt.Errorf("the workload could not start: %w", errors.Unwrap(err))
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for _, id := range t.IDs {
		session, err := t.Pool.Open(ctx, workload.SessionOptions{Name: "probe", Server: id})
		if err != nil {
			return fmt.Errorf("server %d takes no more sessions: use fewer --clients, or raise maxClientCnxns: %w", id, err)
		}
		session.Close(ctx)
	}
	return nil
}

// tearDown stops whatever setUp started. Its error is about the history file: servers that are
// slow to go must not cost the verdict, and the next sweep removes them.
func (t *trial) tearDown() (err error) {
	if t.Pool != nil {
		t.Pool.Close()
		err = errors.Join(t.Recorder.Close(), t.file.Close())
	}
	if t.Ensemble != nil {
		if err := t.Ensemble.Close(); err != nil {
			t.Say("Could not stop everything, so run zkcheck clean: " + err.Error())
		}
	}
	return err
}

// fetch gets a plan's releases ready, so that a bad one fails before the first of many runs.
func fetch(ctx context.Context, p *plan, printer *progress.Printer) error {
	backend, err := backends.Open(ctx, p.Backend, printer.Download)
	if err != nil {
		return err
	}
	if _, err = backend.Load(ctx, p.release); err == nil && p.UpgradeTo != "" {
		_, err = backend.Load(ctx, p.other)
	}
	return errors.Join(err, backend.Close())
}
