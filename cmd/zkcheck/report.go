package main

import (
	"github.com/spf13/cobra"

	"github.com/zkcheck/zkcheck/campaign"
)

func newReportCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "report RUN_DIR",
		Short: "Rebuild a folder's reports from its stored files",
		Long: `Check a run's history again and rewrite result.json, report.html, report.md and junit.xml.
Given the top folder of verify, campaign, hunt or compare-reads, rewrite its summary.
The exit code says whether that worked; 'zkcheck check' gives the verdict's.`,
		Example: "  zkcheck report zkcheck-out/20270102-130000-run",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := campaign.Rebuild(cmd.Context(), args[0]); err != nil {
				return err
			}
			printReportPath(cmd, args[0])
			return nil
		},
	}
}
