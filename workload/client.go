package workload

import (
	"context"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/zkcheck/zkcheck/history"
)

const (
	// failureRest keeps a client whose calls fail at once from spinning.
	failureRest = 5 * time.Millisecond
	// moveTimeout is short because a cut-off follower neither takes nor refuses a session
	// that has seen nothing newer than it has.
	moveTimeout = 250 * time.Millisecond
)

// client is one worker of a Load. It replaces its session when that has ended.
type client struct {
	*Pool
	load   *Load
	role   role
	name   string
	number int
	server int
	rand   *rand.Rand
	shift  *shift

	session atomic.Pointer[Session]
	// lease is a second session with a short timeout, for roles that let sessions expire.
	lease *Session
	// lookouts are sessions on each server, for roles that look at them all.
	lookouts map[int]*Session
	// shorten asks the client to carry on in a session with a short timeout, and to send
	// that session back.
	shorten atomic.Pointer[chan *Session]
	// short says that the main session has a short timeout.
	short bool
}

func (c *client) work() {
	for c.rest(c.role.pace) {
		if c.shorten.Load() != nil {
			c.takeShortSession()
		}
		if s := c.session.Load(); (s == nil || s.Ended()) && !c.open(c.shift.working, longSession) {
			c.rest(failureRest)
			continue
		}
		c.role.step(c)
	}
	// A short session could expire during the pause, which is a transaction.
	c.endLease()
	if c.short {
		retire(c.shift.calls, c.session.Load())
	}
}

func (c *client) options(name string, timeout time.Duration) SessionOptions {
	return SessionOptions{Name: name, Server: c.server, Timeout: timeout, CallTimeout: c.role.callTimeout}
}

// open gives the client a new main session.
func (c *client) open(ctx context.Context, timeout time.Duration) bool {
	s, err := c.Open(ctx, c.options(c.name, timeout))
	if err != nil {
		return false
	}
	c.session.Store(s)
	c.short = timeout < longSession
	return true
}

func (c *client) takeShortSession() {
	reply := c.shorten.Swap(nil)
	if reply == nil {
		return
	}
	retire(c.shift.calls, c.session.Load())
	if c.open(c.shift.working, shortSession) {
		*reply <- c.session.Load()
	}
}

// retire closes a session, or abandons it if ctx has ended.
func retire(ctx context.Context, s *Session) {
	switch {
	case s == nil:
	case ctx.Err() != nil:
		s.Abandon()
	default:
		s.Close(ctx)
	}
}

// do performs op in the main session.
func (c *client) do(op history.Event) history.Event { return c.doIn(c.session.Load(), op) }

// doIn neither sends nor records anything once the client is to wind up, or s has ended.
func (c *client) doIn(s *Session, op history.Event) history.Event {
	if s.Ended() || !c.throttle(c.shift.working, 1) {
		return history.Event{Type: history.Fail, Error: history.NotSent}
	}
	done := s.Do(c.shift.calls, op)
	if !ordered(done) {
		c.rest(failureRest)
	}
	return done
}

// update is do for an update that only the loss of the workload's own nodes can make fail
// with NoNode.
func (c *client) update(op history.Event) history.Event { return c.mend(c.do(op)) }

// mend puts the workload's own nodes back if done failed for lack of one, so that the run goes on.
func (c *client) mend(done history.Event) history.Event {
	if done.Error == history.NoNode {
		c.repair()
	}
	return done
}

func (c *client) repair() {
	c.do(c.create(c.root))
	for _, node := range c.load.nodes {
		c.do(c.create(node))
	}
}

func (c *client) pipeline(ops []history.Event) {
	if c.throttle(c.shift.working, len(ops)) {
		c.session.Load().Pipeline(c.shift.calls, ops)
	}
}

// move takes a session to another server, if that server will have it.
func (c *client) move(s *Session) {
	if target, ok := c.otherServer(c.rand, s.Server()); ok && c.throttle(c.shift.working, 1) {
		ctx, cancel := context.WithTimeout(c.shift.calls, moveTimeout)
		defer cancel()
		_ = s.Move(ctx, target, MoveOptions{}) // the history has the outcome
	}
}

// otherServer draws a server other than that one.
func (p *Pool) otherServer(r *rand.Rand, server int) (int, bool) {
	servers := p.cluster.Servers()
	if len(servers) < 2 {
		return 0, false
	}
	if other := pick(r, servers[1:]); other != server {
		return other, true
	}
	return servers[0], true
}

// rest sleeps for a random time that averages mean. It reports whether the shift goes on.
func (c *client) rest(mean time.Duration) bool {
	if mean > 0 {
		mean = mean/2 + time.Duration(c.rand.Int64N(int64(mean)))
	}
	return sleep(c.shift.working, mean)
}

// chance reports true once in n times.
func (c *client) chance(n int) bool { return c.rand.IntN(n) == 0 }

func pick[T any](r *rand.Rand, choices []T) T { return choices[r.IntN(len(choices))] }

// node draws one of the nodes, which are relative to the root.
func (c *client) node(nodes []string) string { return c.root + pick(c.rand, nodes) }

// shuffled returns the nodes, which are relative to the root, in a random order.
func (c *client) shuffled(nodes []string) []string {
	shuffled := make([]string, len(nodes))
	for i, j := range c.rand.Perm(len(nodes)) {
		shuffled[i] = c.root + nodes[j]
	}
	return shuffled
}

// uniqueNode returns a path in dir, which is relative to the root, that the run has not used.
func (c *client) uniqueNode(dir string) string { return c.root + dir + "/" + c.newValue().Value }
