package workload

import (
	"time"

	"github.com/zkcheck/zkcheck/history"
)

var (
	registerNodes = numbered("/register", "k", 5)
	registers     = registerNodes[1:]
)

func registerWorkload() workload {
	return workload{
		Definition: Definition{
			Name:  "register",
			About: "reads, writes and compare-and-sets on a few keys, with sessions that move between servers",
			Tests: []string{
				"monotonic-reads", "read-your-writes", "fifo-order", "linearizable-writes",
				"sequential-consistency", "barrier-reads",
			},
		},
		nodes: registerNodes,
		least: 1,
		cast: func(i, servers int) role {
			switch {
			case i == 1:
				return role{name: "mover", step: moveAndRead, pace: 30 * time.Millisecond, callTimeout: 2 * moveTimeout}
			case i > 1 && i <= 1+servers:
				// Only a client that never writes goes on reading from a cut-off follower.
				return role{name: "reader", step: readRegister, pace: 2 * time.Millisecond}
			}
			return role{name: "writer", step: useRegister}
		},
	}
}

func readRegister(c *client) { c.do(read(c.node(registers))) }

func useRegister(c *client) {
	key := c.node(registers)
	switch n := c.rand.IntN(100); {
	case n < 45:
		c.do(read(key))
	case n < 75:
		c.update(c.write(key))
	case n < 92:
		if seen := c.do(read(key)); succeeded(seen) {
			c.update(expecting(seen.Version.Value, c.write(key)))
		}
	case n < 97:
		if succeeded(c.do(syncTo(key))) {
			c.do(read(key))
		}
	default:
		burst := make([]history.Event, 2+c.rand.IntN(4))
		for i := range burst {
			burst[i] = c.write(key)
			if c.chance(2) {
				key = c.node(registers)
			}
		}
		c.pipeline(burst)
	}
}

// moveAndRead sees the newest state that it can, and at once asks another server for it.
func moveAndRead(c *client) {
	key := c.node(registers)
	if c.chance(2) {
		c.update(c.write(key))
	} else {
		c.do(read(key))
	}
	c.move(c.session.Load())
	if succeeded(c.do(read(key))) {
		readRegister(c)
	}
}
