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

const (
	// auditRetry is the wait before an audit starts over.
	auditRetry = 10 * time.Millisecond
	// lastChance is the most that a server gets once an audit's bound has passed.
	lastChance = 5 * time.Second
)

// Audit reads the whole tree of each server, from a fresh session and behind a write
// barrier, as one numbered round. The caller has healed all faults and paused the load.
//
// A server is Unserved if it keeps failing until bound has passed, and for a last few seconds;
// a large tree may take longer than that to read. If ctx ends first, nothing is concluded.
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
	s, err := p.auditWithin(ctx, round, server, bound)
	if err != nil {
		// The bound may have passed while this process was stopped, which is not the server's fault.
		s, err = p.auditWithin(ctx, round, server, min(bound, lastChance))
	}
	note := history.Event{Type: history.AuditNote, Audit: round, Server: server, Waited: time.Since(began)}
	switch {
	case err == nil:
		note.Event = history.Served
		s.note(note)
		s.Close(ctx)
	case ctx.Err() == nil && !errors.Is(err, errClosed):
		note.Event, note.Detail = history.Unserved, err.Error()
		p.recorder.Record(&note)
	}
}

// auditWithin starts over until a session has read the whole tree, and returns that session.
func (p *Pool) auditWithin(ctx context.Context, round, server int, bound time.Duration) (*Session, error) {
	bounded, cancel := context.WithTimeout(ctx, bound)
	defer cancel()
	for {
		s, err := p.Open(bounded, SessionOptions{Name: fmt.Sprintf("audit %d of server %d", round, server), Server: server})
		if err == nil {
			if err = p.auditIn(ctx, bounded, s, round); err == nil {
				return s, nil
			}
			s.Abandon()
		}
		if errors.Is(err, errClosed) || !sleep(bounded, auditRetry) {
			return nil, err
		}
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
