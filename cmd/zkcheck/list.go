package main

import (
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/zkcheck/zkcheck/checker"
	"github.com/zkcheck/zkcheck/internal/yamlfile"
	"github.com/zkcheck/zkcheck/nemesis"
	"github.com/zkcheck/zkcheck/workload"
)

func newListCommand() *cobra.Command {
	topics := []string{"workloads", "faults", "scenarios", "guarantees"}
	listers := map[string]func(io.Writer) error{
		"workloads": listWorkloads, "faults": listFaults, "scenarios": listScenarios, "guarantees": listGuarantees,
	}
	return &cobra.Command{
		Use:       "list [workloads|faults|scenarios|guarantees]",
		Short:     "Describe the workloads, faults, scenarios and guarantees",
		Example:   "  zkcheck list\n  zkcheck list faults",
		ValidArgs: topics,
		RunE: func(cmd *cobra.Command, chosen []string) error {
			if len(chosen) == 0 {
				chosen = topics
			}
			table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			for i, topic := range chosen {
				topic, err := yamlfile.Choose("topic", topic, topics)
				if err != nil {
					return err
				}
				if i > 0 {
					fmt.Fprintln(table)
				}
				if err := listers[topic](table); err != nil {
					return err
				}
			}
			return table.Flush()
		},
	}
}

func listWorkloads(w io.Writer) error {
	fmt.Fprintln(w, "Workloads (--workload)")
	for _, definition := range workload.Definitions() {
		fmt.Fprintf(w, "  %s\t%s\n", definition.Name, definition.About)
	}
	return nil
}

func listFaults(w io.Writer) error {
	fmt.Fprintln(w, "Faults (--faults)")
	for _, recipe := range nemesis.Recipes() {
		if recipe.Control {
			recipe.About += " (a control: ZooKeeper need not survive it)"
		}
		fmt.Fprintf(w, "  %s\t%s\n", recipe.Name, recipe.About)
	}
	return nil
}

func listScenarios(w io.Writer) error {
	fmt.Fprintln(w, "Scenarios (--scenario)")
	for _, name := range nemesis.BuiltinNames() {
		scenario, err := nemesis.Load(name)
		if err != nil {
			return err
		}
		if scenario.Issue != "" {
			scenario.About += " (" + scenario.Issue + ")"
		}
		fmt.Fprintf(w, "  %s\t%s\n", name, scenario.About)
	}
	return nil
}

func listGuarantees(w io.Writer) error {
	fmt.Fprintln(w, "Guarantees")
	for _, definition := range checker.Definitions() {
		promise := "promised"
		if !definition.Promised {
			promise = "not promised"
		}
		fmt.Fprintf(w, "  %s\t%s\t%s\n", definition.Name, promise, definition.Meaning)
	}
	return nil
}
