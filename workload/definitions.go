package workload

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Definition describes a workload.
type Definition struct {
	Name, About string
	// Tests names the guarantees that a run of it must leave held.
	Tests []string
}

// workload is a Definition and what carries it out.
type workload struct {
	Definition
	// nodes are created below the root, in this order, before the clients start.
	nodes []string
	// least is the number of clients that it needs.
	least int
	// cast returns the role of client i, for a cluster with that many servers. Clients are
	// dealt to the servers in turn.
	cast func(i, servers int) role
}

// role is what one client does.
type role struct {
	name string
	// step is repeated while the load runs, after a random rest that averages pace. It may
	// keep state, since every client has a role of its own.
	step func(*client)
	pace time.Duration
	// callTimeout overrides loadCallTimeout.
	callTimeout time.Duration
}

// Definitions lists the workloads, the default first.
func Definitions() []Definition {
	var definitions []Definition
	for _, w := range workloads() {
		definitions = append(definitions, w.Definition)
	}
	return definitions
}

// LeastClients is how many clients the named workload needs.
func LeastClients(name string) int {
	w, _ := lookup(name) // an unknown workload needs none
	return w.least
}

// Lookup finds a workload, or a read strategy, by name.
func Lookup(name string) (Definition, error) {
	w, err := lookup(name)
	return w.Definition, err
}

func workloads() []workload {
	parts := []workload{
		registerWorkload(), setWorkload(), multiWorkload(), sequenceWorkload(),
		ephemeralWorkload(), watchWorkload(), lockWorkload(),
	}
	return append(parts, mixedWorkload(parts))
}

func lookup(name string) (workload, error) {
	all := workloads()
	for _, s := range Strategies() {
		all = append(all, s.workload())
	}
	if i := slices.IndexFunc(all, func(w workload) bool { return strings.EqualFold(w.Name, name) }); i >= 0 {
		return all[i], nil
	}
	var names []string
	for _, d := range Definitions() {
		names = append(names, d.Name)
	}
	return workload{}, fmt.Errorf("unknown workload %q: choose from %s", name, strings.Join(names, ", "))
}

// numbered returns dir, and that many nodes in it.
func numbered(dir, prefix string, count int) []string {
	nodes := []string{dir}
	for i := range count {
		nodes = append(nodes, fmt.Sprintf("%s/%s%d", dir, prefix, i))
	}
	return nodes
}
