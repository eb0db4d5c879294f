package register

import (
	"cmp"
	"slices"

	"github.com/zkcheck/zkcheck/history"
)

// Level is how fresh reads must be. At every level there is one legal order of all
// operations, in which whatever returned before an update was called precedes that update.
type Level uint8

// The levels.
const (
	AnyState     Level = iota // a read may be as stale as it likes
	InOrderSent               // and a session's updates keep their order
	OwnWrites                 // a read follows its session's writes of the same register
	Monotonic                 // a read follows its session's reads
	Barrier                   // a read follows what returned before its session's last update
	Synced                    // a read follows what returned before its session's last sync
	Sequential                // OSC(U): all of a session's operations keep their order
	Linearizable              // a read follows all that returned before it
)

// roles is a set of Roles.
type roles uint8

const (
	reads   roles = 1 << Read
	updates roles = 1<<Update | 1<<Refusal
)

func (s roles) has(r Role) bool { return s&(1<<r) != 0 }

// A sessionRule picks pairs of operations of one session, and perhaps of one register.
type sessionRule struct {
	earlier, later roles
	sameKey        bool
}

var sessionRules = [...]sessionRule{
	InOrderSent:  {earlier: updates, later: updates},
	OwnWrites:    {earlier: 1 << Update, later: reads, sameKey: true},
	Monotonic:    {earlier: reads, later: reads},
	Barrier:      {earlier: updates, later: reads},
	Synced:       {earlier: 1 << Sync, later: reads},
	Sequential:   {earlier: reads | updates, later: reads | updates},
	Linearizable: {earlier: reads | updates, later: reads | updates},
}

// constrain returns each operation's floor: whatever returned before that line precedes the
// operation. It passes each other precedence that the level demands to precede.
func (h *History) constrain(level Level, precede func(a, b int32)) []history.Line {
	floors := make([]history.Line, len(h.Ops))
	for i := range h.Ops {
		op := &h.Ops[i]
		if op.Role != Read || level == Linearizable {
			floors[i] = op.Call
		}
		if h.continues(int32(i)) {
			precede(int32(i-1), int32(i))
		}
	}
	if level == AnyState || level == Linearizable && len(h.Xids) == 0 {
		return floors
	}
	h.pairs(sessionRules[level], func(a, b int32) {
		switch {
		case level == Barrier || level == Synced:
			floors[b] = max(floors[b], h.Ops[a].Call)
		case h.Ops[a].Return > floors[b]:
			precede(a, b)
		}
	})
	return floors
}

// continues reports whether op is a later step of the same operation as the one before it.
func (h *History) continues(op int32) bool {
	return op > 0 && int(op) < len(h.Ops) && h.Ops[op-1].Origin == h.Ops[op].Origin
}

// Cases counts the operations that a level's session rule applies to.
func (h *History) Cases(level Level) int {
	count, counted := 0, make([]bool, len(h.Ops))
	h.pairs(sessionRules[level], func(_, b int32) {
		if !counted[b] && !h.continues(b) {
			counted[b] = true
			count++
		}
	})
	return count
}

// pairs visits the operations a and b that the rule picks and that their session sent in that
// order. It leaves out an a that returned before another such a was called.
func (h *History) pairs(rule sessionRule, visit func(a, b int32)) {
	type group struct {
		recent    []int32 // the earlier operations not yet left out
		pipelined []int32
	}
	var groups []group
	numbers := map[[2]int32]int32{}
	for i := range h.Ops {
		op, b := &h.Ops[i], int32(i)
		if !(rule.earlier | rule.later).has(op.Role) {
			continue
		}
		number := op.Session
		if rule.sameKey {
			var known bool
			if number, known = numbers[[2]int32{op.Session, op.Key}]; !known {
				number = int32(len(numbers))
				numbers[[2]int32{op.Session, op.Key}] = number
			}
		}
		for int(number) >= len(groups) {
			groups = append(groups, group{})
		}
		g := &groups[number]
		g.recent = h.latest(g.recent, op.Call)
		for _, a := range g.recent {
			if rule.later.has(op.Role) && h.Ops[a].Return < op.Call {
				visit(a, b)
			}
		}
		if rule.earlier.has(op.Role) && (rule.sameKey || !h.continues(b+1)) {
			g.recent = append(g.recent, b)
		}
		if len(h.Xids) > 0 && h.Xids[op.Origin] != 0 {
			g.pipelined = append(g.pipelined, b)
		}
	}
	for _, g := range groups {
		h.pipelinedPairs(g.pipelined, rule, visit)
	}
}

// latest drops the operations that came before another one that has returned by now.
func (h *History) latest(ops []int32, now history.Line) []int32 {
	if len(ops) < 2 {
		return ops
	}
	var lastCall history.Line
	for _, a := range ops {
		if h.Ops[a].Return < now {
			lastCall = h.Ops[a].Call
		}
	}
	return slices.DeleteFunc(ops, func(a int32) bool { return h.Ops[a].Return < lastCall })
}

func (h *History) pipelinedPairs(ops []int32, rule sessionRule, visit func(a, b int32)) {
	slices.SortStableFunc(ops, func(a, b int32) int { return cmp.Compare(h.Xids[h.Ops[a].Origin], h.Xids[h.Ops[b].Origin]) })
	a := None
	for _, b := range ops {
		op := &h.Ops[b]
		if a != None && rule.later.has(op.Role) && h.Ops[a].Call < op.Return && h.Xids[h.Ops[a].Origin] < h.Xids[op.Origin] {
			visit(a, b)
		}
		if rule.earlier.has(op.Role) {
			a = b
		}
	}
}
