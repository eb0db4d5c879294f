package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"

	"github.com/docker/go-units"
	"github.com/spf13/cobra"

	"github.com/zkcheck/zkcheck/campaign"
	"github.com/zkcheck/zkcheck/checker"
	"github.com/zkcheck/zkcheck/history"
	"github.com/zkcheck/zkcheck/report"
)

func newCheckCommand() *cobra.Command {
	var (
		load    history.LoadOptions
		options checker.Options
		asJSON  bool
		require []string
		memory  string
	)
	cmd := &cobra.Command{
		Use:   "check HISTORY|RUN_DIR|-",
		Short: "Judge a recorded history",
		Long: `Judge a history against each of ZooKeeper's guarantees. It may be a run's folder, a
history.jsonl from any client, or a Jepsen register history (history.edn, jepsen.log),
gzipped or not; - is standard input. No file is written.

Exit codes: 0 pass, 1 violation, 2 bad input, 3 inconclusive.`,
		Example: `  zkcheck check history.jsonl
  zkcheck check my-run --require linearizability --json
  zkcheck check store/latest/history.edn --independent --timeout 5m --memory 4GiB`,
		Args: oneHistory,
		RunE: func(cmd *cobra.Command, args []string) error {
			for _, name := range require {
				guarantee, err := checker.ParseGuarantee(name)
				if err != nil {
					return fmt.Errorf("--require: %w", err)
				}
				options.Require = append(options.Require, guarantee)
			}
			var err error
			if options.MemoryBudget, err = units.RAMInBytes(memory); err != nil || options.MemoryBudget < units.MiB {
				return fmt.Errorf("--memory must be a size of 1MiB or more, such as 512MiB or 2GiB, not %q", memory)
			}
			if options.Timeout <= 0 {
				return errors.New("--timeout must be above zero")
			}
			h, err := loadHistory(cmd, args[0], load)
			if err != nil {
				return err
			}
			debug.FreeOSMemory() // what loading outgrew would otherwise add a tenth to the peak
			result := checker.Check(cmd.Context(), h, options)
			if out := cmd.OutOrStdout(); asJSON {
				err = report.JSON(out, result)
			} else {
				err = report.Terminal(out, result, useColor(out))
			}
			if err != nil {
				return err
			}
			return verdictError(result.Verdict)
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&asJSON, "json", false, "print result.json in place of the table")
	flags.StringSliceVar(&require, "require", nil, "let an unpromised `GUARANTEE` count for the exit code")
	flags.BoolVar(&load.Independent, "independent", false, "read Jepsen values as [key value] tuples")
	flags.DurationVar(&options.Timeout, "timeout", checker.DefaultTimeout, "time for searching where the order of writes is unknown")
	flags.StringVar(&memory, "memory", units.BytesSize(checker.DefaultMemoryBudget), "`SIZE` of the memory for that search")

	var unpromised []string
	for _, d := range checker.Definitions() {
		if !d.Promised {
			unpromised = append(unpromised, string(d.Name))
		}
	}
	offer(cmd, "require", unpromised)
	return cmd
}

func oneHistory(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("%s takes one history: a file, a run's folder, or - for standard input", cmd.Name())
	}
	return nil
}

func loadHistory(cmd *cobra.Command, arg string, o history.LoadOptions) (*history.History, error) {
	if arg == "-" {
		return history.Load(cmd.InOrStdin(), o)
	}
	if info, err := os.Stat(arg); err == nil && info.IsDir() {
		arg = filepath.Join(arg, campaign.HistoryFile)
		if _, err := os.Stat(arg); errors.Is(err, os.ErrNotExist) {
			return nil, fmt.Errorf("there is no %s: give the folder of a single run", arg)
		}
	}
	return history.LoadFile(arg, o)
}
