package workload

import "time"

const (
	queueDir = "/sequence"
	// queueLength is about how many items the consumers leave waiting.
	queueLength = 8
)

func sequenceWorkload() workload {
	return workload{
		Definition: Definition{
			Name:  "sequence",
			About: "sequential nodes used as a queue",
			Tests: []string{"sequential-nodes", "linearizable-writes"},
		},
		nodes: []string{queueDir},
		least: 1,
		cast:  func(int, int) role { return role{name: "queuer", step: useQueue, pace: 8 * time.Millisecond} },
	}
}

func useQueue(c *client) {
	dir := c.root + queueDir
	put := sequential(c.create(dir + "/item-"))
	if c.chance(10) {
		put = multi(put, sequential(c.create(dir+"/item-")))
	}
	c.update(put)

	// Consumers race for the head, and those that lose are refused.
	items := c.do(list(dir)).Children
	for _, item := range items[:max(0, len(items)-queueLength)] {
		if succeeded(c.do(read(dir + "/" + item))) {
			c.do(remove(dir + "/" + item))
		}
	}
}
