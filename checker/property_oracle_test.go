package checker_test

import (
	"math"

	"github.com/anishathalye/porcupine"

	"github.com/zkcheck/zkcheck/checker"
	"github.com/zkcheck/zkcheck/history"
)

// The oracles restate the guarantees as naively as possible, and share no code with the checker.

func (c *call) isRead() bool   { return c.F == history.Read || c.F == history.Exists }
func (c *call) isUpdate() bool { return !c.isRead() && c.F != history.Sync }
func (c *call) isOpen() bool   { return c.Type == history.Info }

// saysNothing is true of a sync, and of a failure that is no refusal by the leader.
func (c *call) saysNothing() bool {
	return c.F == history.Sync || c.Type == history.Fail && c.Error >= history.NotSent
}

func (c *call) endsBefore(other *call) bool { return !c.isOpen() && c.returned < other.invoked }

// sentBefore reports whether one session sent two calls in this order, and had both answered.
func (c *call) sentBefore(other *call) bool {
	same := c.Session == other.Session && (c.Session != 0 || c.Process == other.Process)
	return same && c.invoked < other.invoked && !c.isOpen() && !other.isOpen()
}

// mustPrecede says whether a guarantee puts a before b.
func mustPrecede(g checker.Guarantee, calls []call, a, b *call) bool {
	if b.isUpdate() && a.endsBefore(b) {
		return true
	}
	switch g {
	case checker.Linearizability:
		return a.endsBefore(b) || a.sentBefore(b)
	case checker.SequentialConsistency:
		return a.sentBefore(b)
	case checker.MonotonicReads:
		return a.sentBefore(b) && a.isRead() && b.isRead()
	case checker.ReadYourWrites:
		return a.sentBefore(b) && a.isUpdate() && a.Type == history.OK && b.isRead() && a.Path == b.Path
	case checker.FIFOOrder:
		return a.sentBefore(b) && a.isUpdate() && b.isUpdate()
	}
	for i := range calls {
		c := &calls[i]
		barrier := g == checker.SyncReads && c.F == history.Sync || g == checker.BarrierReads && c.isUpdate() && !c.saysNothing()
		if barrier && b.isRead() && c.sentBefore(b) && a.endsBefore(c) {
			return true
		}
	}
	return false
}

// answers applies a call, and reports whether its reply is the one that the tree gives.
func (t *tree) answers(c *call, zxid history.Zxid) bool {
	if c.isUpdate() {
		refusal := t.update(&c.Event, zxid)
		if c.isOpen() || refusal != 0 || c.Error != 0 {
			return c.isOpen() || refusal == c.Error
		}
	}
	n := t[keyOf(&c.Event)]
	if c.Error == history.NoNode || !n.exists && c.isRead() {
		return c.Error == history.NoNode && !n.exists
	}
	return (c.F != history.Read || c.Value.Value == n.value) &&
		(!c.Version.Set || c.Version.Value == n.version) && (c.Mzxid == 0 || c.Mzxid == n.mzxid)
}

// bruteForce tries every order of the calls, and every zxid for those of unknown outcome.
func bruteForce(g checker.Guarantee, s shape, calls []call) bool {
	type state struct {
		done uint
		tree tree
		zxid history.Zxid
	}
	var needed uint
	var lastZxid history.Zxid
	before := make([]uint, len(calls))
	for i := range calls {
		c := &calls[i]
		if lastZxid = max(lastZxid, c.Zxid, c.Mzxid); c.isOpen() || c.saysNothing() || g == checker.LinearizableWrites && c.isRead() {
			continue
		}
		needed |= 1 << i
		for j := range calls {
			if mustPrecede(g, calls, c, &calls[j]) {
				before[j] |= 1 << i
			}
		}
	}
	tried := map[state]bool{}
	var search func(at state) bool
	search = func(at state) bool {
		if at.done&needed == needed {
			return true
		}
		if tried[at] {
			return false
		}
		tried[at] = true
		for i := range calls {
			c := &calls[i]
			if at.done&(1<<i) != 0 || before[i]&^at.done != 0 || needed&(1<<i) == 0 && !c.isOpen() {
				continue
			}
			low, high := c.Zxid, c.Zxid
			if c.isOpen() && s.zxids {
				low, high = at.zxid+1, lastZxid
			}
			for zxid := low; zxid <= high; zxid++ {
				next := state{at.done | 1<<i, at.tree, zxid}
				inOrder := !s.zxids || zxid > at.zxid || zxid == at.zxid && c.isRead()
				if inOrder && next.tree.answers(c, zxid) && search(next) {
					return true
				}
			}
		}
		return false
	}
	return search(state{tree: s.firstTree()})
}

// plainPorcupine checks linearizability as Porcupine's users do, knowing nothing of zxids.
func plainPorcupine(s shape, calls []call) bool {
	var operations []porcupine.Operation
	for _, c := range calls {
		operation := porcupine.Operation{Input: &c, Call: int64(c.invoked), Return: int64(c.returned)}
		if c.Mzxid = 0; c.isOpen() {
			operation.Return = math.MaxInt64
		}
		if !c.saysNothing() {
			operations = append(operations, operation)
		}
	}
	return porcupine.CheckOperations(porcupine.Model{
		Init: func() any { return s.firstTree() },
		Step: func(state, input, _ any) (bool, any) {
			t := state.(tree)
			return t.answers(input.(*call), 0), t
		},
	}, operations)
}
