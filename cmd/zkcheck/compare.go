package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/zkcheck/zkcheck/campaign"
	"github.com/zkcheck/zkcheck/internal/progress"
	"github.com/zkcheck/zkcheck/report"
)

func newCompareReadsCommand() *cobra.Command {
	var spec campaign.CompareSpec
	cmd := &cobra.Command{
		Use:   "compare-reads",
		Short: "Measure what fresh reads cost, under the same follower partition",
		Long: `Cut off a follower under each of four strategies: plain reads, sync then read, a read behind
a write barrier, and writers that wait until every server shows the write. One table gives the
stale reads, latency and availability of each, and how long a write takes to be on all servers.

` + releaseHelp,
		Example: `  zkcheck compare-reads
  zkcheck compare-reads --servers 5 --partition 10s`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := refuseZero(cmd, "servers", "partition", "seed"); err != nil {
				return err
			}
			comparison, dir, err := campaign.CompareReads(interruptible(cmd), spec, progress.New(cmd.ErrOrStderr()))
			if err != nil {
				return err
			}
			fmt.Fprintln(cmd.ErrOrStderr())
			if err := report.ComparisonTerminal(cmd.OutOrStdout(), comparison, useColor(cmd.OutOrStdout())); err != nil {
				return err
			}
			printReportPath(cmd, dir)
			return verdictError(comparison.Verdict)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	addReleaseFlag(cmd, &spec.Release)
	addBackendFlag(cmd, &spec.Backend)
	flags.IntVar(&spec.Servers, "servers", campaign.DefaultServers, "`N` servers, an odd number")
	addSettingsFlag(cmd, &spec.Settings)
	flags.DurationVar(&spec.Partition, "partition", campaign.DefaultPartition, "cut the follower off for `D`")
	addSeedFlag(cmd, &spec.Seed)
	addOutFlag(cmd, &spec.Out)
	return cmd
}
