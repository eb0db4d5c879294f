package workload

import (
	"bufio"
	"context"
	"errors"
	"net"
	"time"

	"github.com/zkcheck/zkcheck/history"
)

const (
	handshakeTimeout = 2 * time.Second
	// The wait between attempts grows with the outage, between these bounds.
	leastRedial = 4 * time.Millisecond
	mostRedial  = 80 * time.Millisecond
)

var (
	errDown   = errors.New("the server is down")
	errCutOff = errors.New("the server's clients are cut off")
)

// outage is a streak of failed attempts to connect to the session's own server.
type outage struct {
	since   time.Time
	cause   error
	refused bool // a refusal has been noted
}

// hosts is the library's HostProvider. The choice of server is made in dial.
type hosts struct{ *Session }

func (hosts) Init([]string) error { return nil }
func (hosts) Len() int            { return 1 }
func (hosts) Connected()          {}

// Next stops the library once the session has ended. Only with retryStart set does its
// dialling notice Close; it then also sleeps for a second, so it is never set before.
func (h hosts) Next() (server string, retryStart bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.ended {
		h.pool.running.Go(h.conn.Close)
	}
	return "tap", h.ended
}

type silent struct{}

func (silent) Printf(string, ...any) {}

// dial is the library's Dialer.
func (s *Session) dial(network, _ string, _ time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	t := s.nextTap(cancel)
	if t == nil {
		return nil, errEnded
	}
	var socket net.Conn
	err := errDown
	if c := s.pool.cutOn(t.server); c != nil {
		c.dials.Add(1)
		err = errCutOff
	} else if address := s.pool.cluster.ClientAddr(t.server); address != "" {
		socket, err = (&net.Dialer{Timeout: handshakeTimeout}).DialContext(ctx, network, address)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil && t.severed() {
		socket.Close()
		err = errSevered
	}
	if err != nil {
		t.failToConnect(err)
		return nil, err
	}
	t.Conn, t.in = socket, bufio.NewReaderSize(socket, 16<<10)
	t.hangUp = func() { socket.Close() }
	_ = socket.SetDeadline(time.Now().Add(handshakeTimeout)) // fails only on a closed socket
	return t, nil
}

// nextTap waits until it is time to dial, and chooses the server. It returns nil if the
// session has ended.
func (s *Session) nextTap(hangUp func()) *tap {
	s.mu.Lock()
	defer s.mu.Unlock()
	if since := s.outage.since; !since.IsZero() {
		delay := min(max(time.Since(since)/8, leastRedial), mostRedial)
		s.awaitFor(context.Background(), delay, func() bool { return s.ended || s.move != nil })
	}
	for s.suspended && !s.ended {
		s.changed.Wait()
	}
	if s.ended {
		return nil
	}
	s.tap = &tap{session: s, server: s.home, move: s.move, hangUp: hangUp}
	if s.move != nil {
		s.tap.server, s.move = s.move.server, nil
	}
	return s.tap
}

// The methods below need the session's lock.

// greet takes the server's answer to the connect request.
func (t *tap) greet(frame []byte) error {
	s := t.session
	id, timeout, ok := parseGreeting(frame)
	if !ok {
		return errProtocol
	}
	if id == 0 {
		// The library must not see this answer, or it would open a new session.
		t.noteSession(history.Expired)
		s.expired = true
		s.end()
		return errEnded
	}
	if s.id == 0 {
		s.id = id
	} else if id != s.id {
		return errProtocol
	}
	s.granted = timeout
	t.noteSession(history.Connected)
	s.home, s.outage = t.server, outage{}
	if t.move != nil {
		t.move.done = true
	}
	t.stage = serving
	if s.pruneWatches() > 0 {
		// The library would let calls overtake its setWatches, and so reorder or lose events.
		t.stage = rewatching
		t.unwritten++
	}
	_ = t.SetDeadline(time.Time{}) // fails only on a closed socket
	s.changed.Broadcast()
	return nil
}

// failToConnect ends an attempt that got no session.
func (t *tap) failToConnect(cause error) {
	s := t.session
	if errors.Is(cause, ErrRefused) && (t.move != nil || !s.outage.refused) {
		t.noteSession(history.Refused)
		s.outage.refused = t.move == nil
	}
	switch {
	case t.move != nil:
		t.move.done, t.move.err = true, cause
	case !t.severed():
		s.outage.cause = cause
		if s.outage.since.IsZero() {
			s.outage.since = time.Now()
		}
	}
	s.tap = nil
	s.changed.Broadcast()
}

func (t *tap) noteSession(event string) {
	s := t.session
	e := history.Event{Type: history.SessionNote, Event: event, Name: s.name, Server: t.server, Zxid: s.seen}
	if event == history.Connected {
		e.Timeout = s.granted
	}
	if t.server != s.home {
		e.Peer = s.home
	}
	s.note(e)
}
