package explore

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/zkcheck/zkcheck/nemesis"
)

const (
	// patience covers an election that must first wait out initLimit or a JVM's start.
	patience = 4 * time.Second
	// moment is enough for a server to log or apply what it has been sent.
	moment = 100 * time.Millisecond
)

// writeKind is what is written before an episode's recovery.
type writeKind uint8

const (
	writeNothing writeKind = iota
	writeCommitted
	// writeLoggedAlone is proposed, and reaches no follower.
	writeLoggedAlone
	writeKinds
)

// episodeKind is an episode without the servers' names.
type episodeKind struct {
	write writeKind
	lag   bool
	// keepsLeader says that the last leader is in the next quorum, and takesOutsider that a
	// server from outside the last one is.
	keepsLeader, takesOutsider bool
	// stage counts from 1 in nemesis.RecoveryPackets. Zero lets the recovery finish.
	stage int
}

// episode is one disturbance and the recovery that follows it.
type episode struct {
	kind episodeKind
	// writers stay with the leader for the write; quorum may talk afterwards.
	writers, quorum nemesis.Names
	// joins says that the leader is left in office while the quorum changes.
	joins     bool
	interrupt nemesis.Step
}

// position is what an explorer knows of its ensemble between episodes.
type position struct {
	servers, quorum nemesis.Names
	// leader is the last server known to lead, and serving says that it still does.
	leader  string
	serving bool
}

func (p position) majority() int { return len(p.servers)/2 + 1 }

func drawEpisode(random *rand.Rand, p position) episode {
	e := episode{writers: p.quorum}
	if p.serving {
		e.kind.write = writeKind(random.IntN(int(writeKinds)))
		if spare := len(p.quorum) - p.majority(); spare > 0 && e.kind.write == writeCommitted {
			// Without a committed write there would be nothing to lag behind.
			e.kind.lag = true
			followers := slices.DeleteFunc(slices.Clone(p.quorum), func(name string) bool { return name == p.leader })
			e.writers = append(sample(random, followers, len(followers)-1-random.IntN(spare)), p.leader)
		}
	}
	// A bare majority is the hardest case: each of its members is needed, and the rest lag.
	size := p.majority()
	if random.IntN(5) == 0 {
		size++
	}
	e.quorum = sample(random, p.servers, size)
	e.kind.keepsLeader = slices.Contains(e.quorum, p.leader)
	staying := 0
	for _, name := range e.quorum {
		if slices.Contains(e.writers, name) {
			staying++
		}
	}
	e.kind.takesOutsider = staying < len(e.quorum)
	e.joins = p.serving && e.kind.keepsLeader && e.kind.takesOutsider && staying >= p.majority() &&
		e.kind.write != writeLoggedAlone && random.IntN(2) == 0
	if random.IntN(2) == 0 {
		e.kind.stage, e.interrupt = drawInterrupt(random)
	}
	return e
}

func drawInterrupt(random *rand.Rand) (stage int, step nemesis.Step) {
	stages := nemesis.RecoveryPackets()
	stage = 1 + random.IntN(len(stages))
	packet := &nemesis.PacketRef{Packet: stages[stage-1]}
	step = nemesis.Step{Fault: nemesis.FaultIsolate, Servers: sample(random, nemesis.Names{nemesis.Sender, nemesis.Receiver}, 1), Optional: true}
	// Kills are drawn least because a restart costs as much as a whole episode.
	switch random.IntN(5) {
	case 0:
		step.Fault = nemesis.FaultKill
	case 1, 2:
		step.Mode = nemesis.ModeReset
	}
	if random.IntN(2) == 0 {
		step.Before = packet
	} else {
		step.After = packet
	}
	return stage, step
}

// steps spells the episode out. path is a node that nothing has written yet: an overwrite
// would repair the very damage that is being looked for.
func (e episode) steps(p position, path string) (steps []nemesis.Step) {
	only := func(group nemesis.Names) nemesis.Step {
		return nemesis.Step{Fault: nemesis.FaultPartition, Groups: []nemesis.Names{group}, Mode: nemesis.ModeReset, Replace: true}
	}
	if e.kind.lag {
		steps = append(steps, only(e.writers))
	}
	create := nemesis.Step{Create: path, Client: clientOf(p.leader), Outcome: nemesis.OutcomeAny, Timeout: patience}
	switch e.kind.write {
	case writeCommitted:
		steps = append(steps, create)
	case writeLoggedAlone:
		create.Timeout = 3 * moment
		steps = append(steps, nemesis.Step{Fault: nemesis.FaultCut, From: nemesis.Names{p.leader}, OneWay: true}, create)
	}
	if !e.joins {
		steps = append(steps, dissolve()...)
	}
	if e.kind.stage == 0 {
		return append(steps, only(e.quorum), wait(nemesis.WaitQuorum, e.quorum))
	}
	return append(steps, e.interrupt, only(e.quorum), wait(nemesis.WaitFault, nil), nemesis.Step{Sleep: moment})
}

// dissolve ends the present quorum, so that the next one must hold an election.
func dissolve() []nemesis.Step {
	everyone := nemesis.Names{nemesis.All}
	return []nemesis.Step{
		{Fault: nemesis.FaultIsolate, Servers: everyone, Mode: nemesis.ModeReset, Replace: true},
		wait(nemesis.WaitLooking, everyone),
	}
}

func wait(condition string, servers nemesis.Names) nemesis.Step {
	return nemesis.Step{Wait: condition, Servers: servers, Timeout: patience, Optional: true}
}

func clientOf(server string) string { return "on-" + server }

// sample returns n of names, in order.
func sample(random *rand.Rand, names nemesis.Names, n int) (chosen nemesis.Names) {
	for _, i := range random.Perm(len(names))[:n] {
		chosen = append(chosen, names[i])
	}
	slices.Sort(chosen)
	return chosen
}
