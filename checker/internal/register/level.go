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

func (h *History) count(s roles) (count int) {
	for i := range h.Ops {
		if s.has(h.Ops[i].Role) {
			count++
		}
	}
	return count
}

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
func (h *History) constrain(level Level, spare []history.Line, precede func(a, b int32)) []history.Line {
	floors := refilled(spare, len(h.Ops), 0)
	for i := range h.Ops {
		op := &h.Ops[i]
		if op.Role != Read || level == Linearizable {
			floors[i] = op.Call
		}
		if h.continues(int32(i)) {
			precede(int32(i-1), int32(i))
		}
	}
	if h.Hints != nil {
		h.followZxids(level, precede)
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

// Cases counts, by level, the operations that follow another as its session rule describes.
func (h *History) Cases() (cases [len(sessionRules)]int) {
	sessions, registers := h.newGrouping(false), h.newGrouping(true)
	bySession, byRegister := make([]roles, sessions.most), make([]roles, registers.most)
	for i := range h.Ops {
		if h.continues(int32(i) + 1) {
			continue
		}
		op := &h.Ops[i]
		inSession, onRegister := &bySession[sessions.of(op)], &byRegister[registers.of(op)]
		for level, rule := range sessionRules {
			earlier := *inSession
			if rule.sameKey {
				earlier = *onRegister
			}
			if earlier&rule.earlier != 0 && rule.later.has(op.Role) {
				cases[level]++
			}
		}
		*inSession |= 1 << op.Role
		*onRegister |= 1 << op.Role
	}
	return cases
}

// A grouping numbers the sessions, or the pairs of a session and a register, from zero to most.
type grouping struct {
	keys, most int
	// sparse is used where most pairs do not occur.
	sparse map[int]int
}

func (h *History) newGrouping(byKey bool) *grouping {
	g := &grouping{most: h.Sessions}
	if byKey {
		g.keys, g.most = len(h.Starts), h.Sessions*len(h.Starts)
		if g.most > len(h.Ops) {
			g.most, g.sparse = len(h.Ops), map[int]int{}
		}
	}
	return g
}

func (g *grouping) of(op *Op) int {
	if g.keys == 0 {
		return int(op.Session)
	}
	pair := int(op.Session)*g.keys + int(op.Key)
	if g.sparse != nil {
		return renumber(g.sparse, pair)
	}
	return pair
}

// pairs visits the operations a and b that the rule picks and that their session sent in that
// order. It leaves out an a that returned before another such a was called.
func (h *History) pairs(rule sessionRule, visit func(a, b int32)) {
	type group struct {
		recent    []int32 // the earlier operations not yet left out
		pipelined []int32
	}
	var groups []group
	grouping := h.newGrouping(rule.sameKey)
	for i := range h.Ops {
		op, b := &h.Ops[i], int32(i)
		if !(rule.earlier | rule.later).has(op.Role) {
			continue
		}
		number := grouping.of(op)
		for number >= len(groups) {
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
	kept := ops[:0]
	for _, a := range ops {
		if h.Ops[a].Return > lastCall {
			kept = append(kept, a)
		}
	}
	return kept
}

func (h *History) pipelinedPairs(ops []int32, rule sessionRule, visit func(a, b int32)) {
	slices.SortStableFunc(ops, func(a, b int32) int { return cmp.Compare(h.Xids[h.Ops[a].Origin], h.Xids[h.Ops[b].Origin]) })
	var inFlight []int32
	for _, b := range ops {
		op := &h.Ops[b]
		inFlight = slices.DeleteFunc(inFlight, func(a int32) bool { return h.Ops[a].Return < op.Call })
		for _, a := range inFlight {
			if rule.later.has(op.Role) && h.Ops[a].Call < op.Return && h.Xids[h.Ops[a].Origin] < h.Xids[op.Origin] {
				visit(a, b)
			}
		}
		if (rule.earlier & rule.later).has(op.Role) {
			inFlight = inFlight[:0] // what follows b follows them
		}
		if rule.earlier.has(op.Role) {
			inFlight = append(inFlight, b)
		}
	}
}
