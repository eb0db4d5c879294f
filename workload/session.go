package workload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/zkcheck/zkcheck/history"
)

const (
	// longSession is the most that zkcheck's servers grant. It outlasts the faults, so
	// that quiet phases hold no expiries.
	longSession = 60 * time.Second
	// shortSession is the least that they grant. Other servers raise it to their own minimum.
	shortSession       = 400 * time.Millisecond
	defaultCallTimeout = 5 * time.Second
)

// ErrRefused says that a server closed the socket instead of taking a session. It does so
// when it is behind what the session has seen, or is not serving.
var ErrRefused = errors.New("the server refused the session")

var (
	errEnded  = errors.New("the session has ended")
	errClosed = errors.New("the pool of sessions is closed")
)

// SessionOptions say what session to open.
type SessionOptions struct {
	// Name is what reports call the session.
	Name   string
	Server int
	// Timeout is the session timeout to ask for; the default is 60 s.
	Timeout time.Duration
	// CallTimeout bounds each call, the wait for a connection included; the default is 5 s.
	CallTimeout time.Duration
}

// Session is one ZooKeeper session, whose every call, notification and connection is
// recorded. It reconnects to its own server until it ends, and never becomes another session.
// Its methods may be called concurrently; calls take turns.
type Session struct {
	pool        *Pool
	name        string
	process     int
	callTimeout time.Duration

	turn sync.Mutex // held for a call or a pipeline
	solo call       // reused, so that a call allocates nothing of ours
	// lanes are the processes of pipelined calls.
	lanes  []int
	moving sync.Mutex

	mu      sync.Mutex
	changed sync.Cond // on any field below, or of a tap
	conn    *zk.Conn
	id      history.SessionID
	granted time.Duration // the negotiated timeout
	seen    history.Zxid
	home    int
	tap     *tap  // the socket, from the start of its dial to its loss
	move    *move // asked for, and not yet dialled
	outage  outage
	// A suspended session does not dial, as if its process had stalled.
	suspended, ended, expired bool

	calls    []*call // admitted, and not yet recorded as complete
	sent     int32   // pipelined calls so far
	alarm    alarm
	watches  []<-chan zk.Event // the library's, of which the empty ones are live
	notified int               // watch notifications so far
	drop     *replyDrop
}

// Open starts a session on one server, and retries until ctx ends.
func (p *Pool) Open(ctx context.Context, o SessionOptions) (*Session, error) {
	s := &Session{
		pool: p, name: o.Name, process: p.newProcess(), home: o.Server,
		callTimeout: cmp.Or(o.CallTimeout, defaultCallTimeout),
	}
	s.changed.L = &s.mu
	if err := s.start(cmp.Or(o.Timeout, longSession)); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.await(ctx, func() bool { return s.id != 0 || s.ended }) && !s.ended {
		return s, nil
	}
	cause := cmp.Or(s.outage.cause, ctx.Err(), errEnded)
	s.end()
	return nil, fmt.Errorf("open a session on server %d: %w", o.Server, cause)
}

func (p *Pool) openWithin(ctx context.Context, limit time.Duration, o SessionOptions) (*Session, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return p.Open(ctx, o)
}

// start hands the session to the library, and keeps it in the pool while the library runs.
func (s *Session) start(timeout time.Duration) error {
	p := s.pool
	s.mu.Lock()
	defer s.mu.Unlock()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return errClosed
	}
	conn, events, err := zk.Connect([]string{"tap"}, timeout, zk.WithHostProvider(hosts{s}),
		zk.WithDialer(s.dial), zk.WithLogger(silent{}), zk.WithLogInfo(false))
	if err != nil {
		return err
	}
	s.conn = conn
	p.sessions[s] = struct{}{}
	p.running.Go(func() {
		// The tap has recorded these already. The channel closes when the library stops.
		for _, open := <-events; open; {
			_, open = <-events
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.sessions, s)
	})
	return nil
}

// ID is the id that the server gave the session.
func (s *Session) ID() history.SessionID {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.id
}

// Server is the server that the session is pinned to.
func (s *Session) Server() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.home
}

// Ended reports whether the session was closed, abandoned or told that it has expired.
func (s *Session) Ended() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ended
}

// MoveOptions alter one Move.
type MoveOptions struct {
	// DropZxidGuard hides from the server what the session has seen, which voids
	// ZooKeeper's guarantees. It is for controls.
	DropZxidGuard bool
}

type move struct {
	MoveOptions
	server int
	done   bool
	err    error
}

// Move drops the session's socket and tries once to resume the session on server. If that
// fails, the session goes back to the server that it came from.
func (s *Session) Move(ctx context.Context, server int, o MoveOptions) error {
	s.moving.Lock()
	defer s.moving.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	m := &move{MoveOptions: o, server: server}
	s.move = m
	s.sever(history.ConnectionLoss)
	s.await(ctx, func() bool { return m.done || s.ended })
	if !m.done {
		m.err = cmp.Or(ctx.Err(), errEnded)
		s.move = nil
		if s.tap != nil && s.tap.move == m {
			s.sever(history.Timeout)
		}
	}
	if m.err != nil {
		return fmt.Errorf("move to server %d: %w", server, m.err)
	}
	return nil
}

// Close ends the session in order, as a recorded operation. If no server can be reached in
// time, it abandons the session.
func (s *Session) Close(ctx context.Context) {
	if !s.Ended() {
		s.Do(ctx, history.Event{F: history.Close})
	}
}

// Abandon drops the socket for good. The servers learn nothing until the session expires.
func (s *Session) Abandon() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.end()
}

// suspend silences the session until resume, and returns the timeout that it was granted.
func (s *Session) suspend() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.suspended = true
	s.sever(history.ConnectionLoss)
	return s.granted
}

// resume lets a suspended session reconnect, and reports whether it was told that it has expired.
func (s *Session) resume(ctx context.Context) (expired bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.suspended = false
	s.changed.Broadcast()
	s.awaitFor(ctx, s.callTimeout, func() bool { return s.ended || s.ready() })
	return s.expired
}

// notifications counts the watch events received so far.
func (s *Session) notifications() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.notified
}

// awaitNotification waits, for at most limit, until there have been more than count.
func (s *Session) awaitNotification(ctx context.Context, count int, limit time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.awaitFor(ctx, limit, func() bool { return s.notified > count || s.ended })
}

func (s *Session) wake() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.changed.Broadcast()
}

// note records something that happened to a session that has its id, or under s.mu.
func (s *Session) note(e history.Event) {
	e.Process, e.Session = s.process, s.id
	s.pool.recorder.Record(&e)
}

// The methods below need s.mu.

func (s *Session) end() {
	s.ended = true
	s.alarm.release()
	s.sever(history.ConnectionLoss)
}

// sever drops the socket, if there is one. The calls in flight end with cause.
func (s *Session) sever(cause history.Error) {
	if s.tap != nil {
		s.tap.sever(cause)
	}
	s.changed.Broadcast()
}

// ready reports whether a call may be sent now.
func (s *Session) ready() bool {
	return s.tap != nil && s.tap.stage == serving && !s.tap.severed()
}

// await waits until done reports true, or else until ctx ends.
func (s *Session) await(ctx context.Context, done func() bool) bool {
	defer context.AfterFunc(ctx, s.wake)()
	for !done() {
		if ctx.Err() != nil {
			return false
		}
		s.changed.Wait()
	}
	return true
}

func (s *Session) awaitFor(ctx context.Context, limit time.Duration, done func() bool) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	s.await(ctx, done)
}
