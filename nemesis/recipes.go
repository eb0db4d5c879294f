package nemesis

import (
	"slices"
	"strconv"
	"time"

	"github.com/zkcheck/zkcheck/ensemble/relay"
)

// Recipe is a fault that --faults can name: a way to draw the steps of one round.
type Recipe struct {
	Name, About string
	// Control marks a fault that ZooKeeper is not designed to survive.
	Control bool

	// aim is the role that it hits unless told otherwise, anyServer, or "" if it takes no aim.
	aim string
	// cuts says that it takes a mode and a port.
	cuts bool
	// alone says that its steps wait on the ensemble, which another fault could hold up.
	alone bool
	draw  func(d *draw) []Step
}

// Names of recipes that other packages choose.
const (
	DefaultFault   = "partition-follower"
	RollingUpgrade = "rolling-upgrade"
	NoFaults       = "none"
)

const anyServer = "any"

// Recipes lists every fault that --faults can name.
func Recipes() []Recipe {
	return []Recipe{
		{Name: DefaultFault, About: "cut one follower off from its peers", aim: Follower, cuts: true, draw: drawIsolation},
		{Name: "partition-leader", About: "cut the leader off from its peers", aim: Leader, cuts: true, draw: drawIsolation},
		{Name: "partition", About: "cut any one server off from its peers", aim: anyServer, cuts: true, draw: drawIsolation},
		{Name: "halves", About: "split into a majority and a minority that holds the target", aim: anyServer, cuts: true, draw: drawHalves},
		{Name: "bridge", About: "split into two sides that both reach the target", aim: anyServer, cuts: true, draw: drawBridge},
		{Name: "ring", About: "let each server reach a majority, and no two the same one (a bridge, with three)", cuts: true, draw: drawRing},
		{Name: "one-way", About: "silence what a server sends, or what it receives", aim: anyServer, draw: drawOneWay},
		{Name: "one-sided-reset", About: "reset the peers' ends of a server's links, and leave its own open", aim: anyServer, draw: drawOneSidedReset},
		{Name: "quorum-port", About: "cut a server's quorum links, and leave its election links", aim: anyServer, cuts: true, draw: drawQuorumPort},
		{Name: "election-port", About: "cut a server's election links, and make it need them", aim: anyServer, cuts: true, draw: drawElectionPort},
		{Name: "delay", About: "delay a server's links, with jitter", aim: anyServer, draw: drawDelay},
		{Name: "kill", About: "kill -9 one server, then restart it", aim: anyServer, draw: onTarget(FaultKill)},
		{Name: "kill-quorum", About: "kill a majority that includes the target", aim: anyServer, draw: drawKillQuorum},
		{Name: "kill-all", About: "kill every server at once", draw: drawKillAll},
		{Name: "pause", About: "freeze one server, as a long garbage collection would", aim: anyServer, draw: onTarget(FaultPause)},
		{Name: "rolling-restart", About: "restart the servers one at a time", alone: true, draw: drawRollingRestart},
		{Name: RollingUpgrade, About: "restart each server on the --upgrade-to release, then each on the first again", alone: true, draw: drawRollingUpgrade},
		{Name: FaultCutClients, About: "silence the client connections of one server", aim: anyServer, draw: onTarget(FaultCutClients)},
		{Name: FaultExpireSession, About: "make one session expire", aim: anyServer, alone: true, draw: onSession(FaultExpireSession)},
		{Name: FaultMoveSession, About: "force one session to another server", aim: anyServer, alone: true, draw: onSession(FaultMoveSession)},
		{Name: FaultDropReply, About: "lose the reply to one request", aim: anyServer, alone: true, draw: onSession(FaultDropReply)},
		{Name: "mid-sync", About: "cut off or kill either end of a recovery, on one of its Zab packets", aim: anyServer, alone: true, draw: drawMidSync},
		{Name: FaultWipe, About: "delete one server's data while it is down", Control: true, aim: anyServer, draw: onTarget(FaultWipe)},
		{Name: FaultRestore, About: "put an old copy of one server's data back while it is down", Control: true, aim: anyServer, alone: true, draw: drawRestore},
		{Name: FaultTearLog, About: "tear the tail of one server's log while it is down", Control: true, aim: anyServer, draw: onTarget(FaultTearLog)},
	}
}

// RecoveryPackets are the packets of discovery and synchronisation, by stage and in order.
func RecoveryPackets() [][]string {
	names := func(types ...relay.PacketType) (names []string) {
		for _, t := range types {
			names = append(names, t.String())
		}
		return names
	}
	return [][]string{
		names(relay.FollowerInfo, relay.ObserverInfo), names(relay.LeaderInfo), names(relay.AckEpoch),
		names(relay.Diff, relay.Trunc, relay.Snap), names(relay.NewLeader), names(relay.AckNewLeader), names(relay.UpToDate),
	}
}

func onTarget(kind string) func(*draw) []Step {
	return func(d *draw) []Step { return []Step{{Fault: kind, Servers: Names{d.target}}} }
}

