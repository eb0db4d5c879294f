// Package workload drives ZooKeeper with real clients and records what they see.
//
// A Pool owns every Session of a run. A Load is a set of clients that run one of the
// workloads in Definitions, and Audit reads back each server's whole tree.
package workload

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"golang.org/x/time/rate"

	"github.com/zkcheck/zkcheck/history"
)

// DefaultRoot is where the workloads keep their nodes on servers that the run owns.
const DefaultRoot = "/zkcheck"

// Cluster says where the servers are.
type Cluster interface {
	Servers() []int
	// ClientAddr is "" while the server is down.
	ClientAddr(id int) string
}

// Options are the settings of a Pool.
type Options struct {
	// Root is "/" and a name. Any but DefaultRoot means that the servers are someone
	// else's: it must not exist yet, and nothing outside it is touched.
	Root string
	Seed int64
	// Rate limits the operations a second of all clients together; 0 is the workload's own pace.
	Rate float64
}

// Pool owns every session of a run.
type Pool struct {
	cluster  Cluster
	recorder *history.Recorder
	root     string
	seed     int64
	limiter  *rate.Limiter // nil if there is no limit

	processes, values, audits, clients, choices, setSize atomic.Int64
	// madeRoot says that this run created the root, and so may remove it.
	madeRoot atomic.Bool
	// cuts is replaced, never changed, so that sockets can read it without a lock.
	cuts    atomic.Pointer[[]*cut]
	running sync.WaitGroup

	mu       sync.Mutex
	closed   bool
	sessions map[*Session]struct{}
	loads    map[*Load]struct{}
	// parents are the nodes under which a create was ever tried.
	parents map[string]struct{}
}

// NewPool returns a pool that has opened nothing yet.
func NewPool(c Cluster, r *history.Recorder, o Options) *Pool {
	p := &Pool{
		cluster: c, recorder: r, root: o.Root, seed: o.Seed,
		sessions: map[*Session]struct{}{}, loads: map[*Load]struct{}{}, parents: map[string]struct{}{},
	}
	if p.root == "" {
		p.root = DefaultRoot
	}
	if o.Rate > 0 {
		p.limiter = rate.NewLimiter(rate.Limit(o.Rate), 1)
	}
	p.cuts.Store(new([]*cut))
	return p
}

// Close stops every load and drops every socket. It waits for no server, so the sessions
// that were still open are left to expire.
func (p *Pool) Close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	now, cancel := context.WithCancel(context.Background())
	cancel()
	for _, l := range p.liveLoads() {
		l.Stop(now)
	}
	for _, s := range p.liveSessions() {
		s.Abandon()
	}
	p.running.Wait()
}

// guest says that the servers hold other people's data.
func (p *Pool) guest() bool { return p.root != DefaultRoot }

func (p *Pool) newProcess() int { return int(p.processes.Add(1) - 1) }

// newValue returns a value that no other operation of the run writes.
func (p *Pool) newValue() history.Optional[string] {
	var digits [24]byte
	return history.Some(string(strconv.AppendInt(append(digits[:0], 'v'), p.values.Add(1), 10)))
}

// throttle waits for the turn of that many operations. It reports false if ctx ends first.
func (p *Pool) throttle(ctx context.Context, operations int) bool {
	if p.limiter != nil {
		for range operations {
			if p.limiter.Wait(ctx) != nil {
				return false
			}
		}
	}
	return ctx.Err() == nil
}

func (p *Pool) liveSessions() []*Session {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Keys(p.sessions))
}

func (p *Pool) liveLoads() []*Load {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Keys(p.loads))
}
