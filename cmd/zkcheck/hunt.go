package main

import (
	"github.com/spf13/cobra"

	"github.com/zkcheck/zkcheck/campaign"
	"github.com/zkcheck/zkcheck/internal/progress"
)

func newHuntCommand() *cobra.Command {
	var spec campaign.HuntSpec
	cmd := &cobra.Command{
		Use:   "hunt",
		Short: "Search the space of recoveries for a bug, and shrink what is found",
		Long: `Chain short episodes of lagging servers, elections and interrupted syncs, audit every server
after each chain, and prefer the recoveries that have not been seen. The hunt stops at the
first violation of a promised guarantee and shrinks it to a short scenario.

` + releaseHelp,
		Example: `  zkcheck hunt --zookeeper debian:bookworm
  zkcheck hunt --zookeeper 3.9.5 --budget 8h --keep-going`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := refuseZero(cmd, "budget", "seed", "servers", "parallel"); err != nil {
				return err
			}
			batch, err := campaign.Hunt(interruptible(cmd), spec, progress.New(cmd.ErrOrStderr()))
			if err != nil {
				return err
			}
			return printBatch(cmd, batch)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	addReleaseFlag(cmd, &spec.Release)
	addBackendFlag(cmd, &spec.Backend)
	flags.IntVar(&spec.Servers, "servers", 0, "`N` servers in each ensemble (default: some of 3 and some of 5)")
	addSettingsFlag(cmd, &spec.Settings)
	flags.DurationVar(&spec.Budget, "budget", campaign.DefaultHuntBudget, "search for at most `D`; shrinking comes on top")
	flags.BoolVar(&spec.KeepGoing, "keep-going", false, "use the whole budget, whatever is found")
	flags.BoolVar(&spec.NoShrink, "no-shrink", false, "leave findings as they are")
	flags.IntVar(&spec.Parallel, "parallel", 0, "`N` ensembles at once (default: by the number of cores)")
	addSeedFlag(cmd, &spec.Seed)
	addOutFlag(cmd, &spec.Out)
	return cmd
}