// onSession draws a fault on one session. It is optional because at that moment the workload
// may have no session that it can strike.
func onSession(kind string) func(*draw) []Step {
	return func(d *draw) []Step {
		return []Step{{Fault: kind, Servers: Names{d.target}, Optional: true, Timeout: 5 * time.Second}}
	}
}

func drawIsolation(d *draw) []Step {
	return []Step{{Fault: FaultIsolate, Servers: Names{d.target}, Mode: d.mode, Port: d.port}}
}

func (d *draw) partition(groups ...Names) []Step {
	return []Step{{Fault: FaultPartition, Groups: groups, Mode: d.mode, Port: d.port}}
}

func drawHalves(d *draw) []Step {
	servers, minority := d.targetFirst(), d.shape.Servers/2
	return d.partition(servers[minority:], servers[:minority])
}

func drawBridge(d *draw) []Step {
	servers := d.targetFirst()
	half := len(servers)/2 + 1
	return d.partition(servers[:half], slices.Concat(servers[:1], servers[half:]))
}

func drawRing(d *draw) []Step {
	servers := d.targetFirst()
	if len(servers) == 3 {
		return drawBridge(d)
	}
	reach := (len(servers)/2 + 1) / 2 // neighbours on each side
	twice := slices.Concat(servers, servers)
	var groups []Names
	for i := range servers {
		groups = append(groups, twice[i:i+reach+1])
	}
	return d.partition(groups...)
}

func drawOneWay(d *draw) []Step {
	servers := d.targetFirst()
	from, to := servers[:1], servers[1:]
	if d.random.IntN(2) == 0 {
		from, to = to, from
	}
	return []Step{{Fault: FaultCut, From: from, To: to, OneWay: true}}
}

func drawOneSidedReset(d *draw) []Step {
	return []Step{{Fault: FaultIsolate, Servers: Names{d.target}, Mode: ModeHalfOpen}}
}

func drawQuorumPort(d *draw) []Step {
	d.port = PortQuorum
	return drawIsolation(d)
}

// drawElectionPort also resets the quorum links for a moment: election links are idle otherwise.
func drawElectionPort(d *draw) []Step {
	d.port = PortElection
	return append(drawIsolation(d),
		Step{Fault: FaultIsolate, Servers: Names{d.target}, Mode: ModeReset, Port: PortQuorum, ID: "nudge"},
		Step{Heal: "nudge"})
}

func drawDelay(d *draw) []Step {
	return []Step{{Fault: FaultDelay, From: Names{d.target}, Delay: d.between(5, 100), Jitter: d.between(5, 100)}}
}

func drawKillQuorum(d *draw) []Step {
	voters := slices.DeleteFunc(d.targetFirst(), func(name string) bool {
		id, _ := strconv.Atoi(name)
		return d.roles[name] == Observer || id > d.shape.Servers
	})
	return []Step{{Fault: FaultKill, Servers: voters[:d.shape.Servers/2+1]}}
}

func drawKillAll(*draw) []Step { return []Step{{Fault: FaultKill, Servers: Names{All}}} }

func drawRollingRestart(d *draw) []Step { return d.roll("") }

func drawRollingUpgrade(d *draw) []Step {
	return slices.Concat(d.roll(BuildOther), []Step{{Audit: Names{All}}}, d.roll(BuildOriginal))
}

func (d *draw) roll(build string) (steps []Step) {
	for _, name := range d.targetFirst() {
		steps = append(steps,
			Step{Fault: FaultKill, Servers: Names{name}, RestartAs: build},
			Step{Heal: All}, Step{Wait: WaitQuorum}, Step{Sleep: d.between(100, 400)})
	}
	return steps
}

// drawMidSync sends a server away, and breaks into the recovery that follows its return.
func drawMidSync(d *draw) []Step {
	strike := Step{Fault: FaultKill, Servers: Names{pick(d.random, Sender, Receiver)}}
	if d.random.IntN(2) == 0 {
		strike.Fault, strike.Mode = FaultIsolate, d.mode
	}
	packet := &PacketRef{Packet: pick(d.random, RecoveryPackets()...)}
	if d.random.IntN(2) == 0 {
		strike.Before = packet
	} else {
		strike.After = packet
	}
	return []Step{
		{Fault: FaultIsolate, Servers: Names{d.target}, Mode: ModeReset, ID: "away"},
		{Sleep: d.between(300, 800)}, strike, {Heal: "away"}, {Wait: WaitFault},
	}
}

func drawRestore(d *draw) []Step {
	return []Step{{Backup: Names{d.target}}, {Sleep: d.between(300, 800)}, {Fault: FaultRestore, Servers: Names{d.target}}}
}

// roleNames gives every server of a shape a name: L, F1, F2, ..., O1, ...
func roleNames(shape Shape) map[string]string {
	roles := map[string]string{"L": Leader}
	for i := range shape.Servers - 1 {
		roles["F"+strconv.Itoa(i+1)] = Follower
	}
	for i := range shape.Observers {
		roles["O"+strconv.Itoa(i+1)] = Observer
	}
	return roles
}
