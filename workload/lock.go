package workload

import (
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/zkcheck/zkcheck/history"
)

const (
	lockPrefix = "lock-"
	// guardedSuffix turns a lock's path into that of the register that it guards.
	guardedSuffix = "-guarded"
	// stallOdds is the number of holds for each that stalls until the lock is lost.
	stallOdds = 300
	// contendersPerLock fill one lock before the next is used.
	contendersPerLock = 4
)

var (
	lockNodes = numbered("/lock", "l", 3)
	locks     = lockNodes[1:]
)

func lockWorkload() workload {
	nodes := slices.Clone(lockNodes)
	for _, lock := range locks {
		nodes = append(nodes, lock+guardedSuffix)
	}
	return workload{
		Definition: Definition{
			Name:  "lock",
			About: "the lock recipe, with fencing tokens that guard a register against holders that stall",
			Tests: []string{"lock-fencing", "sequential-nodes"},
		},
		nodes: nodes,
		least: 2,
		cast: func(i, _ int) role {
			k := &contender{lock: locks[i/contendersPerLock%len(locks)]}
			if i == 0 {
				k.stallAt = 3 // so that even a short run has a stall
			}
			return role{name: "contender", step: k.step, pace: 5 * time.Millisecond}
		},
	}
}

// contender takes a lock in its lease. It writes through its main session, as a holder would
// to a store that knows nothing of the lock's session. zk.Lock will not do: it can succeed
// while owning nothing.
type contender struct {
	lock           string
	holds, stallAt int
}

func (k *contender) step(c *client) {
	if !c.holdLease() {
		return
	}
	lock := c.root + k.lock
	node := c.mend(c.doIn(c.lease, ephemeral(sequential(c.create(lock+"/"+lockPrefix))))).Created
	token, err := strconv.ParseInt(strings.TrimPrefix(path.Base(node), lockPrefix), 10, 64)
	if err != nil {
		c.endLease() // the node may exist, under a name that the client does not know
		return
	}
	granted, ok := awaitLock(c, node)
	if !ok {
		c.endLease()
		return
	}
	belief := history.Event{Type: history.LockNote, Event: history.Acquired, Path: node, Token: history.Some(token), Zxid: granted}
	c.lease.note(belief)

	k.holds++
	stalls := k.holds == k.stallAt || c.chance(stallOdds)
	if stalls {
		c.stallUntilGone(node)
		c.rest(30 * time.Millisecond) // for the next holder to take over
	}
	for range 1 + c.rand.IntN(2) {
		fenced := multi(check(node), c.write(lock+guardedSuffix))
		fenced.Token = belief.Token
		if done := c.do(fenced); done.Error == history.NoNode && done.Ops[1].Error != 0 {
			c.repair()
		}
	}
	c.do(read(lock + guardedSuffix))

	belief.Event = history.Released
	c.lease.note(belief)
	if stalls || !succeeded(c.doIn(c.lease, remove(node))) {
		c.endLease()
	}
}

// awaitLock waits until node is the first in its directory, and returns the zxid of the
// listing that showed so.
func awaitLock(c *client, node string) (history.Zxid, bool) {
	dir := path.Dir(node)
	for c.shift.working.Err() == nil {
		queue := c.doIn(c.lease, list(dir))
		place := slices.Index(queue.Children, path.Base(node))
		if place <= 0 {
			return queue.Zxid, place == 0
		}
		told := c.lease.notifications()
		// A read, unlike an exists, leaves no watch behind if the node has gone already.
		if succeeded(c.doIn(c.lease, watching(read(dir+"/"+queue.Children[place-1])))) {
			c.lease.awaitNotification(c.shift.working, told, leaseTimeout)
		}
	}
	return 0, false
}
