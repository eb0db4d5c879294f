package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/zkcheck/zkcheck/campaign"
	"github.com/zkcheck/zkcheck/internal/backends"
)

const releaseHelp = `RELEASE is a version (3.9.5), image:REF, the path or URL of a -bin tarball, an unpacked
folder, or debian:SUITE. The default is the package of this machine's own Debian suite where
apt offers one, and otherwise a current Apache release.`

func addReleaseFlag(cmd *cobra.Command, release *string) {
	cmd.Flags().StringVar(release, "zookeeper", "", "the `RELEASE` to test")
}

func addBackendFlag(cmd *cobra.Command, backend *string) {
	cmd.Flags().StringVar(backend, "backend", backends.Auto, "where servers run: `NAME` is docker, local, or auto for Docker if it can be used")
	offer(cmd, "backend", backends.Names())
}

func addOutFlag(cmd *cobra.Command, out *string) {
	cmd.Flags().StringVar(out, "out", "", "a new or empty `DIR` for the results (default: a new one in "+campaign.DefaultOut+")")
}

func addSeedFlag(cmd *cobra.Command, seed *int64) {
	cmd.Flags().Int64Var(seed, "seed", 0, "seed `N` for every random choice (default: a new one, printed)")
}

func addSettingsFlag(cmd *cobra.Command, settings *map[string]string) {
	cmd.Flags().Func("zk-config", "a zoo.cfg setting as `KEY=VALUE`; may be repeated", func(setting string) error {
		key, value, found := strings.Cut(setting, "=")
		if !found {
			return fmt.Errorf("%q is not KEY=VALUE", setting)
		}
		if *settings == nil {
			*settings = map[string]string{}
		}
		(*settings)[strings.TrimSpace(key)] = strings.TrimSpace(value)
		return nil
	})
}

// offer has the shell complete a flag with choices.
func offer(cmd *cobra.Command, flag string, choices []string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveDefault)))
}

// refuseZero turns down a zero given for flags whose zero would silently mean the default.
func refuseZero(cmd *cobra.Command, flags ...string) error {
	for _, name := range flags {
		if flag := cmd.Flag(name); flag.Changed && (flag.Value.String() == "0" || flag.Value.String() == "0s") {
			return fmt.Errorf("--%s cannot be zero", name)
		}
	}
	return nil
}
