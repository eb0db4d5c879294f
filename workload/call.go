package workload

import (
	"context"
	"slices"
	"sync"

	"github.com/go-zookeeper/zk"

	"github.com/zkcheck/zkcheck/history"
)

// progress is how far a call got.
type progress uint8

const (
	withheld progress = iota // it never left this process
	admitted                 // it is on its way through the library
	sent
	answered
)

// call is an operation in flight. The session's lock guards it.
type call struct {
	event    history.Event
	tap      *tap
	progress progress
	xid      int32
	code     int32 // of the reply's header
}

// Do performs op, records its invoke and its completion, and returns the completion. It waits
// for the session to be connected, and gives up when ctx ends or the call times out. Paths
// are absolute.
func (s *Session) Do(ctx context.Context, op history.Event) history.Event {
	s.turn.Lock()
	defer s.turn.Unlock()
	c := &s.solo
	s.mu.Lock()
	defer s.mu.Unlock()
	s.setAlarm(ctx)
	*c = call{event: op}
	c.event.Process = s.process
	s.admit(c)
	s.perform(c)
	s.alarm.set = false
	return c.event
}

// Pipeline is Do for several operations, sent in order without waiting for replies. They
// share one timeout, and those that would need a new connection are not sent.
func (s *Session) Pipeline(ctx context.Context, ops []history.Event) []history.Event {
	s.turn.Lock()
	defer s.turn.Unlock()
	for len(s.lanes) < len(ops) {
		s.lanes = append(s.lanes, s.pool.newProcess())
	}
	calls := make([]call, len(ops))
	var inFlight sync.WaitGroup
	s.mu.Lock()
	s.setAlarm(ctx)
	for i, op := range ops {
		c := &calls[i]
		s.sent++
		c.event = op
		c.event.Process, c.event.Xid = s.lanes[i], s.sent
		if i > 0 && (calls[0].tap != s.tap || !s.ready()) {
			s.alarm.rung = true
		}
		s.admit(c)
		// The library's calls block, so each needs a goroutine. The next may start only
		// when this one is on the wire, or they could swap places.
		inFlight.Go(func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.perform(c)
		})
		for c.progress == admitted {
			s.changed.Wait()
		}
	}
	s.mu.Unlock()
	inFlight.Wait()

	s.mu.Lock()
	defer s.mu.Unlock()
	s.alarm.set = false
	completions := make([]history.Event, len(calls))
	for i := range calls {
		completions[i] = calls[i].event
	}
	return completions
}

// The methods below need s.mu.

// admit records the invoke, and binds the call to the socket if one is ready in time.
func (s *Session) admit(c *call) {
	for !s.ready() && !s.ended && !s.alarm.rung {
		s.changed.Wait()
	}
	c.event.Type, c.event.Session = history.Invoke, s.id
	if s.ready() && !s.alarm.rung {
		c.tap, c.progress, c.event.Server = s.tap, admitted, s.tap.server
		c.tap.unwritten++
		s.calls = append(s.calls, c)
	}
	s.pool.recorder.Record(&c.event)
}

// perform runs an admitted call and records its completion. It releases s.mu meanwhile.
func (s *Session) perform(c *call) {
	var r result
	if c.tap != nil {
		s.mu.Unlock()
		r = s.request(&c.event)
		s.mu.Lock()
		// The library waits only a second for the answer to a close.
		for c.event.F == history.Close && c.progress != answered && (c.progress == admitted || !c.tap.severed()) {
			s.changed.Wait()
		}
		s.calls = slices.DeleteFunc(s.calls, func(other *call) bool { return other == c })
	}
	switch c.progress {
	case admitted: // the library rejected the arguments
		c.progress = withheld
		c.tap.unwritten--
	case answered:
		c.tap.unrecorded--
	}
	c.conclude(&r)
	s.pool.recorder.Record(&c.event)
	if r.watch != nil {
		s.pruneWatches()
		s.watches = append(s.watches, r.watch)
	}
	if c.event.F == history.Close {
		s.end()
	}
	s.changed.Broadcast()
}

// conclude turns the invoke into its completion.
func (c *call) conclude(r *result) {
	e := &c.event
	switch c.progress {
	case answered:
		if e.F == history.Close && c.code != 0 {
			r.err = zk.ErrUnknown // the library drops a close's error
		}
		r.fill(e)
	case sent:
		e.Type, e.Error = history.Fail, history.ConnectionLoss
		if c.tap.severed() {
			e.Error = c.tap.cause
		}
		if isUpdate(e.F) {
			e.Type = history.Info
		}
	default:
		e.Type, e.Error = history.Fail, history.NotSent
		if r.rejected() {
			e.Detail = r.err.Error()
		}
	}
}
