package relay

import "slices"

// When says on which side of a packet's delivery a trigger fires.
type When uint8

// The two sides.
const (
	Before When = iota
	After
)

// Trigger runs an action once, at a packet.
type Trigger struct {
	network *Network
	match   Match
	when    When
	action  func(Packet)
	done    chan struct{}
}

// Arm has action run at the next matching packet. That packet's link carries nothing more
// until action returns.
func (n *Network) Arm(match Match, when When, action func(Packet)) *Trigger {
	t := &Trigger{network: n, match: match, when: when, action: action, done: make(chan struct{})}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.triggers = append(n.triggers, t)
	return t
}

// Fired is closed once the action has returned.
func (t *Trigger) Fired() <-chan struct{} { return t.done }

// Disarm cancels the trigger or, if it is too late for that, waits for its action. It
// reports whether the trigger fired. Call it once.
func (t *Trigger) Disarm() (fired bool) {
	n := t.network
	n.mu.Lock()
	i := slices.Index(n.triggers, t)
	if i >= 0 {
		n.triggers = slices.Delete(n.triggers, i, i+1)
	}
	n.mu.Unlock()
	if i < 0 {
		<-t.done
	}
	return i < 0
}

// takeLocked removes and returns the triggers that fire on one side of p.
func (n *Network) takeLocked(p Packet, when When) (taken []*Trigger) {
	n.triggers = slices.DeleteFunc(n.triggers, func(t *Trigger) bool {
		if t.when != when || !slices.Contains(t.match.Types, p.Type) || !t.match.coversLink(p.Link) {
			return false
		}
		taken = append(taken, t)
		return true
	})
	return taken
}

func fire(triggers []*Trigger, p Packet) {
	for _, t := range triggers {
		t.action(p)
		close(t.done)
	}
}
