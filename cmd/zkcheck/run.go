package main

import (
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/zkcheck/zkcheck/campaign"
	"github.com/zkcheck/zkcheck/internal/progress"
	"github.com/zkcheck/zkcheck/nemesis"
	"github.com/zkcheck/zkcheck/report"
)

func newRunCommand() *cobra.Command {
	var spec campaign.Spec
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Start an ensemble, drive it under faults, and check the history",
		Long: `Start an ensemble, drive it with a workload while faults come and go, and check what the
clients saw. Ctrl-C heals, stops, and checks what was recorded.

` + releaseHelp + `

A fault is NAME[:TARGET][:MODE][:PORT], as in kill:leader, pause:2 or halves:reset. Every
fault named gets at least one round, even past --duration. 'zkcheck list' describes the
workloads, faults and scenarios.`,
		Example: `  zkcheck run
  zkcheck run --workload mixed --faults kill:leader,halves,pause --servers 5 --duration 1m
  zkcheck run --zookeeper debian:bookworm --scenario interrupted-sync
  zkcheck run --connect zk1:2181,zk2:2181,zk3:2181`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := refuseZero(cmd, "servers", "clients", "duration", "seed"); err != nil {
				return err
			}
			outcome, err := campaign.Run(interruptible(cmd), spec, progress.New(cmd.ErrOrStderr()))
			if err != nil {
				return err
			}
			out := cmd.OutOrStdout()
			fmt.Fprintln(cmd.ErrOrStderr())
			if err := report.Terminal(out, outcome.Result, useColor(out)); err != nil {
				return err
			}
			printReportPath(cmd, outcome.Dir)
			return verdictError(outcome.Result.Verdict)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	addReleaseFlag(cmd, &spec.Release)
	addBackendFlag(cmd, &spec.Backend)
	flags.IntVar(&spec.Servers, "servers", 0, fmt.Sprintf("`N` voting servers, an odd number (default %d)", campaign.DefaultServers))
	flags.IntVar(&spec.Observers, "observers", 0, "`N` observers")
	addSettingsFlag(cmd, &spec.Settings)
	flags.StringVar(&spec.Workload, "workload", "", "the workload's `NAME` (default "+campaign.DefaultWorkload+")")
	flags.StringSliceVar(&spec.Faults, "faults", nil, "faults as `NAME,...`, all or none (default "+nemesis.DefaultFault+")")
	flags.StringVar(&spec.Scenario, "scenario", "", "play a built-in scenario or a file, given as `NAME|FILE`")
	flags.IntVar(&spec.Clients, "clients", 0, fmt.Sprintf("`N` concurrent clients (default %d)", campaign.DefaultClients))
	flags.DurationVar(&spec.Duration, "duration", 0, fmt.Sprintf("drive the workload for `D` (default %s)", campaign.DefaultDuration))
	flags.Float64Var(&spec.Rate, "rate", 0, fmt.Sprintf("at most `N` operations a second (default: no limit, or %d with --connect)", campaign.DefaultConnectRate))
	flags.StringVar(&spec.UpgradeTo, "upgrade-to", "", "the second `RELEASE` of the "+nemesis.RollingUpgrade+" fault")
	flags.StringSliceVar(&spec.Connect, "connect", nil, "use your own servers, `HOST:PORT,...`, with no faults")
	addSeedFlag(cmd, &spec.Seed)
	addOutFlag(cmd, &spec.Out)

	var faults []string
	for _, recipe := range nemesis.Recipes() {
		faults = append(faults, cobra.CompletionWithDesc(recipe.Name, recipe.About))
	}
	offer(cmd, "faults", faults)
	offer(cmd, "workload", nemesis.WorkloadNames())
	offer(cmd, "scenario", nemesis.BuiltinNames())
	return cmd
}

func printReportPath(cmd *cobra.Command, dir string) {
	fmt.Fprintf(cmd.OutOrStdout(), "\nReport: %s\n", filepath.Join(dir, report.PageFile))
}
