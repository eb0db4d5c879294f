package relay

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

// Mode is what a rule does to its links.
type Mode uint8

const (
	// Silence holds all that travels on a link, a close included, until the rule is lifted.
	Silence Mode = iota
	// Reset closes the connections between a link's ends, and refuses new ones.
	Reset
	// HalfOpen is a Reset that only the link's From end sees. The other end stays open and
	// silent until the rule is lifted.
	HalfOpen
	// Delay makes each packet wait for at least Rule.Delay, plus up to Rule.Jitter.
	Delay
)

// Rule is a network fault.
type Rule struct {
	Links         []Link
	Channel       Channel
	Mode          Mode
	Delay, Jitter time.Duration
	Seed          uint64
	// Felt is told, once, of the first thing that the rule stops, delays or breaks. It must
	// not call the network.
	Felt func(evidence string)
}

// Applied is a rule in force.
type Applied struct {
	network *Network
	rule    Rule
	random  *rand.Rand
}

// Apply puts a rule in force. No packet that reaches a relay afterwards escapes it.
func (n *Network) Apply(rule Rule) *Applied {
	a := &Applied{network: n, rule: rule, random: rand.New(rand.NewPCG(rule.Seed, 0))}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.rules = append(n.rules, a)
	for c := range n.conns {
		if !a.breaks(c) {
			continue
		}
		a.hit("closed a connection", c.channel, c.route)
		switch {
		case rule.Mode == Reset || c.target == nil:
			c.closeLocked()
		case a.covers(c.channel, c.route):
			c.strandedBy = a
			c.dialer.Close()
		default:
			c.strandedBy = a
			c.target.Close()
		}
	}
	return a
}

// Lift ends the rule, delivering what it held.
func (a *Applied) Lift() {
	n := a.network
	n.mu.Lock()
	defer n.mu.Unlock()
	n.rules = slices.DeleteFunc(n.rules, func(other *Applied) bool { return other == a })
	for c := range n.conns {
		if c.strandedBy == a {
			c.closeLocked()
		}
	}
	n.changed.Broadcast()
}

func (a *Applied) hit(effect string, channel Channel, link Link) {
	if felt := a.rule.Felt; felt != nil {
		a.rule.Felt = nil
		felt(fmt.Sprintf("the %s relay %s from server %d to server %d", channel, effect, link.From, link.To))
	}
}

func (a *Applied) covers(channel Channel, link Link) bool {
	return (a.rule.Channel == 0 || a.rule.Channel == channel) && slices.Contains(a.rule.Links, link)
}

func (a *Applied) breaks(c *conn) bool {
	return (a.rule.Mode == Reset || a.rule.Mode == HalfOpen) &&
		(a.covers(c.channel, c.route) || a.covers(c.channel, c.route.reversed()))
}

// heldLocked reports whether a link of c must carry nothing for now.
func (n *Network) heldLocked(c *conn, link Link) bool {
	held := c.strandedBy != nil
	for _, a := range n.rules {
		if a.rule.Mode == Silence && a.covers(c.channel, link) {
			a.hit("held traffic", c.channel, link)
			held = true
		}
	}
	return held
}

// awaitLocked waits until a link of c may carry data. It returns false if c closed first.
func (n *Network) awaitLocked(c *conn, link Link) bool {
	for !c.closed && n.heldLocked(c, link) {
		n.changed.Wait()
	}
	return !c.closed
}

func (n *Network) await(c *conn, link Link) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.awaitLocked(c, link)
}

// delay holds back data that has just arrived on a link of c, for as long as each Delay rule
// draws or until that rule is lifted.
func (n *Network) delay(c *conn, link Link) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, a := range slices.Clone(n.rules) {
		if a.rule.Mode != Delay || !a.covers(c.channel, link) {
			continue
		}
		a.hit("delayed traffic", c.channel, link)
		due := false
		timer := time.AfterFunc(a.rule.Delay+time.Duration(a.random.Int64N(int64(a.rule.Jitter)+1)), func() {
			n.mu.Lock()
			defer n.mu.Unlock()
			due = true
			n.changed.Broadcast()
		})
		for !due && !c.closed && slices.Contains(n.rules, a) {
			n.changed.Wait()
		}
		timer.Stop()
	}
}
