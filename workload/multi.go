package workload

import (
	"math"
	"slices"
	"time"

	"github.com/zkcheck/zkcheck/history"
)

const pairsDir = "/multi/pairs"

var (
	multiNodes = numbered("/multi", "k", 4)
	multiKeys  = multiNodes[1:]
)

func multiWorkload() workload {
	return workload{
		Definition: Definition{
			Name:  "multi",
			About: "transactions over several nodes, some aborted, and reads that could see half of one",
			Tests: []string{"atomic-multi", "linearizable-writes"},
		},
		nodes: append(slices.Clone(multiNodes), pairsDir),
		least: 2,
		cast: func(i, _ int) role {
			if i%2 == 1 {
				return role{name: "inspector", step: inspectMultis, pace: 4 * time.Millisecond}
			}
			return role{name: "transactor", step: (&transactor{}).step, pace: 2 * time.Millisecond}
		},
	}
}

type transactor struct {
	// pair is the stem of two nodes that were created together, and will be deleted together.
	pair string
}

func (t *transactor) step(c *client) {
	keys := c.shuffled(multiKeys)[:2+c.rand.IntN(len(multiKeys)-1)]
	writes := make([]history.Event, len(keys))
	for i, key := range keys {
		writes[i] = c.write(key)
	}
	switch n := c.rand.IntN(10); {
	case n < 4:
		c.update(multi(writes...))
	case n < 6: // aborts if another client comes between
		if seen := c.do(read(keys[0])); succeeded(seen) {
			c.update(multi(append(writes[1:], expecting(seen.Version.Value, check(keys[0])))...))
		}
	case n < 8: // aborts, after parts that would have succeeded
		doomed := c.create(c.uniqueNode(pairsDir))
		c.update(multi(append(writes, doomed, expecting(math.MaxInt32, check(keys[0])))...))
		c.do(read(keys[0]))
		c.do(exists(doomed.Path))
	case t.pair == "":
		t.pair = c.uniqueNode(pairsDir)
		c.update(multi(c.create(t.pair+"a"), writes[0], c.create(t.pair+"b")))
	default:
		if ordered(c.do(multi(remove(t.pair+"a"), remove(t.pair+"b")))) {
			t.pair = ""
		}
	}
}

func inspectMultis(c *client) {
	for _, key := range c.shuffled(multiKeys) {
		c.do(read(key))
	}
	if c.chance(2) {
		c.do(list(c.root + pairsDir))
	}
}
