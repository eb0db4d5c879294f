package checker

import (
	"maps"
	"slices"

	"github.com/zkcheck/zkcheck/history"
)

// An auditRound is one reading of every server's tree.
type auditRound struct {
	began history.Line
	// servers are those that were read to the end.
	servers []int
	reads   []int32
}

// A damage is a node that some servers showed wrongly, in the first audit that found it so.
type damage struct {
	path  history.Symbol
	round *auditRound
	// strays has one sighting for each of the wrong servers.
	strays []stray
	wrong  []int
	// acked and shown say whether what they lack was acknowledged, or at least read, before.
	acked, shown bool
}

// right returns the audited servers that showed the node as expected.
func (d *damage) right() []int {
	return slices.DeleteFunc(slices.Clone(d.round.servers), func(id int) bool { return slices.Contains(d.wrong, id) })
}

func (m *model) auditRounds() map[int32]*auditRound {
	rounds := map[int32]*auditRound{}
	for i := range int32(len(m.h.Ops)) {
		op := &m.h.Ops[i]
		if op.Audit == 0 {
			continue
		}
		if rounds[op.Audit] == nil {
			rounds[op.Audit] = &auditRound{began: op.Call}
		}
		if round := rounds[op.Audit]; m.isAudit(op) && op.Zxid != 0 {
			round.reads = append(round.reads, i)
			if !slices.Contains(round.servers, int(op.Server)) {
				round.servers = sortedSet(append(round.servers, int(op.Server)))
			}
		}
	}
	for i := range m.h.Notes {
		n := &m.h.Notes[i].Event
		if round := rounds[int32(n.Audit)]; n.Type == history.AuditNote && n.Event == history.Unserved && round != nil {
			round.servers = slices.DeleteFunc(round.servers, func(id int) bool { return id == n.Server })
		}
	}
	return rounds
}

// damages gathers the audits' strays by node. The replay has already allowed for all that can
// happen while an audit runs, since each of its reads has a position of its own.
func (m *model) damages(rounds map[int32]*auditRound) (all []*damage) {
	byPath := map[history.Symbol]*damage{}
	for _, s := range m.strays {
		op := &m.h.Ops[s.op]
		if !m.isAudit(op) || s.seen >= s.expected {
			continue
		}
		d := byPath[s.path]
		if d == nil {
			d = &damage{path: s.path, round: rounds[op.Audit]}
			byPath[s.path], all = d, append(all, d)
		}
		if d.round != rounds[op.Audit] || slices.Contains(d.wrong, int(op.Server)) {
			continue
		}
		d.strays, d.wrong = append(d.strays, s), append(d.wrong, int(op.Server))
		if lacked := m.lacked(s); lacked != nil {
			d.acked = d.acked || m.returnedBefore(lacked.ackedBy, m.h.Ops[m.sessions[op.Session].barrier].Call)
			d.shown = d.shown || d.acked || m.returnedBefore(lacked.shownBy, d.round.began)
		}
	}
	return all
}

// lacked returns the first state that a stray read does not reflect, or nil if it showed a
// node that nothing made.
func (m *model) lacked(s stray) *state {
	switch {
	case s.seen != none:
		return &m.states[m.states[s.seen].next]
	case int(s.expected) >= len(m.nodes) || m.states[s.expected].is(present):
		return &m.states[s.expected]
	}
	return nil
}

// checkAudits judges durability and convergence, which are two sides of the same evidence.
func checkAudits(m *model, l *ledger) {
	rounds := m.auditRounds()
	for _, round := range rounds {
		l.checked(Durability, len(round.reads))
		if len(round.servers) > 1 {
			l.checked(Convergence, len(round.reads))
		}
	}
	var lost, missing, phantom []*damage
	for _, d := range m.damages(rounds) {
		right := len(d.right())
		switch {
		case d.acked && len(d.wrong) > right, d.shown && right == 0:
			lost = append(lost, d)
		case right == 0:
			// The servers agree, and nobody had been told otherwise: only a zxid is at fault.
		case m.lacked(d.strays[0]) == nil || !d.acked && len(d.wrong) > right:
			phantom = append(phantom, d)
		default:
			missing = append(missing, d)
		}
	}
	reportLost(m, l, lost)
	reportMissing(m, l, missing)
	reportPhantoms(m, l, phantom)
}

