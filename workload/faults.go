package workload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"
)

const (
	// faultTimeout bounds each wait for a client fault to get its chance.
	faultTimeout = 3 * time.Second
	// doomedWork is how long a session that is to expire works first.
	doomedWork = 100 * time.Millisecond
)

var errNoSession = errors.New("no workload client has a connected session")

// cut silences the sockets of one server's clients.
type cut struct {
	server         int
	packets, dials atomic.Int64
}

// CutOff silences the sockets of all sessions on a server, and lets no new one connect.
// Healing delivers what was held, and returns the evidence, or "" if no client was affected.
func (p *Pool) CutOff(server int) (heal func() (evidence string)) {
	c := &cut{server: server}
	p.editCuts(func(cuts []*cut) []*cut { return append(cuts, c) })
	return func() string {
		p.editCuts(func(cuts []*cut) []*cut {
			return slices.DeleteFunc(cuts, func(other *cut) bool { return other == c })
		})
		for _, s := range p.liveSessions() {
			s.wake()
		}
		packets, dials := c.packets.Load(), c.dials.Load()
		if packets+dials == 0 {
			return ""
		}
		return fmt.Sprintf("client packets held: %d; connections to server %d turned away: %d", packets, server, dials)
	}
}

func (p *Pool) editCuts(edit func([]*cut) []*cut) {
	p.mu.Lock()
	defer p.mu.Unlock()
	cuts := edit(slices.Clone(*p.cuts.Load()))
	p.cuts.Store(&cuts)
}

func (p *Pool) cutOn(server int) *cut {
	for _, c := range *p.cuts.Load() {
		if c.server == server {
			return c
		}
	}
	return nil
}

// victims returns the load's clients that are connected to server or, if there are none, to
// any server, in a seeded order. It also returns the source of that order.
func (p *Pool) victims(server int) ([]*client, *rand.Rand) {
	var here, elsewhere []*client
	for _, l := range p.liveLoads() {
		for _, c := range l.clients {
			switch at := c.session.Load().connectedTo(); at {
			case 0:
			case server:
				here = append(here, c)
			default:
				elsewhere = append(elsewhere, c)
			}
		}
	}
	if len(here) == 0 {
		here = elsewhere
	}
	slices.SortFunc(here, func(a, b *client) int { return cmp.Compare(a.number, b.number) })
	r := rand.New(rand.NewPCG(uint64(p.seed), uint64(-p.choices.Add(1))))
	r.Shuffle(len(here), func(i, j int) { here[i], here[j] = here[j], here[i] })
	return here, r
}

// connectedTo returns the server that the session can send to now, or 0. s may be nil.
func (s *Session) connectedTo() int {
	if s == nil {
		return 0
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.ready() {
		return 0
	}
	return s.tap.server
}

// MoveSession forces one of the load's sessions to another server, whatever it has in flight.
// A refusal by that server is an effect too.
func (p *Pool) MoveSession(ctx context.Context, server int) (string, error) {
	victims, r := p.victims(server)
	if len(victims) == 0 {
		return "", errNoSession
	}
	s := victims[0].session.Load()
	from := s.Server()
	to, ok := p.otherServer(r, from)
	if !ok {
		return "", errors.New("there is no other server to move to")
	}
	err := s.Move(ctx, to, MoveOptions{})
	switch {
	case err == nil:
		return fmt.Sprintf("session %s (%s) moved from server %d to server %d", s.ID(), s.name, from, to), nil
	case errors.Is(err, ErrRefused):
		return fmt.Sprintf("session %s (%s) left server %d and was refused by server %d", s.ID(), s.name, from, to), nil
	}
	return "", err
}

// ExpireSession has one of the load's clients carry on in a session with the shortest timeout,
// and then silences it until a server says that it has expired.
func (p *Pool) ExpireSession(ctx context.Context, server int) (string, error) {
	victims, _ := p.victims(server)
	if len(victims) == 0 {
		return "", errNoSession
	}
	reply := make(chan *Session, 1)
	victims[0].shorten.Store(&reply)
	defer victims[0].shorten.CompareAndSwap(&reply, nil)
	var s *Session
	select {
	case s = <-reply:
	case <-time.After(faultTimeout):
		return "", fmt.Errorf("%s did not take a session that could expire", victims[0].name)
	case <-ctx.Done():
		return "", ctx.Err()
	}
	sleep(ctx, doomedWork)
	// An election gives every session a new lease of life, so once may not be enough.
	for range 3 {
		silence := outlast(s.suspend())
		sleep(ctx, silence)
		if s.resume(ctx) {
			return fmt.Sprintf("session %s (%s) was silent for %s, and server %d said that it had expired",
				s.ID(), s.name, silence, s.Server()), nil
		}
		if s.Ended() || ctx.Err() != nil {
			break
		}
	}
	return "", fmt.Errorf("no server said that session %s had expired", s.ID())
}

// outlast returns a silence that expires a session with that timeout. Servers round an
// expiry up to their next tick, and a timeout is at least two ticks.
func outlast(timeout time.Duration) time.Duration { return 2 * timeout }

// replyDrop takes the first fitting reply to any of the sessions that share it.
type replyDrop struct {
	readsToo, taken atomic.Bool
	evidence        chan string
}

// take needs s.mu.
func (d *replyDrop) take(s *Session, c *call) bool {
	if !isUpdate(c.event.F) && !d.readsToo.Load() || d.taken.Swap(true) {
		return false
	}
	d.evidence <- fmt.Sprintf("server %d's reply to a %s by session %s (%s) was dropped with its connection",
		c.tap.server, c.event.F, s.id, s.name)
	return true
}

func (s *Session) setDrop(d *replyDrop) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.drop = d
}

// DropReply loses one reply to one of the load's sessions. It prefers the reply to an update,
// whose outcome is then unknown to the client.
func (p *Pool) DropReply(ctx context.Context, server int) (string, error) {
	victims, _ := p.victims(server)
	if len(victims) == 0 {
		return "", errNoSession
	}
	d := &replyDrop{evidence: make(chan string, 1)}
	for _, c := range victims {
		c.session.Load().setDrop(d)
	}
	defer time.AfterFunc(faultTimeout/6, func() { d.readsToo.Store(true) }).Stop()
	select {
	case evidence := <-d.evidence:
		return evidence, nil
	case <-time.After(faultTimeout):
	case <-ctx.Done():
	}
	if d.taken.Swap(true) {
		return <-d.evidence, nil
	}
	return "", errors.New("no reply came that could be dropped")
}
