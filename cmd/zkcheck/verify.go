package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/zkcheck/zkcheck/campaign"
	"github.com/zkcheck/zkcheck/internal/progress"
)

func newVerifyCommand() *cobra.Command {
	var verification campaign.Verification
	cmd := &cobra.Command{
		Use:   "verify RELEASE",
		Short: "Test a release candidate, alone or against the last release",
		Long: `Run the built-in scenarios and controls on a release, then each workload under seeded
faults. Any violation of a promised guarantee exits 1.

With --baseline, run both releases, and a rolling upgrade and downgrade between them. Each
violation is marked new, shared with the baseline, or fixed, and only a new one exits 1.

RELEASE is a version (3.9.5), image:REF, the path or URL of a -bin tarball, an unpacked
folder, or debian:SUITE.`,
		Example: `  zkcheck verify apache-zookeeper-3.9.5-bin.tar.gz --baseline 3.9.4
  zkcheck verify debian:trixie --baseline debian:bookworm
  zkcheck verify 3.9.5 --zk-config snapCount=1000`,
		RunE: func(cmd *cobra.Command, args []string) error {
			// An unset shell variable must not pass for the default release, or for no baseline.
			if len(args) != 1 || strings.TrimSpace(args[0]) == "" {
				return errors.New("name one release to verify, as in: zkcheck verify 3.9.5 --baseline 3.9.4")
			}
			if cmd.Flag("baseline").Changed && strings.TrimSpace(verification.Baseline) == "" {
				return errors.New("--baseline cannot be empty")
			}
			if err := refuseZero(cmd, "seed", "parallel"); err != nil {
				return err
			}
			verification.Release = args[0]
			batch, err := campaign.Verify(interruptible(cmd), verification, progress.New(cmd.ErrOrStderr()))
			if err != nil {
				return err
			}
			return printBatch(cmd, batch)
		},
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVar(&verification.Baseline, "baseline", "", "the `RELEASE` to compare with")
	addSettingsFlag(cmd, &verification.Settings)
	addSeedFlag(cmd, &verification.Seed)
	addBatchFlags(cmd, &verification.BatchOptions)
	return cmd
}
