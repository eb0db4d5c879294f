package workload

import (
	"fmt"
	"time"

	"github.com/zkcheck/zkcheck/history"
)

// A read strategy is a workload on one node, with a writer, a reader and a probe on each
// server. In its history, the writers' operations are the Writes of that node, the readers'
// end in a Read, and every Exists is a plain look at what a server shows.
const (
	// StrategyNode is that node, relative to the root.
	StrategyNode = "/reads"
	// StrategyClientsPerServer is how many clients a strategy needs for each server.
	StrategyClientsPerServer = 3
	// StrategyPace is the mean rest of a strategy's readers and writers.
	StrategyPace = 10 * time.Millisecond

	probePace = time.Millisecond
)

// Strategy is a way to get fresh reads. Its name is that of a workload that Definitions leaves out.
type Strategy struct {
	Definition
	// WaitsForAll says that a write is done only once every server shows it.
	WaitsForAll bool
	// before returns what a reader does before each read.
	before func(p *Pool) history.Event
}

// Strategies lists the ways to read that compare-reads measures.
func Strategies() []Strategy {
	define := func(name, about, tests string) Definition {
		return Definition{Name: name, About: about, Tests: []string{tests}}
	}
	return []Strategy{
		{Definition: define("plain", "read from the session's own server", "monotonic-reads")},
		{
			Definition: define("sync", "call sync, then read", "monotonic-reads"),
			before:     func(p *Pool) history.Event { return syncTo(p.root + StrategyNode) },
		},
		{
			Definition: define("barrier", "send a write through the log, then read", "barrier-reads"),
			before:     func(p *Pool) history.Event { return p.barrier(p.root) },
		},
		{
			Definition:  define("wait-for-all", "read plainly; writers wait until every server shows the write", "monotonic-reads"),
			WaitsForAll: true,
		},
	}
}

func (s Strategy) workload() workload {
	return workload{
		Definition: s.Definition,
		nodes:      []string{StrategyNode},
		least:      1,
		cast: func(i, servers int) role {
			switch i / servers % StrategyClientsPerServer {
			case 0:
				return role{name: "writer", step: s.write, pace: StrategyPace, callTimeout: defaultCallTimeout}
			case 1:
				return role{name: "reader", step: s.read, pace: StrategyPace, callTimeout: defaultCallTimeout}
			}
			return role{name: "probe", step: func(c *client) { c.do(exists(c.root + StrategyNode)) }, pace: probePace}
		},
	}
}

func (s Strategy) read(c *client) {
	if s.before == nil || ordered(c.do(s.before(c.Pool))) {
		c.do(read(c.root + StrategyNode))
	}
}

func (s Strategy) write(c *client) {
	written := c.update(c.write(c.root + StrategyNode))
	if !s.WaitsForAll || !succeeded(written) {
		return
	}
	for _, server := range c.cluster.Servers() {
		for !shows(c, server, written) {
			if !c.rest(probePace) {
				return
			}
		}
	}
}

// shows reports whether a server has applied a write.
func shows(c *client, server int, written history.Event) bool {
	s := c.lookouts[server]
	if s == nil || s.Ended() {
		var err error
		s, err = c.Open(c.shift.working, SessionOptions{Name: fmt.Sprintf("%s on server %d", c.name, server), Server: server})
		if err != nil {
			return false
		}
		c.lookouts[server] = s
	}
	return c.doIn(s, exists(written.Path)).Mzxid >= written.Mzxid
}
