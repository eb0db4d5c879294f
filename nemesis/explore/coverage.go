package explore

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/zkcheck/zkcheck/ensemble/relay"
	"github.com/zkcheck/zkcheck/history"
)

// Coverage is what the explorers of one hunt have seen and tried. It is safe for concurrent use.
type Coverage struct {
	mu         sync.Mutex
	recoveries map[string]int
	tried      map[attempt]int
	episodes   int
}

// attempt is a kind of episode, played in a situation.
type attempt struct {
	situation string
	kind      episodeKind
}

// NewCoverage returns an empty Coverage.
func NewCoverage() *Coverage {
	return &Coverage{recoveries: map[string]int{}, tried: map[attempt]int{}}
}

// Recoveries returns how often each kind of recovery has been seen.
func (c *Coverage) Recoveries() map[string]int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.recoveries)
}

// Episodes returns how many have been played.
func (c *Coverage) Episodes() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.episodes
}

// leastTried takes the candidate whose kind has been tried least in a situation.
func (c *Coverage) leastTried(situation string, candidates []episode) episode {
	c.mu.Lock()
	defer c.mu.Unlock()
	chosen := slices.MinFunc(candidates, func(a, b episode) int {
		return c.tried[attempt{situation, a.kind}] - c.tried[attempt{situation, b.kind}]
	})
	c.tried[attempt{situation, chosen.kind}]++
	c.episodes++
	return chosen
}

// add counts recoveries, and returns the one that has been seen least.
func (c *Coverage) add(recoveries []string) (rarest string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, name := range recoveries {
		if c.recoveries[name]++; rarest == "" || c.recoveries[name] < c.recoveries[rarest] {
			rarest = name
		}
	}
	return rarest
}

// recovery is one learner's attempt to join a leader, as the relays saw it.
type recovery struct {
	reached, syncKind            relay.PacketType
	newEpoch                     int64
	learnerZxid, leaderSyncsUpTo history.Zxid
}

// String names the recovery in relative terms, so that like ones count as one.
func (r recovery) String() string {
	if r.syncKind == 0 {
		return fmt.Sprintf("no sync, as far as %s", r.reached)
	}
	position := [...]string{"behind", "level", "ahead"}[1+cmp.Compare(r.learnerZxid, r.leaderSyncsUpTo)]
	age := [...]string{"this epoch", "the last epoch", "an older epoch"}[min(max(r.newEpoch-r.learnerZxid.Epoch(), 0), 2)]
	return fmt.Sprintf("%s as far as %s, learner %s with a log from %s", r.syncKind, r.reached, position, age)
}

// recoveryLog follows the recoveries of one ensemble.
type recoveryLog struct {
	mu        sync.Mutex
	all       []*recovery
	byLearner map[int]*recovery
}

func (l *recoveryLog) observe(p relay.Packet) {
	l.mu.Lock()
	defer l.mu.Unlock()
	learner := p.To
	switch p.Type {
	case relay.FollowerInfo:
		l.byLearner[p.From] = &recovery{}
		l.all = append(l.all, l.byLearner[p.From])
		fallthrough
	case relay.AckEpoch, relay.AckNewLeader:
		learner = p.From
	}
	r := l.byLearner[learner]
	if r == nil {
		return
	}
	switch r.reached = p.Type; p.Type {
	case relay.LeaderInfo:
		r.newEpoch = history.Zxid(p.Zxid).Epoch()
	case relay.AckEpoch:
		r.learnerZxid = history.Zxid(p.Zxid)
	case relay.Diff, relay.Trunc, relay.Snap:
		r.syncKind, r.leaderSyncsUpTo = p.Type, history.Zxid(p.Zxid)
	}
}

// drain returns the recoveries since the last call.
func (l *recoveryLog) drain() (names []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, r := range l.all {
		names = append(names, r.String())
	}
	l.all = nil
	clear(l.byLearner)
	return names
}
