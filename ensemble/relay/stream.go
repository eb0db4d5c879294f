package relay

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"net"
)

const (
	streamBuffer = 32 << 10
	packetHeader = 12 // int32 type, int64 zxid
)

// snapshotEnd is the length-prefixed string that follows the raw snapshot after a SNAP.
var snapshotEnd = []byte("\x00\x00\x00\x0aBenWasHere")

// stream copies one direction of a connection.
type stream struct {
	conn     *conn
	link     Link
	marks    *packetMarks
	source   io.Reader
	in       *bufio.Reader
	out      *bufio.Writer
	newEpoch bool // NEWLEADER has been acknowledged
}

func newStream(c *conn, link Link, source, sink net.Conn) *stream {
	s := &stream{conn: c, link: link, source: source, out: bufio.NewWriterSize(sink, streamBuffer)}
	s.in = bufio.NewReaderSize(s, streamBuffer)
	c.network.mu.Lock()
	s.marks = c.network.delivered[link]
	c.network.mu.Unlock()
	return s
}

// Read feeds s.in. It first sends what has been copied, so that packets that arrived
// together leave together and none waits for the next.
func (s *stream) Read(p []byte) (int, error) {
	if err := s.out.Flush(); err != nil {
		return 0, err
	}
	n, err := s.source.Read(p)
	if n > 0 {
		s.conn.network.delay(s.conn, s.link)
	}
	return n, err
}

func (s *stream) run() {
	step := s.copyPacket
	if s.conn.channel == Election {
		step = s.copyBytes
	}
	for open := true; open; {
		open = step() == nil
	}
	// After a failed write the other direction may still have bytes to deliver, and will
	// meet the dead socket itself.
	if s.out.Flush() == nil && s.conn.network.await(s.conn, s.link) {
		s.conn.close()
	}
}

func (s *stream) copyBytes() error {
	if _, err := s.in.Peek(1); err != nil {
		return err
	}
	if !s.conn.network.await(s.conn, s.link) {
		return net.ErrClosed
	}
	return s.copy(s.in.Buffered())
}

func (s *stream) copyPacket() error {
	header, err := s.in.Peek(packetHeader)
	if err != nil {
		return err
	}
	packet := s.classify(header)
	after, err := s.admit(packet)
	if err != nil {
		return err
	}
	err = s.copyPacketBody(packet.Type)
	if len(after) > 0 {
		err = errors.Join(err, s.out.Flush())
		fire(after, packet)
	}
	return err
}

func (s *stream) classify(header []byte) Packet {
	p := Packet{
		Link: s.link,
		Type: PacketType(binary.BigEndian.Uint32(header)),
		Zxid: int64(binary.BigEndian.Uint64(header[4:])),
	}
	switch {
	case p.Type < 0 || p.Type >= AckNewLeader || packetNames[p.Type] == "":
		p.Type = otherPacket
	case p.Type == Ack && !s.newEpoch && uint32(p.Zxid) == 0:
		p.Type, s.newEpoch = AckNewLeader, true
	}
	return p
}

// admit waits until p may be delivered, firing the triggers that come before it, and returns
// those that come after it.
func (s *stream) admit(p Packet) (after []*Trigger, err error) {
	n, c := s.conn.network, s.conn
	n.mu.Lock()
	defer n.mu.Unlock()
	for {
		var before []*Trigger
		if !c.closed && !n.heldLocked(c, s.link) {
			if before = n.takeLocked(p, Before); len(before) == 0 {
				break
			}
		}
		// The packets ahead of p were admitted, and must not share its fate.
		n.mu.Unlock()
		err := s.out.Flush()
		fire(before, p)
		n.mu.Lock()
		if err != nil || !n.awaitLocked(c, s.link) {
			return nil, net.ErrClosed
		}
	}
	n.clock++
	s.marks[p.Type] = n.clock
	c.upToDate = c.upToDate || p.Type == UpToDate
	if p.Type.recovery() {
		for _, observe := range n.observers {
			observe(p)
		}
	}
	return n.takeLocked(p, After), nil
}

// copyPacketBody copies a packet: its header, its data, and a list of (scheme, id) pairs.
func (s *stream) copyPacketBody(t PacketType) error {
	if err := s.copy(packetHeader); err != nil {
		return err
	}
	if err := s.copyString(); err != nil {
		return err
	}
	identities, err := s.copyLength()
	for i := 0; err == nil && i < 2*identities; i++ {
		err = s.copyString()
	}
	if err == nil && t == Snap {
		return s.copySnapshot()
	}
	return err
}

// copyLength copies a length and returns it. It is negative for "none".
func (s *stream) copyLength() (int, error) {
	field, err := s.in.Peek(4)
	if err != nil {
		return 0, err
	}
	length := int32(binary.BigEndian.Uint32(field))
	return int(length), s.copy(4)
}

func (s *stream) copyString() error {
	length, err := s.copyLength()
	if err != nil {
		return err
	}
	return s.copy(length)
}

// copySnapshot copies up to and including snapshotEnd: a snapshot has no length.
func (s *stream) copySnapshot() error {
	for {
		if _, err := s.in.Peek(len(snapshotEnd)); err != nil {
			return err
		}
		window, _ := s.in.Peek(s.in.Buffered())
		if at := bytes.Index(window, snapshotEnd); at >= 0 {
			return s.copy(at + len(snapshotEnd))
		}
		if err := s.copy(len(window) - len(snapshotEnd) + 1); err != nil {
			return err
		}
	}
}

func (s *stream) copy(size int) error {
	for size > 0 {
		chunk, err := s.in.Peek(min(size, max(s.in.Buffered(), 1)))
		if err != nil {
			return err
		}
		if _, err := s.out.Write(chunk); err != nil {
			return err
		}
		size -= len(chunk)
		_, _ = s.in.Discard(len(chunk)) // cannot fail: the bytes were just peeked
	}
	return nil
}
