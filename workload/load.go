package workload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/zkcheck/zkcheck/history"
)

const (
	loadCallTimeout = 2 * time.Second
	// pauseGrace is how long calls may go on once the load is told to pause. Those that
	// are then cut short end as unknown.
	pauseGrace = 500 * time.Millisecond
	// setUpTimeout bounds the search for a server that takes writes.
	setUpTimeout = 30 * time.Second
)

// Load is a set of clients running one workload.
type Load struct {
	pool    *Pool
	nodes   []string // absolute, without the root
	clients []*client

	mu      sync.Mutex
	shift   *shift // nil while paused
	stopped bool
}

// shift is a stretch of work between pauses.
type shift struct {
	// When working ends the clients only close their short sessions; calls cuts even that short.
	working, calls context.Context
	windUp, abort  context.CancelFunc
	clients        sync.WaitGroup
}

// Start sets up the named workload, and returns once its clients are at work. If the workload
// needs more clients than that, it gets them. The load outlives ctx.
func (p *Pool) Start(ctx context.Context, name string, clients int) (*Load, error) {
	w, err := lookup(name)
	if err != nil {
		return nil, err
	}
	l := &Load{pool: p}
	for _, node := range w.nodes {
		l.nodes = append(l.nodes, p.root+node)
	}
	servers := p.cluster.Servers()
	for i := range max(clients, w.least) {
		r, number := w.cast(i, len(servers)), p.clients.Add(1)
		r.callTimeout = cmp.Or(r.callTimeout, loadCallTimeout)
		l.clients = append(l.clients, &client{
			Pool: p, load: l, role: r, name: fmt.Sprintf("%s %d", r.name, number), number: int(number),
			server: servers[i%len(servers)], rand: rand.New(rand.NewPCG(uint64(p.seed), uint64(number))),
			lookouts: map[int]*Session{},
		})
	}
	if err := l.setUp(ctx, servers); err != nil {
		return nil, fmt.Errorf("set up the %s workload: %w", w.Name, err)
	}
	// A client whose server is not serving goes on trying once it is at work.
	opening, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	var opened sync.WaitGroup
	for _, c := range l.clients {
		opened.Go(func() { c.open(opening, longSession) })
	}
	opened.Wait()

	p.mu.Lock()
	closed := p.closed
	p.loads[l] = struct{}{}
	p.mu.Unlock()
	if closed {
		return nil, errClosed
	}
	l.Resume()
	return l, nil
}

// Clients is the number of clients.
func (l *Load) Clients() int { return len(l.clients) }

// setUp creates the workload's nodes, through the first server that takes writes.
func (l *Load) setUp(ctx context.Context, servers []int) error {
	ctx, cancel := context.WithTimeout(ctx, setUpTimeout)
	defer cancel()
	for i := 0; ; i++ {
		o := SessionOptions{Name: "set-up", Server: servers[i%len(servers)], CallTimeout: loadCallTimeout}
		// Each round is more patient, so that neither a dead server nor a slow one ends it.
		patience := 250 * time.Millisecond * time.Duration(1+i/len(servers))
		s, err := l.pool.openWithin(ctx, patience, o)
		if err == nil {
			err = l.createNodes(ctx, s)
			s.Close(ctx)
		}
		if err == nil || errors.Is(err, errUnusable) || errors.Is(err, errClosed) || ctx.Err() != nil {
			return err
		}
	}
}

// errUnusable marks a failure that trying again will not mend.
var errUnusable = errors.New("the run needs a root of its own")

func (l *Load) createNodes(ctx context.Context, s *Session) error {
	p := l.pool
	if err := p.createRoot(ctx, s); err != nil {
		return err
	}
	for _, node := range l.nodes {
		if done := s.Do(ctx, p.create(node)); done.Type != history.OK && done.Error != history.NodeExists {
			return failure(done)
		}
	}
	return nil
}

func (p *Pool) createRoot(ctx context.Context, s *Session) error {
	unclaimed := p.guest() && !p.madeRoot.Load()
	taken := fmt.Errorf("%s exists already, and %w", p.root, errUnusable)
	if unclaimed {
		// Only a root that was seen absent can be this run's after a create that got no answer.
		if seen := s.Do(ctx, exists(p.root)); succeeded(seen) {
			return taken
		} else if seen.Type != history.OK && seen.Detail == "" {
			return failure(seen)
		}
	}
	done := s.Do(ctx, p.create(p.root))
	if done.Type != history.Fail {
		p.madeRoot.Store(true)
	}
	switch {
	case done.Error == history.NodeExists && unclaimed:
		return taken
	case done.Type == history.OK || done.Error == history.NodeExists:
		return nil
	case done.Type == history.Fail && (done.Detail != "" || done.Error == history.NoNode):
		return fmt.Errorf("%w, and %w", failure(done), errUnusable)
	}
	return failure(done)
}

// Pause returns once no call is in flight. The clients' sessions stay alive, and cause no
// transaction until Resume.
func (l *Load) Pause(ctx context.Context) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pause(ctx)
}

func (l *Load) pause(ctx context.Context) {
	if l.shift == nil {
		return
	}
	grace, cancel := context.WithTimeout(ctx, pauseGrace)
	defer cancel()
	l.shift.windUp()
	context.AfterFunc(grace, l.shift.abort)
	l.shift.clients.Wait()
	l.shift = nil
}

// Resume sets a paused load to work again.
func (l *Load) Resume() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.shift != nil || l.stopped {
		return
	}
	s := &shift{}
	s.calls, s.abort = context.WithCancel(context.Background())
	s.working, s.windUp = context.WithCancel(s.calls)
	l.shift = s
	for _, c := range l.clients {
		c.shift = s
		s.clients.Go(c.work)
	}
}

// Stop pauses the load for good, and closes the sessions that can be closed at once.
func (l *Load) Stop(ctx context.Context) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stopped = true
	l.pause(ctx)
	grace, cancel := context.WithTimeout(ctx, pauseGrace)
	defer cancel()
	var closing sync.WaitGroup
	for _, c := range l.clients {
		closing.Go(func() { retire(grace, c.session.Load()) })
		for _, s := range c.lookouts {
			closing.Go(func() { retire(grace, s) })
		}
	}
	closing.Wait()

	l.pool.mu.Lock()
	defer l.pool.mu.Unlock()
	delete(l.pool.loads, l)
}
