package explore

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/zkcheck/zkcheck/ensemble/relay"
	"github.com/zkcheck/zkcheck/nemesis"
)

func TestEpisodesAreValidAndWithinTheFaultModel(t *testing.T) {
	random, kinds := rand.New(rand.NewPCG(1, 1)), map[episodeKind]bool{}
	for _, servers := range []nemesis.Names{{"A", "B", "C"}, {"A", "B", "C", "D", "E"}} {
		scenario := nemesis.Scenario{Ensemble: nemesis.Shape{Servers: len(servers)}, Steps: []nemesis.Step{{Roles: map[string]string{}}}}
		for _, name := range servers {
			scenario.Steps[0].Roles[name] = nemesis.Follower
			scenario.Steps = append(scenario.Steps, nemesis.Step{Connect: clientOf(name), Server: name})
		}
		scenario.Steps[0].Roles["A"] = nemesis.Leader
		p := position{servers: servers, quorum: servers, leader: "A", serving: true}
		for range 300 {
			e := drawEpisode(random, p)
			if len(e.quorum) < p.majority() || p.serving && (len(e.writers) < p.majority() || !slices.Contains(e.writers, p.leader)) {
				t.Fatalf("no quorum in %+v from %+v", e, p)
			}
			kinds[e.kind], scenario.Steps = true, append(scenario.Steps, e.steps(p, "/n")...)
			p.quorum, p.leader, p.serving = e.quorum, e.quorum[0], e.kind.stage == 0
		}
		if err := scenario.Check(); err != nil || scenario.Control() {
			t.Errorf("control %t, %v", scenario.Control(), err)
		}
	}
	if len(kinds) < 50 {
		t.Errorf("only %d kinds of episode", len(kinds))
	}
}

func TestUntriedEpisodesComeFirst(t *testing.T) {
	coverage, candidates := NewCoverage(), []episode{{kind: episodeKind{stage: 1}}, {kind: episodeKind{stage: 2}}}
	var stages []int
	for _, situation := range []string{"calm", "calm", "stormy"} {
		stages = append(stages, coverage.leastTried(situation, candidates).kind.stage)
	}
	if want := []int{1, 2, 1}; !slices.Equal(stages, want) {
		t.Errorf("chose %v, want %v", stages, want)
	}
}

func TestRecoveriesAreNamedInRelativeTerms(t *testing.T) {
	log := recoveryLog{byLearner: map[int]*recovery{}}
	up, down := relay.Link{From: 1, To: 3}, relay.Link{From: 3, To: 1}
	for _, p := range []relay.Packet{
		{Link: up, Type: relay.FollowerInfo}, {Link: relay.Link{From: 2, To: 3}, Type: relay.FollowerInfo},
		{Link: down, Type: relay.LeaderInfo, Zxid: 8 << 32}, {Link: up, Type: relay.AckEpoch, Zxid: 7<<32 | 5},
		{Link: down, Type: relay.Trunc, Zxid: 7<<32 | 4}, {Link: down, Type: relay.NewLeader},
	} {
		log.observe(p)
	}
	want := []string{"TRUNC as far as NEWLEADER, learner ahead with a log from the last epoch", "no sync, as far as FOLLOWERINFO"}
	if got := log.drain(); !slices.Equal(got, want) || log.drain() != nil {
		t.Errorf("got %q, want %q once", got, want)
	}
}
