package main

import (
	"github.com/spf13/cobra"

	"github.com/zkcheck/zkcheck/campaign"
)

func newMergeCommand() *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use:   "merge DIR...",
		Short: "Combine the shards of a campaign into one report",
		Long: `Copy the runs of a campaign's shards into one folder, and summarise them. A shard that is
missing, was interrupted or finished no run is named, and keeps the verdict from being a pass.
One that its budget stopped does not.`,
		Example: "  zkcheck merge shard-1 shard-2 shard-3 --out merged",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, dirs []string) error {
			batch, err := campaign.Merge(dirs, out)
			if err != nil {
				return err
			}
			return printBatch(cmd, batch)
		},
	}
	addOutFlag(cmd, &out)
	return cmd
}
