package relay

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"time"
)

const (
	// A leader opens its quorum port only once it has won, which its followers may learn first.
	quorumDialPatience = time.Second
	redialInterval     = 10 * time.Millisecond
	// A refused server tries again at once. Refusing slowly keeps it from spinning.
	refusalPause = 25 * time.Millisecond
	// The longest address list that ZooKeeper accepts in an election greeting.
	maxGreetingAddress = 2048
)

// conn is one relayed connection.
type conn struct {
	network *Network
	route   Link // from the server that dialled
	channel Channel
	dialer  net.Conn

	// These are guarded by network.mu.
	target     net.Conn // nil until established
	closed     bool
	upToDate   bool
	strandedBy *Applied
}

func (c *conn) serve(upstream func() string) {
	defer c.close()
	if !c.register() {
		time.Sleep(refusalPause)
		return
	}
	var greeting []byte
	if c.channel == Election {
		var err error
		if greeting, err = readGreeting(c.dialer); err != nil {
			return
		}
	}
	target := c.dial(upstream)
	if target == nil {
		return
	}
	if _, err := target.Write(greeting); err != nil {
		return
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		newStream(c, c.route.reversed(), target, c.dialer).run()
	}()
	newStream(c, c.route, c.dialer, target).run()
	<-done
}

// register admits c, unless a rule refuses it.
func (c *conn) register() bool {
	n := c.network
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.closed {
		return false
	}
	for _, a := range n.rules {
		if a.breaks(c) {
			a.hit("refused a connection", c.channel, c.route)
			return false
		}
	}
	// A server that dials again has given up on an attempt that a silent link kept waiting.
	for older := range n.conns {
		if older.route == c.route && older.channel == c.channel && older.target == nil {
			older.closeLocked()
		}
	}
	n.conns[c] = struct{}{}
	return true
}

// dial connects to the target once the link lets it. Connecting earlier would stall the
// target's election listener, which waits for each greeting in turn.
func (c *conn) dial(upstream func() string) net.Conn {
	n := c.network
	for waited := time.Duration(0); n.await(c, c.route); waited += redialInterval {
		if addr := upstream(); addr != "" {
			if target, err := net.DialTimeout("tcp", addr, quorumDialPatience); err == nil {
				return c.establish(target)
			}
		}
		if c.channel == Election || waited >= quorumDialPatience {
			break
		}
		time.Sleep(redialInterval)
	}
	return nil
}

func (c *conn) establish(target net.Conn) net.Conn {
	c.network.mu.Lock()
	defer c.network.mu.Unlock()
	if c.closed {
		target.Close()
		return nil
	}
	c.target = target
	return target
}

func (c *conn) close() {
	c.network.mu.Lock()
	defer c.network.mu.Unlock()
	c.closeLocked()
}

func (c *conn) closeLocked() {
	c.closed = true
	c.dialer.Close()
	if c.target != nil {
		c.target.Close()
	}
	delete(c.network.conns, c)
	c.network.changed.Broadcast()
}

// readGreeting reads the opening of an election connection and returns it in 3.4's form, the
// sender's id alone. Later releases add the sender's real address, and the receiver would
// dial back to that, around the relays.
func readGreeting(r io.Reader) ([]byte, error) {
	var first int64
	if err := binary.Read(r, binary.BigEndian, &first); err != nil {
		return nil, err
	}
	if first >= 0 {
		return binary.BigEndian.AppendUint64(nil, uint64(first)), nil
	}
	var rest struct {
		ID            uint64
		AddressLength uint32
	}
	if err := binary.Read(r, binary.BigEndian, &rest); err != nil {
		return nil, err
	}
	if rest.AddressLength > maxGreetingAddress {
		return nil, errors.New("not an election greeting")
	}
	_, err := io.CopyN(io.Discard, r, int64(rest.AddressLength))
	return binary.BigEndian.AppendUint64(nil, rest.ID), err
}
