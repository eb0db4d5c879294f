package workload

import (
	"fmt"
	"path"
	"time"

	"github.com/zkcheck/zkcheck/history"
)

const (
	setDir = "/set"
	// setDirSize keeps listings short.
	setDirSize = 100
	// setInterval is the time between adds, over all clients, while the set is small.
	setInterval = 2500 * time.Microsecond
)

func setWorkload() workload {
	return workload{
		Definition: Definition{
			Name:  "set",
			About: "write-once nodes, whose loss no later write can repair",
			Tests: []string{"read-your-writes", "durability", "convergence", "recovery"},
		},
		nodes: []string{setDir},
		least: 1,
		cast:  func(int, int) role { return role{name: "adder", step: addToSet} },
	}
}

func (p *Pool) setMember(n int64) string {
	return fmt.Sprintf("%s%s/d%d/n%d", p.root, setDir, n/setDirSize, n)
}

func addToSet(c *client) {
	n := c.setSize.Add(1) - 1
	node := c.setMember(n)
	if c.do(c.create(node)).Error == history.NoNode {
		c.update(c.create(path.Dir(node)))
		c.do(c.create(node))
	}
	switch c.rand.IntN(10) {
	case 0:
		c.do(list(path.Dir(node)))
	case 1, 2:
		c.do(read(c.setMember(c.rand.Int64N(n + 1))))
	case 3, 4, 5:
		c.do(read(node))
	}
	// Every audit reads every node, so the set grows only with the cube root of time:
	// to about 3,000 nodes in a minute, and 8,000 in ten.
	slowdown := 1 + float64(n)/1000
	c.rest(time.Duration(float64(setInterval) * float64(len(c.load.clients)) * slowdown * slowdown))
}
