package workload

import (
	"cmp"
	"slices"
	"time"
)

// mixedPace holds back the roles that have no pace of their own, which would crowd out the rest.
const mixedPace = time.Millisecond

// mixedWorkload deals the clients to the parts in turn.
func mixedWorkload(parts []workload) workload {
	mixed := workload{
		Definition: Definition{Name: "mixed", About: "all the other workloads at once"},
		cast: func(i, servers int) role {
			r := parts[i%len(parts)].cast(i/len(parts), servers)
			r.pace = cmp.Or(r.pace, mixedPace)
			return r
		},
	}
	for _, part := range parts {
		mixed.nodes = append(mixed.nodes, part.nodes...)
		mixed.least = max(mixed.least, part.least*len(parts))
		for _, guarantee := range part.Tests {
			if !slices.Contains(mixed.Tests, guarantee) {
				mixed.Tests = append(mixed.Tests, guarantee)
			}
		}
	}
	return mixed
}
