// Command zkcheck tests a real Apache ZooKeeper ensemble against its consistency guarantees.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/zkcheck/zkcheck/campaign"
	"github.com/zkcheck/zkcheck/checker"
	"github.com/zkcheck/zkcheck/internal/progress"
)

// Exit codes other than success.
const (
	exitViolation    = 1
	exitError        = 2
	exitInconclusive = 3
)

func main() {
	err := newRootCommand().Execute()
	if code, isVerdict := errors.AsType[exitCode](err); isVerdict {
		os.Exit(int(code))
	} else if errors.Is(err, context.Canceled) {
		fmt.Fprintln(os.Stderr, "zkcheck: interrupted before there was a result")
		os.Exit(exitError)
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "zkcheck:", err)
		os.Exit(exitError)
	}
}

func newRootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "zkcheck",
		Short: "Test a real ZooKeeper ensemble against its consistency guarantees",
		Long: `zkcheck starts a real ZooKeeper ensemble, drives it with clients while a nemesis breaks
things, and checks what the clients saw against each of ZooKeeper's guarantees.

Exit codes: 0 pass; 1 a promised guarantee was violated; 2 bad usage, bad input or failed
set-up; 3 inconclusive.`,
		Example: `  zkcheck run                               partition followers, and see what still holds
  zkcheck run --scenario stale-follower     the same story in a handful of operations
  zkcheck verify 3.9.5 --baseline 3.9.4     compare a release candidate with the last release
  zkcheck hunt --zookeeper 3.8.0            search for a bug`,
		Version:       campaign.Version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w\nSee '%s --help'", err, cmd.CommandPath())
	})
	root.AddCommand(
		newRunCommand(),
		newCheckCommand(),
		newExportCommand(),
		newReportCommand(),

		newVerifyCommand(),
		newCampaignCommand(),
		newMergeCommand(),
		newHuntCommand(),
		newShrinkCommand(),
		newCompareReadsCommand(),

		newListCommand(),

		newCleanCommand(),
	)
	return root
}

// exitCode ends the program with no message: the verdict has been printed.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

func verdictError(verdict checker.Verdict) error {
	switch verdict {
	case checker.Pass:
		return nil
	case checker.Fail:
		return exitCode(exitViolation)
	}
	return exitCode(exitInconclusive)
}

func useColor(w io.Writer) bool { return progress.IsTerminal(w) && os.Getenv("NO_COLOR") == "" }

// interruptible returns a context that ends at the first Ctrl-C, so that a command that has
// started servers can stop them. A second Ctrl-C ends the program at once.
func interruptible(cmd *cobra.Command) context.Context {
	// A closed pipe, as from head, must not end the program while its servers run.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(cmd.Context(), signals...)
	// timeout(1) delivers its one signal twice, which must not count as a second Ctrl-C.
	context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, stop) })
	return ctx
}
