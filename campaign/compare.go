package campaign

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/zkcheck/zkcheck/history"
	"github.com/zkcheck/zkcheck/internal/progress"
	"github.com/zkcheck/zkcheck/nemesis"
	"github.com/zkcheck/zkcheck/report"
	"github.com/zkcheck/zkcheck/workload"
)

const (
	// DefaultPartition ends before the follower notices, which takes syncLimit: 5 s.
	DefaultPartition = 3 * time.Second
	leastPartition   = 2 * availabilitySlot
	// afterPartition is how long a strategy runs once the follower is back. It runs for as long
	// as the partition before it, so that medians tell of the calm and tails of the fault.
	afterPartition = time.Second
)

// CompareSpec describes a comparison of read strategies. What it leaves zero is the default.
type CompareSpec struct {
	Release, Backend string
	Servers          int
	Settings         map[string]string
	// Partition is how long a follower is cut off.
	Partition time.Duration
	Seed      int64
	Out       string
}

// CompareReads runs the same follower partition under each read strategy, each as an ordinary
// run in a folder of its own, and measures their histories. It returns the top folder too.
func CompareReads(ctx context.Context, spec CompareSpec, printer *progress.Printer) (*report.ReadComparison, string, error) {
	spec.Servers, spec.Seed = cmp.Or(spec.Servers, DefaultServers), cmp.Or(spec.Seed, NewSeed())
	if spec.Partition = cmp.Or(spec.Partition, DefaultPartition); spec.Partition < leastPartition {
		return nil, "", fmt.Errorf("the partition must last at least %s", leastPartition)
	}
	strategies := workload.Strategies()
	first, err := spec.runOf(strategies[0]).plan()
	if err == nil {
		err = fetch(ctx, first, printer)
	}
	if err != nil {
		return nil, "", err
	}
	if spec.Out, err = claimFolder(spec.Out, "compare-reads", report.ResultFile); err != nil {
		return nil, "", err
	}

	comparison, summary := &report.ReadComparison{Partition: spec.Partition}, &report.Summary{Kind: report.Campaign}
	for i, strategy := range strategies {
		printer.Say(fmt.Sprintf("Strategy %d of %d, %s: %s", i+1, len(strategies), strategy.Name, strategy.About))
		err := spec.add(ctx, strategy, comparison, summary, printer)
		if err != nil && i == 0 {
			return nil, "", errors.Join(err, os.Remove(filepath.Join(spec.Out, report.ResultFile)))
		} else if err != nil {
			summary.Incomplete = append(summary.Incomplete, fmt.Sprintf("%s was not measured: %v", strategy.Name, err))
			break
		}
	}
	summary.Conclude()
	comparison.Verdict, comparison.Reasons, comparison.Guarantees = summary.Verdict, summary.Reasons, summary.Guarantees
	return comparison, spec.Out, report.WriteComparison(spec.Out, comparison)
}

// add runs and measures one strategy.
func (s CompareSpec) add(ctx context.Context, strategy workload.Strategy, c *report.ReadComparison, summary *report.Summary, printer *progress.Printer) error {
	outcome, err := Run(ctx, s.runOf(strategy), printer)
	if err != nil {
		return err
	}
	summary.Rows = append(summary.Rows, report.Row{Name: strategy.Name, Outcome: report.NewOutcome(strategy.Name, outcome.Result)})
	if outcome.Interrupted {
		return errors.New("interrupted")
	}
	h, err := history.LoadFile(filepath.Join(outcome.Dir, HistoryFile), history.LoadOptions{})
	if err != nil {
		return err
	}
	costs, err := measureStrategy(h, strategy, s.Servers)
	if err != nil {
		return err
	}
	c.Strategies = append(c.Strategies, costs)
	if c.Run == nil {
		run := *h.Header.Run
		run.Workload, run.Scenario, run.About, run.Command = "", "", "", s.command(&run)
		c.Run = &run
	}
	return nil
}

func (s CompareSpec) runOf(strategy workload.Strategy) Spec {
	return Spec{
		Release: s.Release, Backend: s.Backend, Servers: s.Servers, Settings: s.Settings, Seed: s.Seed,
		Workload: strategy.Name, Out: filepath.Join(s.Out, strategy.Name),
		Script: &nemesis.Scenario{
			Name: "compare-reads", About: "A follower is cut off. Strategy: " + strategy.About + ".",
			Clients: workload.StrategyClientsPerServer * s.Servers,
			Steps: []nemesis.Step{
				{Roles: map[string]string{"F": nemesis.Follower}},
				{Workload: nemesis.WorkloadStart},
				{Sleep: s.Partition},
				{Fault: nemesis.FaultIsolate, Servers: nemesis.Names{"F"}},
				{Sleep: s.Partition},
				{Heal: nemesis.All},
				{Sleep: afterPartition},
				{Audit: nemesis.Names{nemesis.All}},
			},
		},
	}
}

func (s CompareSpec) command(run *history.Run) string {
	words := []string{"zkcheck", "compare-reads", "--zookeeper", run.Release, "--backend", run.Backend}
	words = append(words, settingFlags(s.Settings)...)
	return shellLine(append(words, "--servers", fmt.Sprint(s.Servers), "--partition", s.Partition.String(), "--seed", fmt.Sprint(s.Seed)))
}
