package workload

import (
	"bufio"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/zkcheck/zkcheck/history"
)

// deadlineSlack is how stale the socket's read deadline may get.
const deadlineSlack = 50 * time.Millisecond

var errSevered = errors.New("the connection was dropped")

type stage uint8

const (
	greeting stage = iota
	rewatching
	serving
)

// tap is the socket that the library uses. It sees what the library hides: whether a
// request was sent, on which connection, the zxid of its reply, and the order of replies and
// watch events.
//
// The library learns that the socket is lost only from Read, and only once every request
// meant for this socket has come to Write. So no request is left in its queue, to hang there
// or to be sent on the next connection.
type tap struct {
	net.Conn
	session *Session
	server  int
	move    *move

	// Only the library's reading goroutine uses these.
	in            *bufio.Reader
	frame, unread []byte
	deadline      time.Time

	// The session's lock guards the rest.
	stage      stage
	hangUp     func()
	cause      history.Error // why the socket was severed
	unwritten  int           // requests that the library has yet to bring to Write
	unrecorded int           // replies whose completions have yet to be recorded
	rewatchXid int32
}

// Write sends one request: the library never writes a part of one, or several.
func (t *tap) Write(frame []byte) (int, error) {
	if t.account(frame) {
		if _, err := t.Conn.Write(frame); err != nil {
			t.Close() // Read reports it
		}
	}
	return len(frame), nil
}

// account notes a request on its way out, and reports whether to send it.
func (t *tap) account(frame []byte) bool {
	s := t.session
	s.mu.Lock()
	defer s.mu.Unlock()
	t.waitOutCut()
	if t.stage == greeting {
		if t.move != nil && t.move.DropZxidGuard {
			blankLastZxid(frame)
		}
		return !t.severed()
	}
	switch xid, op := parseRequest(frame); {
	case xid == pingXid:
	case op == setWatchesOp:
		t.rewatchXid = xid
		t.unwritten--
	default:
		// Only the newest call can be unwritten.
		if len(s.calls) == 0 || s.calls[len(s.calls)-1].progress != admitted {
			return false
		}
		c := s.calls[len(s.calls)-1]
		c.xid, c.progress = xid, sent
		if t.severed() {
			c.progress = withheld
		}
		t.unwritten--
	}
	s.changed.Broadcast()
	return !t.severed()
}

// Read passes on whole frames, each once it has been accounted for.
func (t *tap) Read(p []byte) (int, error) {
	if len(t.unread) == 0 {
		frame, err := readFrame(t.in, t.frame)
		if err = t.receive(frame, err); err != nil {
			return 0, err
		}
		t.frame, t.unread = frame, frame
	}
	n := copy(p, t.unread)
	t.unread = t.unread[n:]
	return n, nil
}

// SetReadDeadline is called twice for each reply, so it moves the deadline only in steps.
// The handshake has a deadline of its own.
func (t *tap) SetReadDeadline(deadline time.Time) error {
	if t.frame == nil || deadline.IsZero() || deadline.Sub(t.deadline) < deadlineSlack {
		return nil
	}
	t.deadline = deadline
	return t.Conn.SetReadDeadline(deadline)
}

// SetWriteDeadline does nothing: a call's timeout closes the socket, which ends a write too.
func (t *tap) SetWriteDeadline(time.Time) error { return nil }

func (t *tap) receive(frame []byte, err error) error {
	s := t.session
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil {
		t.waitOutCut()
	}
	// This keeps the session's lines of the history in socket order.
	for t.unrecorded > 0 {
		s.changed.Wait()
	}
	switch {
	case t.severed():
		err = errSevered
	case err != nil:
	case t.stage == greeting:
		err = t.greet(frame)
	default:
		err = t.deliver(frame)
	}
	if err != nil {
		t.lose(err)
	}
	return err
}

// The methods below need the session's lock.

func (t *tap) deliver(frame []byte) error {
	s := t.session
	reply, ok := parseReply(frame)
	switch {
	case !ok:
		return errProtocol
	case reply.xid == notificationXid:
		event, path, ok := parseNotification(frame)
		if !ok {
			return errProtocol
		}
		s.note(history.Event{Type: history.WatchNote, Server: t.server, Path: path, Event: event})
		s.notified++
		s.changed.Broadcast()
		return nil
	case reply.xid < 0:
		return nil
	case t.stage == rewatching:
		if reply.xid != t.rewatchXid || reply.code != 0 {
			return errProtocol
		}
		s.see(reply.zxid)
		t.stage = serving
		t.noteSession(history.Rewatched)
		s.changed.Broadcast()
		return nil
	}
	i := slices.IndexFunc(s.calls, func(c *call) bool { return c.progress == sent && c.xid == reply.xid })
	if i < 0 {
		return errProtocol
	}
	c := s.calls[i]
	if s.drop != nil && s.drop.take(s, c) {
		return errSevered // TCP loses nothing in mid-stream, so the socket goes with the reply
	}
	s.see(reply.zxid)
	c.progress, c.event.Zxid = answered, reply.zxid
	c.code = reply.code
	t.unrecorded++
	s.changed.Broadcast()
	return nil
}

// lose records the end of the socket.
func (t *tap) lose(err error) {
	s := t.session
	if t.stage == greeting {
		if errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, net.ErrClosed) {
			err = ErrRefused
		}
		t.failToConnect(err)
		t.sever(history.ConnectionLoss)
		return
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		t.sever(history.Timeout)
	}
	t.sever(history.ConnectionLoss)
	t.noteSession(history.Disconnected)
	s.tap = nil
	for t.unwritten > 0 {
		s.changed.Wait()
	}
}

func (t *tap) severed() bool { return t.cause != 0 }

func (t *tap) sever(cause history.Error) {
	if !t.severed() {
		t.cause = cause
		t.hangUp()
		t.session.changed.Broadcast()
	}
}

// waitOutCut holds a packet for as long as the server's clients are cut off.
func (t *tap) waitOutCut() {
	s := t.session
	c := s.pool.cutOn(t.server)
	if c == nil || t.severed() {
		return
	}
	c.packets.Add(1)
	for s.pool.cutOn(t.server) != nil && !t.severed() {
		s.changed.Wait()
	}
}

// see follows the library's own idea of the last zxid, which it shows to the next server.
func (s *Session) see(zxid history.Zxid) {
	if zxid > 0 {
		s.seen = zxid
	}
}

// pruneWatches forgets the watches that have fired, and counts the rest.
func (s *Session) pruneWatches() int {
	s.watches = slices.DeleteFunc(s.watches, func(fired <-chan zk.Event) bool { return len(fired) > 0 })
	return len(s.watches)
}
