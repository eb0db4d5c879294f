package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/zkcheck/zkcheck/campaign"
	"github.com/zkcheck/zkcheck/internal/progress"
	"github.com/zkcheck/zkcheck/report"
)

func newCampaignCommand() *cobra.Command {
	var c campaign.Campaign
	var listOnly bool
	cmd := &cobra.Command{
		Use:   "campaign [FILE]",
		Short: "Run a matrix of releases, workloads, faults and seeds",
		Long: `Run a matrix of releases × workloads × faults × seeds, several ensembles at once. A failing
run keeps everything, and a passing one only its result. After Ctrl-C, a crash or the end of
the budget, the same command with the same --out goes on where it stopped.

Without FILE, every workload meets every family of faults, seed after seed. FILE is YAML, in
which every key may be left out:

  version: 1
  releases: [3.8.4, 3.9.5]
  workloads: [register, lock, mixed]
  faults:
    - partition-leader
    - kill, pause
  seeds: 20
  duration: 10s`,
		Example: `  zkcheck campaign --zookeeper 3.9.5 --budget 8h --out tonight
  zkcheck campaign nightly.yaml --shard 2/3 --out shard-2`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := refuseZero(cmd, "budget", "parallel"); err != nil {
				return err
			}
			if len(args) > 0 {
				c.File = args[0]
			}
			if listOnly {
				return c.List(cmd.OutOrStdout())
			}
			batch, err := campaign.RunCampaign(interruptible(cmd), c, progress.New(cmd.ErrOrStderr()))
			if err != nil {
				return err
			}
			return printBatch(cmd, batch)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&c.Release, "zookeeper", "", "the `RELEASE` to test, in place of the campaign's own")
	flags.DurationVar(&c.Budget, "budget", 0, fmt.Sprintf("stop after `D` (default: no limit, or %s without FILE)", campaign.DefaultBudget))
	flags.Func("shard", "make only part `I/N` of the runs, for zkcheck merge; I counts from 1", func(text string) (err error) {
		c.Shard, err = campaign.ParseShard(text)
		return err
	})
	flags.BoolVar(&listOnly, "list", false, "check the file and print the runs, without making them")
	addBatchFlags(cmd, &c.BatchOptions)
	cmd.Flag("out").Usage = "a new or empty `DIR` for the results, or one to resume (default: a new one in " + campaign.DefaultOut + ")"
	return cmd
}

func addBatchFlags(cmd *cobra.Command, options *campaign.BatchOptions) {
	addBackendFlag(cmd, &options.Backend)
	cmd.Flags().IntVar(&options.Parallel, "parallel", 0, "run `N` ensembles at once (default: as many as cores and memory bear)")
	addOutFlag(cmd, &options.Out)
}

func printBatch(cmd *cobra.Command, batch *campaign.Batch) error {
	out := cmd.OutOrStdout()
	fmt.Fprintln(cmd.ErrOrStderr())
	if err := report.SummaryTerminal(out, batch.Summary, useColor(out)); err != nil {
		return err
	}
	printReportPath(cmd, batch.Dir)
	return verdictError(batch.Summary.Verdict)
}
