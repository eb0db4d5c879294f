package workload

import (
	"bytes"
	"path"
	"testing"
	"time"

	"github.com/zkcheck/zkcheck/checker"
	"github.com/zkcheck/zkcheck/ensemble"
	"github.com/zkcheck/zkcheck/history"
)

// plot is a few operations by sessions a and b, both on server 1, on the nodes x and y.
type plot struct {
	*trial
	*tamperer
	a, b *Session
	x, y string
}

// plots each spoil one reply or event so as to break one guarantee.
var plots = []struct {
	breaks checker.Guarantee
	how    string
	play   func(p plot)
}{
	{checker.MonotonicReads, "an old reply after a new one", func(p plot) {
		old := p.replyTo(p.must(p.b, read(p.x)))
		p.must(p.a, p.write(p.x))
		p.must(p.b, read(p.x))
		p.replay(old)
		p.must(p.b, read(p.x))
	}},
	{checker.ReadYourWrites, "an old reply after a write", func(p plot) {
		old := p.replyTo(p.must(p.a, read(p.x)))
		p.must(p.a, p.write(p.x))
		p.replay(old)
		p.must(p.a, read(p.x))
	}},
	{checker.FIFOOrder, "two results exchanged", func(p plot) {
		p.swap(anyReply, func(first, second packet) []packet {
			first.xid, second.xid = second.xid, first.xid
			return []packet{first, second}
		})
		p.a.Pipeline(p.t.Context(), []history.Event{p.write(p.x), p.write(p.x)})
	}},
	{checker.LinearizableWrites, "a refused compare-and-set acknowledged", func(p plot) {
		won := p.replyTo(p.must(p.a, expecting(0, p.write(p.x))))
		p.misreport(anyReply, won)
		p.b.Do(p.t.Context(), expecting(0, p.write(p.x)))
	}},
	{checker.SequentialConsistency, "a value that nobody wrote", func(p plot) {
		p.once(anyReply, func(reply *packet) { reply.body[lengthSize] = '?' })
		p.must(p.b, read(p.x))
	}},
	{checker.BarrierReads, "an old value behind a barrier", func(p plot) {
		old := p.replyTo(p.must(p.b, read(p.x)))
		p.must(p.a, p.write(p.x))
		p.must(p.b, p.write(p.y))
		p.misreport(anyReply, old)
		p.must(p.b, read(p.x))
	}},
	{checker.Durability, "a node left out of the only audit", func(p plot) {
		p.hideFromAudit([]int{2})
	}},
	{checker.Convergence, "a node left out of one server's audit", func(p plot) {
		p.hideFromAudit(p.Servers())
	}},
	{checker.AtomicMulti, "half of a multi", func(p plot) {
		old := p.replyTo(p.must(p.b, read(p.y)))
		p.must(p.a, multi(p.write(p.x), p.write(p.y)))
		p.must(p.b, read(p.x))
		p.misreport(anyReply, old)
		p.must(p.b, read(p.y))
	}},
	{checker.SequentialNodes, "a suffix given twice", func(p plot) {
		first := p.replyTo(p.must(p.a, sequential(p.create(p.x+"/n-"))))
		p.misreport(anyReply, first)
		p.must(p.b, sequential(p.create(p.x+"/n-")))
	}},
	{checker.EphemeralNodes, "a node that outlives its session", func(p plot) {
		node := p.must(p.a, ephemeral(p.create(p.x+"/e"))).Path
		alive := p.replyTo(p.must(p.b, read(node)))
		p.a.Close(p.t.Context())
		p.must(p.b, p.write(p.y))
		p.misreport(anyReply, alive)
		p.b.Do(p.t.Context(), read(node))
	}},
	{checker.EphemeralNodes, "a node that dies before its session", func(p plot) {
		node := p.x + "/e"
		absent := p.replyTo(p.b.Do(p.t.Context(), read(node)))
		p.must(p.a, ephemeral(p.create(node)))
		p.must(p.b, p.write(p.y))
		p.misreport(anyReply, absent)
		p.b.Do(p.t.Context(), read(node))
		p.must(p.a, p.write(p.y))
	}},
	{checker.Watches, "an event dropped", func(p plot) {
		p.must(p.b, watching(read(p.x)))
		p.set(func(next packet) ([]packet, bool) {
			if anyEvent(next) {
				return nil, true
			}
			return []packet{next}, false
		})
		p.must(p.a, p.write(p.x))
		p.must(p.b, read(p.x))
	}},
	{checker.Watches, "an event after the change was seen", func(p plot) {
		p.must(p.b, watching(read(p.x)))
		p.swap(anyEvent, func(event, reply packet) []packet { return []packet{reply, event} })
		p.must(p.b, p.write(p.x))
		p.must(p.b, read(p.x))
	}},
	{checker.Watches, "an event for another node", func(p plot) {
		p.must(p.b, watching(read(p.x)))
		p.once(anyEvent, func(event *packet) { event.body[len(event.body)-1] = 'y' })
		p.must(p.a, p.write(p.x))
		p.must(p.b, read(p.y))
	}},
	{checker.LockFencing, "a superseded holder's write acknowledged", func(p plot) {
		holder := p.open(1)
		stale := p.acquire(holder, 0)
		accepted := p.replyTo(p.must(p.a, stale()))
		holder.Close(p.t.Context())
		p.must(p.b, p.acquire(p.b, 1)())
		p.misreport(anyReply, accepted)
		p.a.Do(p.t.Context(), stale())
	}},
	{checker.Recovery, "a server left unreachable", func(p plot) {
		if p.honest {
			p.Audit(p.t.Context(), p.Servers(), patience)
			return
		}
		p.addresses[3] = ""
		p.Audit(p.t.Context(), []int{3}, 200*time.Millisecond)
	}},
}

