package main

import (
	"github.com/spf13/cobra"

	"github.com/zkcheck/zkcheck/history"
)

func newExportCommand() *cobra.Command {
	var (
		load    history.LoadOptions
		options history.ExportOptions
	)
	cmd := &cobra.Command{
		Use:   "export HISTORY|RUN_DIR|-",
		Short: "Print a register run as Jepsen EDN, for Knossos",
		Long: `Print a history's registers as Jepsen EDN, for a second opinion on linearizability from
Knossos's cas-register model. Several registers become [key value] tuples, as in
jepsen.independent. Knossos's own command line takes one: choose it with --path.`,
		Example: `  zkcheck export my-run > history.edn
  zkcheck export my-run --path /zkcheck/register/k0 > k0.edn`,
		Args: oneHistory,
		RunE: func(cmd *cobra.Command, args []string) error {
			h, err := loadHistory(cmd, args[0], load)
			if err != nil {
				return err
			}
			exported, err := history.ExportJepsen(cmd.OutOrStdout(), h, options)
			if err != nil {
				return err
			}
			for _, warning := range h.Warnings {
				cmd.PrintErrln("Warning:", warning)
			}
			if exported.Omitted > 0 {
				cmd.PrintErrf("Nodes left out because they are not registers: %d.\n", exported.Omitted)
			}
			if n := len(exported.Registers); n > 1 {
				cmd.PrintErrf("Wrote %d registers as [key value] tuples: check them with --independent, or export one with --path.\n", n)
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&options.Path, "path", "", "export only the register at this `PATH`")
	cmd.Flags().BoolVar(&load.Independent, "independent", false, "read Jepsen values as [key value] tuples")
	return cmd
}
