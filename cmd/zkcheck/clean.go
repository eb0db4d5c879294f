package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/zkcheck/zkcheck/internal/backends"
)

func newCleanCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "clean",
		Short: "Remove what killed runs left behind",
		Long: `Remove the containers, networks, servers and scratch folders of runs that were killed.
Runs in progress, results and cached releases are left alone.`,
		Example: "  zkcheck clean",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			removed, err := backends.Sweep(cmd.Context())
			fmt.Fprintf(cmd.OutOrStdout(), "Leftovers removed: %d\n", removed)
			return err
		},
	}
}
