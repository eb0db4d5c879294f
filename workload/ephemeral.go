package workload

import "time"

const membersDir = "/ephemeral"

func ephemeralWorkload() workload {
	return workload{
		Definition: Definition{
			Name:  "ephemeral",
			About: "group membership, with sessions that close and sessions that expire",
			Tests: []string{"ephemeral-nodes"},
		},
		nodes: []string{membersDir},
		least: 1,
		cast: func(i, _ int) role {
			return role{name: "member", step: (&member{turns: i}).step, pace: 20 * time.Millisecond}
		},
	}
}

// member joins the group in its lease, and looks at the group from its main session.
type member struct{ turns int }

func (m *member) step(c *client) {
	if !c.holdLease() {
		return
	}
	defer c.endLease()
	node := c.uniqueNode(membersDir)
	if !succeeded(c.mend(c.doIn(c.lease, ephemeral(c.create(node))))) {
		return
	}
	lookAtGroup(c, node)
	switch c.rand.IntN(4) {
	case 0:
		c.move(c.lease) // the node must outlive the connection
	case 1:
		c.do(c.create(node + "/child")) // refused: an ephemeral node has no children
	}
	c.rest(30 * time.Millisecond)
	c.doIn(c.lease, read(node))

	if m.turns++; m.turns%4 == 2 {
		c.stallUntilGone(node)
	}
	c.endLease()
	lookAtGroup(c, node)
}

// lookAtGroup reads behind a barrier, so that neither presence nor absence can be put down to lag.
func lookAtGroup(c *client, node string) {
	if !ordered(c.do(c.barrier(c.root + membersDir))) {
		return
	}
	c.do(read(node))
	if members := c.do(list(c.root + membersDir)).Children; len(members) > 0 {
		c.do(exists(c.root + membersDir + "/" + pick(c.rand, members)))
	}
}
