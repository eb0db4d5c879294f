package simulate

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/zkcheck/zkcheck/history"
)

const (
	servers   = 3
	firstZxid = history.Zxid(1) << 32
	// damageReach is how many states of a key a damaged read can go back.
	damageReach = 4
)

// state is what a node held from one transaction on.
type state struct {
	zxid    history.Zxid
	value   string
	version int32
}

type node struct {
	path   string
	states []state // the recent ones, oldest first
}

type phase int

const (
	idle phase = iota
	sent
	answered
)

type client struct {
	phase    phase
	server   int // 0 is the leader
	seen     history.Zxid
	versions []int32 // the last seen, by key
	key      int
	event    history.Event
}

// request is an update that is still on its way to the leader after its client gave up.
type request struct {
	key   int
	event history.Event
}

type ensemble struct {
	Config
	random  *rand.Rand
	now     time.Duration
	nodes   []node
	clients []client
	applied [servers]history.Zxid // by the leader first
	late    []request
	started int
}

func newEnsemble(c Config) *ensemble {
	c.Clients, c.Keys = max(c.Clients, 1), max(c.Keys, 1)
	e := &ensemble{
		Config:  c,
		random:  rand.New(rand.NewPCG(uint64(c.Seed), 0)),
		nodes:   make([]node, c.Keys),
		clients: make([]client, c.Clients),
	}
	e.applied[0] = firstZxid
	for key := range e.nodes {
		e.nodes[key].path = "/r" + strconv.Itoa(key)
	}
	for i := range e.clients {
		e.clients[i] = client{server: i % servers, versions: make([]int32, c.Keys)}
	}
	return e
}

// run moves one random client a step at a time. Client 0 first creates the keys, alone.
func (e *ensemble) run(yield func(history.Event) bool) {
	for finished := 0; finished < e.Operations; {
		process := 0
		if finished >= e.Keys {
			process = e.random.IntN(e.Clients)
		}
		c := &e.clients[process]
		e.now += time.Duration(1+e.random.IntN(20)) * time.Microsecond
		switch c.phase {
		case idle:
			if e.started == e.Operations {
				continue
			}
			e.invoke(c, process)
		case sent:
			e.serve(c)
			c.phase = answered
			continue
		case answered:
			e.hint(c)
			c.phase = idle
			finished++
		}
		c.event.Time = e.now
		if !yield(c.event) {
			return
		}
	}
}

func (e *ensemble) chance(share float64) bool { return share > 0 && e.random.Float64() < share }

func (e *ensemble) invoke(c *client, process int) {
	c.phase, c.key = sent, e.random.IntN(e.Keys)
	c.event = history.Event{Type: history.Invoke, Process: process, F: history.Read}
	switch {
	case e.started < e.Keys:
		c.key, c.event.F = e.started, history.Create
	case e.chance(e.Syncs):
		c.event.F = history.Sync
	case e.chance(0.5):
		c.event.F = history.Write
		if e.chance(e.CAS) {
			c.event.Expect = history.Some(c.versions[c.key])
		}
	}
	if c.event.F == history.Create || c.event.F == history.Write {
		c.event.Value = history.Some("R" + strconv.Itoa(e.started))
	}
	c.event.Path = e.nodes[c.key].path
	if e.chance(0.02) {
		c.server = e.random.IntN(servers)
	}
	e.started++
}

// serve turns the client's invoke into its completion.
func (e *ensemble) serve(c *client) {
	if len(e.late) > 0 && e.chance(0.05) {
		e.commit(e.late[0].key, &e.late[0].event)
		e.late = e.late[1:]
	}
	invoke := c.event
	c.event.Type = history.OK
	switch {
	case invoke.F == history.Read:
		e.read(c)
	case invoke.F == history.Sync:
		c.event.Zxid = e.applied[0]
	case invoke.F == history.Write && e.chance(e.Unknown):
		switch e.random.IntN(3) {
		case 0:
			e.commit(c.key, &c.event)
		case 1:
			e.late = append(e.late, request{c.key, invoke})
		}
		c.event = invoke
		c.event.Type, c.event.Error = history.Info, history.ConnectionLoss
	case invoke.F == history.Write && e.chance(e.Damage):
		before := slices.Clone(e.nodes[c.key].states)
		e.commit(c.key, &c.event)
		e.nodes[c.key].states = before
	default:
		e.commit(c.key, &c.event)
	}
	c.seen = max(c.seen, c.event.Zxid)
	if c.event.Version.Set {
		c.versions[c.key] = c.event.Version.Value
	}
}

// commit has the leader order an update, and puts the reply in it.
func (e *ensemble) commit(key int, update *history.Event) {
	e.applied[0]++
	update.Zxid = e.applied[0]
	n := &e.nodes[key]
	next := state{zxid: update.Zxid, value: update.Value.Value}
	if update.F == history.Write {
		version := n.states[len(n.states)-1].version
		if update.Expect.Set && update.Expect.Value != version {
			update.Type, update.Error = history.Fail, history.BadVersion
			return
		}
		next.version = version + 1
	}
	if keep := e.Lag + damageReach + 1; len(n.states) > 2*keep {
		n.states = slices.Delete(n.states, 0, len(n.states)-keep)
	}
	n.states = append(n.states, next)
	update.Version, update.Mzxid = history.Some(next.version), next.zxid
}

func (e *ensemble) read(c *client) {
	created := firstZxid + history.Zxid(e.Keys)
	behind := e.applied[0] - history.Zxid(e.random.IntN(e.Lag+1))
	at := max(e.applied[c.server], c.seen, behind, created)
	e.applied[c.server] = at
	states := e.nodes[c.key].states
	i := len(states) - 1
	for states[i].zxid > at {
		i--
	}
	if e.chance(e.Damage) {
		i = max(0, i-1-e.random.IntN(damageReach))
		at = states[i].zxid
	}
	s := states[i]
	c.event.Value, c.event.Version = history.Some(s.value), history.Some(s.version)
	c.event.Zxid, c.event.Mzxid = at, s.zxid
}

// hint leaves in the completion what the Config lets it tell.
func (e *ensemble) hint(c *client) {
	if e.Hints == AllHints {
		c.event.Session, c.event.Server = history.SessionID(0x1001+c.event.Process), c.server+1
		return
	}
	c.event.Zxid, c.event.Mzxid = 0, 0
	if e.Hints == NoHints {
		c.event.Version = history.Optional[int32]{}
	}
}
