package nemesis

import (
	"context"
	"slices"

	"github.com/zkcheck/zkcheck/ensemble/relay"
)

func injectIsolate(_ context.Context, f *fault) (healing, error) {
	return f.applyRule(f.othersThan(f.servers), f.servers), nil
}

// othersThan returns the far ends of some servers' links. For all servers, that is all again.
func (f *fault) othersThan(ids []int) []int {
	if others := without(f.IDs, ids); len(others) > 0 {
		return others
	}
	return ids
}

func injectCut(_ context.Context, f *fault) (healing, error) {
	if len(f.step.To) == 0 {
		return f.applyRule(f.from, f.othersThan(f.from)), nil
	}
	return f.applyRule(f.from, f.to), nil
}

// injectPartition lets two servers talk only if they share a group. Groups may overlap, as
// in a bridge or a ring.
func injectPartition(_ context.Context, f *fault) (healing, error) {
	return f.applyToLinks(slices.DeleteFunc(relay.OneWay(f.IDs, f.IDs), func(link relay.Link) bool {
		return slices.ContainsFunc(f.groups, func(group []int) bool {
			return slices.Contains(group, link.From) && slices.Contains(group, link.To)
		})
	})), nil
}

func (f *fault) cutFromFirstGroup() []int {
	if len(f.groups) == 0 {
		return f.IDs
	}
	return without(f.IDs, f.groups[0])
}

// applyRule breaks the links from some servers to others and, unless the step is one-sided,
// the links back.
func (f *fault) applyRule(from, to []int) healing {
	if f.step.OneWay || f.step.Mode == ModeHalfOpen {
		return f.applyToLinks(relay.OneWay(from, to))
	}
	return f.applyToLinks(relay.Between(from, to))
}

func (f *fault) applyToLinks(links []relay.Link) healing {
	rule := relay.Rule{
		Links:   links,
		Channel: map[string]relay.Channel{PortQuorum: relay.Quorum, PortElection: relay.Election}[f.step.Port],
		Mode:    map[string]relay.Mode{ModeReset: relay.Reset, ModeHalfOpen: relay.HalfOpen}[f.step.Mode],
		Delay:   f.step.Delay, Jitter: f.step.Jitter, Seed: f.seed,
	}
	if f.step.Fault == FaultDelay {
		rule.Mode = relay.Delay
	}
	rule.Felt = f.confirm
	applied := f.Ensemble.Network().Apply(rule)
	return func(context.Context) error {
		applied.Lift()
		return nil
	}
}