// reportDamage makes one finding of damaged nodes. It takes in whatever else went wrong on
// those nodes or, from the first damaged update on, on the servers at fault.
func reportDamage(m *model, l *ledger, s symptom, all []*damage, atFault func(*damage) []int, tell func(teller, *damage)) {
	if len(all) == 0 {
		return
	}
	var found []instance
	var servers []int
	paths, since := map[history.Symbol]bool{}, history.Never
	diverged, rolledBack := false, false
	for i, d := range all {
		v := instance{op: d.strays[0].op, a: int32(i)}
		if op := &m.h.Ops[v.op]; op.Path != d.path && op.Path != m.nodes[d.path].parent {
			v.rank = 1
		}
		found, servers, paths[d.path] = append(found, v), sortedSet(append(servers, atFault(d)...)), true
		if since = min(since, d.round.began); m.lacked(d.strays[0]) != nil && m.lacked(d.strays[0]).by != none {
			since = min(since, m.h.Ops[m.lacked(d.strays[0]).by].Call)
		}
		diverged, rolledBack = diverged || len(d.right()) > 0, rolledBack || d.shown
	}
	if diverged && s.guarantee != Convergence {
		s.alsoBreaks = []Guarantee{Convergence}
	} else if rolledBack && s.guarantee != Durability {
		s.alsoBreaks = []Guarantee{Durability}
	}
	touched := make([]bool, len(m.h.Ops))
	for _, stray := range slices.Concat(m.strays, m.impossible) {
		touched[stray.op] = touched[stray.op] || paths[stray.path]
	}
	s.accountsFor = func(i int32, g Guarantee) bool {
		op := &m.h.Ops[i]
		return touched[i] || op.Return > since && (op.Audit != 0 || g.promised() && slices.Contains(servers, int(op.Server)))
	}
	s.explain = m.telling(func(t teller, v instance) {
		t.Servers = slices.DeleteFunc(slices.Clone(servers), func(id int) bool { return id == 0 })
		t.Trees = m.trees(all)
		tell(t, all[v.a])
		if len(all) > 1 {
			t.say("In all, %d nodes are affected.", len(all))
		}
	})
	l.report(s, found...)
}

// tellWrong tells what a server lacked and how the audit found that out.
func tellWrong(t teller, d *damage) {
	s := d.strays[0]
	lacked, evidence := t.m.lacked(s), t.m.states[s.expected].by
	if evidence == none || t.op(evidence).Outcome != history.Succeeded || !t.m.returnedBefore(evidence, d.round.began) {
		if evidence = lacked.ackedBy; !d.acked {
			evidence = lacked.shownBy
		}
	}
	if !d.acked && lacked.by != none && lacked.by != evidence {
		t.sayOutcome(lacked.by, false)
		t.add(lacked.proof)
	}
	t.addOrigin(lacked)
	if evidence != none {
		t.sayOp(evidence, d.path, d.acked)
		t.broken(t.op(evidence).Return, t.op(s.op).Return, "not there after healing")
	}
	t.sayAudit(s.op, d.path)
}

// sayAudit tells what an audit's read showed, and adds its barrier to the witness.
func (t teller) sayAudit(i int32, about history.Symbol) {
	op := t.op(i)
	t.add(i, t.m.sessions[op.Session].barrier)
	t.say("At %s, with every fault healed and behind a write barrier, an audit's %s%s %s.",
		t.clock(op.Start), t.action(op), t.on(i), t.got(i, about))
}

// auditRead returns the read of a round that shows a node on a server, or else the listing of
// its parent, or none.
func (m *model) auditRead(round *auditRound, server int, path history.Symbol) int32 {
	listing := none
	for _, i := range round.reads {
		switch op := &m.h.Ops[i]; {
		case int(op.Server) != server:
		case op.Path == path && op.F != history.Children:
			return i
		case op.Path == m.nodes[path].parent && op.F == history.Children:
			listing = i
		}
	}
	return listing
}

// screenful is the most nodes that a finding shows side by side.
const screenful = 25

func (m *model) trees(all []*damage) []NodeViews {
	views := map[string]NodeViews{}
	for _, d := range all[:min(len(all), screenful)] {
		view := NodeViews{Path: m.h.Paths.String(d.path), Servers: map[int]NodeState{}}
		if s := &m.states[d.strays[0].expected]; d.acked {
			view.Expected = &NodeState{s.is(present), m.h.Values.String(s.value), max(s.version, 0)}
		}
		for _, server := range sortedSet(slices.Concat(d.round.servers, d.wrong)) {
			var seen NodeState
			if i := m.auditRead(d.round, server, d.path); i != none {
				op := &m.h.Ops[i]
				if seen.Exists = m.lists(i, d.path); op.F != history.Children && op.Error != history.NoNode {
					seen = NodeState{true, m.h.Values.String(op.Value), max(op.Version, 0)}
				}
			}
			view.Servers[server] = seen
		}
		views[view.Path] = view
	}
	var sorted []NodeViews
	for _, path := range slices.Sorted(maps.Keys(views)) {
		sorted = append(sorted, views[path])
	}
	return sorted
}
