// Package relay carries every server-to-server connection of an ensemble, reads the Zab
// packets on it, and applies network faults, on an exact packet if need be.
//
// It behaves as TCP does: bytes may be late and connections may break, but nothing is ever
// lost in the middle of a stream.
package relay

import (
	"errors"
	"fmt"
	"net"
	"sync"
	"time"
)

// Channel is one of the two ports on which servers talk to each other.
type Channel uint8

// The channels. A Rule with neither covers both.
const (
	Quorum Channel = iota + 1
	Election
)

func (c Channel) String() string { return [...]string{Quorum: "quorum", Election: "election"}[c] }

// Link is one direction between two servers.
type Link struct{ From, To int }

func (l Link) reversed() Link { return Link{From: l.To, To: l.From} }

// OneWay returns the links from each of from to each of to.
func OneWay(from, to []int) []Link {
	var links []Link
	for _, a := range from {
		for _, b := range to {
			if a != b {
				links = append(links, Link{From: a, To: b})
			}
		}
	}
	return links
}

// Between returns the links between two groups, in both directions.
func Between(a, b []int) []Link { return append(OneWay(a, b), OneWay(b, a)...) }

// Network is the relays of one ensemble.
type Network struct {
	host    string
	running sync.WaitGroup

	mu        sync.Mutex
	changed   *sync.Cond // a rule was lifted, a delay is over or a connection closed
	closed    bool
	listeners []net.Listener
	conns     map[*conn]struct{}
	rules     []*Applied
	triggers  []*Trigger
	observers []func(Packet)
	clock     Mark
	delivered map[Link]*packetMarks
}

// New returns a network whose relays will listen on host.
func New(host string) *Network {
	n := &Network{host: host, conns: map[*conn]struct{}{}, delivered: map[Link]*packetMarks{}}
	n.changed = sync.NewCond(&n.mu)
	return n
}

// Listen opens the relay by which route.From dials a channel of route.To, and returns its
// port. upstream gives the target's real address of the moment, or "" while it is down.
func (n *Network) Listen(route Link, channel Channel, upstream func() string) (int, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort(n.host, "0"))
	if err != nil {
		return 0, fmt.Errorf("open a relay on %s: %w", n.host, err)
	}
	n.mu.Lock()
	n.listeners = append(n.listeners, listener)
	for _, link := range []Link{route, route.reversed()} {
		if n.delivered[link] == nil {
			n.delivered[link] = new(packetMarks)
		}
	}
	n.mu.Unlock()
	n.running.Go(func() {
		for {
			socket, err := listener.Accept()
			if errors.Is(err, net.ErrClosed) {
				return
			} else if err != nil {
				// Giving up, as on running out of descriptors, would be a partition that nobody asked for.
				time.Sleep(redialInterval)
				continue
			}
			c := &conn{network: n, route: route, channel: channel, dialer: socket}
			n.running.Go(func() { c.serve(upstream) })
		}
	})
	return listener.Addr().(*net.TCPAddr).Port, nil
}

// Observe has f called with each recovery packet, just before it is delivered. It must not
// call the network.
func (n *Network) Observe(f func(Packet)) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.observers = append(n.observers, f)
}

// InSync reports whether learner has an unbroken connection on which leader has brought it
// up to date. It knows of a broken one before either server does.
func (n *Network) InSync(learner, leader int) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	for c := range n.conns {
		if c.route == (Link{From: learner, To: leader}) && c.upToDate && c.strandedBy == nil {
			return true
		}
	}
	return false
}

// Close ends every connection and waits for the relays to stop.
func (n *Network) Close() {
	n.mu.Lock()
	n.closed = true
	for _, listener := range n.listeners {
		listener.Close()
	}
	for c := range n.conns {
		c.closeLocked()
	}
	n.mu.Unlock()
	n.running.Wait()
}
