package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/zkcheck/zkcheck/campaign"
	"github.com/zkcheck/zkcheck/internal/progress"
)

func newShrinkCommand() *cobra.Command {
	var spec campaign.ShrinkSpec
	cmd := &cobra.Command{
		Use:   "shrink RUN_DIR",
		Short: "Cut a failing run's scenario down to the steps that matter",
		Long: `Replay a failing run's scenario with steps left out, for as long as its first finding still
shows. The result is written to ` + campaign.ShrunkFile + ` in the run folder, with the number of times
that it reproduced the finding in ten replays. Exit code 3 means that it never did.

Replays use the release and backend that the run recorded, unless told otherwise.`,
		Example: "  zkcheck shrink zkcheck-out/20270102-130000-run",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := refuseZero(cmd, "budget", "parallel"); err != nil {
				return err
			}
			spec.Dir = args[0]
			shrunk, err := campaign.Shrink(interruptible(cmd), spec, progress.New(cmd.ErrOrStderr()))
			if errors.Is(err, campaign.ErrNotReproduced) {
				fmt.Fprintln(cmd.OutOrStdout(), "Inconclusive:", err)
				return exitCode(exitInconclusive)
			} else if err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "\n%s\nFrom %d steps to %d, which reproduced the finding in %d of %d replays:\n  %s\n",
				shrunk.Scenario, shrunk.FromSteps, shrunk.Steps, shrunk.Reproduced, shrunk.Replays, shrunk.Command)
			return nil
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&spec.Release, "zookeeper", "", "replay on this `RELEASE`")
	flags.StringVar(&spec.UpgradeTo, "upgrade-to", "", "the second `RELEASE` of a mixed-version run")
	flags.StringVar(&spec.Backend, "backend", "", "replay on the backend with this `NAME`")
	flags.DurationVar(&spec.Budget, "budget", campaign.DefaultShrinkBudget, "cut for at most `D`; the ten replays come on top")
	flags.IntVar(&spec.Parallel, "parallel", 0, "`N` replays at once (default: by the number of cores)")
	return cmd
}