// hideFromAudit creates a node, and leaves it out of one listing of an audit of servers.
func (p plot) hideFromAudit(servers []int) {
	before := p.replyTo(p.must(p.a, list(p.root)))
	node := p.must(p.a, p.create(p.root+"/hidden")).Path
	p.misreport(func(reply packet) bool { return bytes.Contains(reply.body, []byte(path.Base(node))) }, before)
	p.Audit(p.t.Context(), servers, patience)
}

// acquire takes the free lock at x, and returns a source of fenced writes to y.
func (p plot) acquire(s *Session, token int64) func() history.Event {
	node := p.must(s, ephemeral(sequential(p.create(p.x+"/"+lockPrefix)))).Created
	granted := p.must(s, list(p.x)).Zxid
	s.note(history.Event{Type: history.LockNote, Event: history.Acquired, Path: node, Token: history.Some(token), Zxid: granted})
	return func() history.Event {
		fenced := multi(check(node), p.write(p.y))
		fenced.Token = history.Some(token)
		return fenced
	}
}

func testTampering(t *testing.T, e *ensemble.Ensemble) {
	covered := map[checker.Guarantee]bool{}
	for _, test := range plots {
		covered[test.breaks] = true
		for _, want := range []checker.Status{checker.Held, checker.Violated} {
			t.Run(string(test.breaks)+"/"+test.how+"/"+string(want), func(t *testing.T) {
				p := plot{tamperer: newTamperer(t, e)}
				p.honest = want == checker.Held
				p.trial = newTrial(t, p.tamperer, Options{})
				p.a, p.b, p.x, p.y = p.open(1), p.open(1), p.root+"/x", p.root+"/y"
				for _, node := range []string{p.root, p.x, p.y} {
					p.must(p.a, p.create(node))
				}
				test.play(p)
				result := p.check()
				if got := row(result, test.breaks); got.Status != want || (result.Verdict == checker.Fail) == p.honest {
					t.Errorf("verdict %s with %+v", result.Verdict, got)
				}
			})
		}
	}
	for _, d := range checker.Definitions() {
		if d.Promised && !covered[d.Name] {
			t.Errorf("no plot breaks %s", d.Name)
		}
	}
}
