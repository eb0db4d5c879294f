package workload

import (
	"encoding/binary"
	"net"
	"sync"
	"testing"

	"github.com/zkcheck/zkcheck/history"
)

// serve handles connections on loopback until the test ends.
func serve(t *testing.T, handle func(net.Conn)) (address string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var handlers sync.WaitGroup
	handlers.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			handlers.Go(func() {
				defer conn.Close()
				handle(conn)
			})
		}
	})
	t.Cleanup(func() {
		listener.Close()
		handlers.Wait()
	})
	return listener.Addr().String()
}

// packet is a reply or a watch event.
type packet struct {
	replyHeader
	body []byte
}

func (p packet) frame() []byte {
	frame := binary.BigEndian.AppendUint32(nil, uint32(replyHeaderEnd-lengthSize+len(p.body)))
	frame = binary.BigEndian.AppendUint32(frame, uint32(p.xid))
	frame = binary.BigEndian.AppendUint64(frame, uint64(p.zxid))
	frame = binary.BigEndian.AppendUint32(frame, uint32(p.code))
	return append(frame, p.body...)
}

func anyReply(p packet) bool { return p.xid != notificationXid }
func anyEvent(p packet) bool { return p.xid == notificationXid }

// tamperer is a Cluster whose servers are real ones, reached through sockets on which a
// test can drop, reorder or rewrite what they send.
type tamperer struct {
	addresses
	// honest makes it change nothing.
	honest bool

	mu   sync.Mutex
	last packet
	// rule returns what to send instead of a packet. It is dropped once it is done.
	rule func(packet) (instead []packet, done bool)
}

func newTamperer(t *testing.T, servers Cluster) *tamperer {
	m := &tamperer{addresses: addresses{}}
	for _, id := range servers.Servers() {
		m.addresses[id] = serve(t, func(client net.Conn) {
			if server, err := net.Dial("tcp", servers.ClientAddr(id)); err == nil {
				m.relay(client, server)
			}
		})
	}
	return m
}

func (m *tamperer) relay(client, server net.Conn) {
	var requests sync.WaitGroup
	requests.Go(func() {
		_, _ = server.(*net.TCPConn).ReadFrom(client)
		server.Close()
	})
	defer requests.Wait()
	defer client.Close()
	frame, err := readFrame(server, nil)
	if err == nil {
		_, err = client.Write(frame) // the greeting
	}
	for err == nil {
		if frame, err = readFrame(server, nil); err == nil {
			header, _ := parseReply(frame)
			for _, p := range m.apply(packet{header, frame[replyHeaderEnd:]}) {
				_, err = client.Write(p.frame())
			}
		}
	}
}

func (m *tamperer) apply(p packet) []packet {
	m.mu.Lock()
	defer m.mu.Unlock()
	if p.xid == pingXid {
		return []packet{p}
	}
	m.last = p
	if m.rule == nil || m.honest {
		return []packet{p}
	}
	instead, done := m.rule(p)
	if done {
		m.rule = nil
	}
	return instead
}

func (m *tamperer) set(rule func(packet) ([]packet, bool)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.rule = rule
}

// replyTo returns the packet that completed an operation that has only just ended.
func (m *tamperer) replyTo(history.Event) packet {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.last
}

// once rewrites the next packet that matches.
func (m *tamperer) once(matches func(packet) bool, rewrite func(*packet)) {
	m.set(func(p packet) ([]packet, bool) {
		matched := matches(p)
		if matched {
			rewrite(&p)
		}
		return []packet{p}, matched
	})
}

// replay makes the next reply an old one, zxid and all.
func (m *tamperer) replay(old packet) {
	m.once(anyReply, func(p *packet) { p.zxid, p.code, p.body = old.zxid, old.code, old.body })
}

// misreport gives the next reply that matches an old one's content, under its own zxid.
func (m *tamperer) misreport(matches func(packet) bool, old packet) {
	m.once(matches, func(p *packet) { p.code, p.body = old.code, old.body })
}

// swap holds the next packet that matches until the one after it comes, and sends what
// reorder makes of the two.
func (m *tamperer) swap(matches func(packet) bool, reorder func(first, second packet) []packet) {
	var held *packet
	m.set(func(p packet) ([]packet, bool) {
		switch {
		case held != nil:
			return reorder(*held, p), true
		case matches(p):
			held = &p
			return nil, false
		}
		return []packet{p}, false
	})
}
