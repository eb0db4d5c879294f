package workload

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/zkcheck/zkcheck/history"
)

// auditRetry is the wait before an audit starts over.
const auditRetry = 10 * time.Millisecond

// Audit reads the whole tree of each server, from a fresh session and behind a write
// barrier, as one numbered round. The caller has healed all faults and paused the load.
//
// A server is Unserved if it keeps failing until bound has passed; a large tree may take
// longer than that to read. If ctx ends first, nothing is concluded.
func (p *Pool) Audit(ctx context.Context, servers []int, bound time.Duration) {
	round := int(p.audits.Add(1))
	var audits sync.WaitGroup
	for _, server := range servers {
		audits.Go(func() { p.auditServer(ctx, round, server, bound) })
	}
	audits.Wait()
}

func (p *Pool) auditServer(ctx context.Context, round, server int, bound time.Duration) {
	began := time.Now()
	bounded, cancel := context.WithTimeout(ctx, bound)
	defer cancel()
	note := history.Event{Type: history.AuditNote, Event: history.Unserved, Audit: round, Server: server}
	for {
		s, err := p.Open(bounded, SessionOptions{Name: fmt.Sprintf("audit %d of server %d", round, server), Server: server})
		if errors.Is(err, errClosed) {
			return
		}
		if err == nil {
			if err = p.auditIn(ctx, bounded, s, round); err == nil {
				note.Event, note.Detail, note.Waited = history.Served, "", time.Since(began)
				note.Process, note.Session = s.process, s.ID()
				p.recorder.Record(&note)
				s.Close(ctx)
				return
			}
			s.Abandon()
		}
		note.Detail = err.Error()
		if !sleep(bounded, auditRetry) {
			break
		}
	}
	if ctx.Err() == nil {
		note.Waited = time.Since(began)
		p.recorder.Record(&note)
	}
}

func (p *Pool) auditIn(ctx, bounded context.Context, s *Session, round int) error {
	op := p.barrier(p.root)
	op.Audit = round
	if done := s.Do(bounded, op); !ordered(done) {
		return failure(done)
	}
	top := "/"
	if p.guest() {
		top = p.root
	}
	_, err := p.walk(ctx, s, top, round)
	return err
}

// barrier returns a write that is always refused. It changes nothing and needs no node, yet
// the leader orders it, so its answer comes after every update acknowledged before.
func (p *Pool) barrier(node string) history.Event {
	return history.Event{F: history.Write, Path: node, Value: p.newValue(), Expect: history.Some[int32](math.MaxInt32)}
}

// walk reads the tree at top, and returns its nodes, parents first.
func (p *Pool) walk(ctx context.Context, s *Session, top string, round int) ([]string, error) {
	nodes := []string{top}
	for i := 0; i < len(nodes); i++ {
		node := nodes[i]
		for _, f := range []history.Func{history.Read, history.Children} {
			if f == history.Read && node == "/" || f == history.Children && node != top && !p.isParent(node) {
				continue
			}
			done := s.Do(ctx, history.Event{F: f, Path: node, Audit: round})
			if done.Type != history.OK {
				return nil, failure(done)
			}
			for _, name := range done.Children {
				nodes = append(nodes, path.Join(node, name))
			}
		}
	}
	return nodes, nil
}

func (p *Pool) isParent(node string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	_, ok := p.parents[node]
	return ok
}

// RemoveRoot deletes the root and all below it, if this run created it. The caller has
// stopped the load. It tries each server in turn.
func (p *Pool) RemoveRoot(ctx context.Context) error {
	if !p.madeRoot.Load() {
		return nil
	}
	var err error
	for _, server := range p.cluster.Servers() {
		if err = p.removeRootVia(ctx, server); err == nil {
			p.madeRoot.Store(false)
			return nil
		}
	}
	return fmt.Errorf("remove %s: %w", p.root, err)
}

func (p *Pool) removeRootVia(ctx context.Context, server int) error {
	s, err := p.openWithin(ctx, handshakeTimeout, SessionOptions{Name: "clean-up", Server: server})
	if err != nil {
		return err
	}
	defer s.Close(ctx)
	if done := s.Do(ctx, p.barrier(p.root)); !ordered(done) {
		return failure(done)
	}
	nodes, err := p.walk(ctx, s, p.root, 0)
	if err != nil {
		return err
	}
	for _, node := range slices.Backward(nodes) {
		if done := s.Do(ctx, remove(node)); done.Type != history.OK && done.Error != history.NoNode {
			return failure(done)
		}
	}
	return nil
}
