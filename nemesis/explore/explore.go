// Package explore searches the space of recoveries. It chains short episodes of ordinary
// scenario steps, all within ZooKeeper's fault model, and prefers what has not been tried.
//
// An episode chooses who lags, what is written first, which servers may form the next quorum,
// and at which Zab packet, if any, their recovery is broken into.
package explore

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/zkcheck/zkcheck/nemesis"
)

const (
	// Damage is soon repaired by later recoveries, so chains are short and audits frequent.
	shortestChain, longestChain = 2, 4
	// candidates is how many episodes are drawn to choose the least tried from.
	candidates = 3
)

// Settings shorten the wait of a leader whose followers never come, which is most of the
// time that an interrupted recovery takes. They do not bear on durability.
func Settings() map[string]string {
	return map[string]string{"tickTime": "100", "initLimit": "10", "syncLimit": "50"}
}

// Explorer plays chains on one ensemble.
type Explorer struct {
	runner     *nemesis.Runner
	coverage   *Coverage
	random     *rand.Rand
	recoveries recoveryLog
	roles      map[string]string
	servers    nemesis.Names
	nodes      int
}

// New returns an explorer for an ensemble without observers.
func New(runner *nemesis.Runner, coverage *Coverage, seed int64) *Explorer {
	x := &Explorer{runner: runner, coverage: coverage, random: rand.New(rand.NewPCG(uint64(seed), 3)), roles: map[string]string{}}
	x.recoveries.byLearner = map[int]*recovery{}
	runner.Ensemble.Network().Observe(x.recoveries.observe)
	for i := range runner.IDs {
		name := string(rune('A' + i))
		x.servers, x.roles[name] = append(x.servers, name), nemesis.Follower
	}
	x.roles[x.servers[0]] = nemesis.Leader
	return x
}

// Chain plays a few episodes and audits every server.
func (x *Explorer) Chain(ctx context.Context) error {
	if err := x.open(ctx); err != nil {
		return err
	}
	x.recoveries.drain()
	p, situation := position{servers: x.servers, quorum: x.servers, leader: x.servers[0], serving: true}, ""
	for range shortestChain + x.random.IntN(longestChain-shortestChain+1) {
		drawn := make([]episode, candidates)
		for i := range drawn {
			drawn[i] = drawEpisode(x.random, p)
		}
		e := x.coverage.leastTried(situation, drawn)
		x.nodes++
		if err := x.runner.Run(ctx, e.steps(p, fmt.Sprintf("/n%d", x.nodes))...); err != nil {
			return err
		}
		situation = fmt.Sprint(e.kind.write, x.coverage.add(x.recoveries.drain()))
		p.quorum, p.serving = e.quorum, false
		if leader, ok := x.runner.Ensemble.Leader(); ok {
			p.leader, p.serving = x.nameOf(leader), e.kind.stage == 0 && slices.Contains(e.quorum, x.nameOf(leader))
		}
	}
	err := x.runner.Run(ctx, nemesis.Step{Audit: nemesis.Names{nemesis.All}})
	x.coverage.add(x.recoveries.drain())
	return err
}

// open brings the ensemble to where a new one starts, with the highest id leading and a
// fresh session on each server. Elections break ties by id, so only then can a chain be
// replayed without those before it.
func (x *Explorer) open(ctx context.Context) error {
	var steps []nemesis.Step
	if leader, _ := x.runner.Ensemble.Leader(); leader != len(x.servers) {
		steps = append(dissolve(), nemesis.Step{Heal: nemesis.All})
	}
	steps = append(steps, nemesis.Step{Roles: x.roles})
	for _, name := range x.servers {
		steps = append(steps, nemesis.Step{Connect: clientOf(name), Server: name})
	}
	return x.runner.Run(ctx, append(steps, wait(nemesis.WaitCaughtUp, nil))...)
}

func (x *Explorer) nameOf(id int) string {
	return x.servers[slices.IndexFunc(x.servers, func(name string) bool { return x.runner.Named(name) == id })]
}
