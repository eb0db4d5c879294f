package checker

import (
	"cmp"
	"slices"
	"sort"

	"github.com/zkcheck/zkcheck/history"
)

// A tenure is one client's belief that it held a lock.
type tenure struct {
	acquired, released int32 // notes
	token              int64
	at                 history.Zxid
	// writes are the fenced writes made under it.
	writes []int32
}

// checkLockFencing orders a lock's holders by the zxids of the listings that granted it,
// since a client may learn of its grant, and note it, at any later time.
func checkLockFencing(m *model, l *ledger) {
	var falling, unfenced []instance
	checked := 0
	locks := m.tenures()
	for _, tenures := range locks {
		granted := slices.DeleteFunc(slices.Clone(tenures), func(t *tenure) bool { return t.at == 0 })
		slices.SortStableFunc(granted, func(a, b *tenure) int { return cmp.Compare(a.at, b.at) })
		for i, t := range granted {
			if i > 0 && (t.token <= granted[i-1].token || t.at == granted[i-1].at) {
				falling = append(falling, instance{op: m.grantingRead(t), a: granted[i-1].acquired, b: t.acquired, rank: t.acquired})
			}
			checked += 1 + len(t.writes)
			for _, write := range t.writes {
				z := m.position(write)
				if m.h.Ops[write].Outcome == history.Failed || z == 0 {
					continue
				}
				if n := sort.Search(len(granted), func(j int) bool { return granted[j].at >= z }); n > 0 && granted[n-1].token > t.token {
					unfenced = append(unfenced, instance{op: write, a: t.acquired, b: granted[n-1].acquired, rank: write})
				}
			}
		}
	}
	l.checked(LockFencing, checked)
	l.report(symptom{guarantee: LockFencing, kind: "token-not-rising", explain: m.telling(func(t teller, v instance) {
		t.Title = "A lock was granted out of turn"
		t.broken(t.sayGrant(v.a), t.sayGrant(v.b), "granted first")
		t.say("Each grant should come later, and with a higher token, than the one before.")
	})}, falling...)
	l.report(symptom{guarantee: LockFencing, kind: "fenced-write-accepted", explain: m.telling(func(t teller, v instance) {
		t.Title = "A superseded lock holder's fenced write was accepted"
		t.sayGrant(v.a)
		t.broken(t.sayGrant(v.b), t.op(v.op).Return, "superseded")
		t.sayOutcome(v.op, true)
		if settled, ok := m.settled[v.op]; ok {
			t.sayRead(settled.proof, 0, true)
		}
		t.say("It carried the older token.")
	})}, unfenced...)
	reportOverlaps(m, l, locks, len(unfenced) == 0)
}

// tenures returns, for each lock, its holders in the order that they noted their grants.
func (m *model) tenures() (locks [][]*tenure) {
	if !hasNote(m.h, history.LockNote) {
		return nil
	}
	// Tokens start again when a lock's folder is deleted, so that makes it another lock.
	type lockKey struct {
		folder    string
		deletions int
	}
	byNode, byLock, deletions := map[string]*tenure{}, map[lockKey]int{}, map[string][]history.Zxid{}
	for _, at := range m.timeline {
		i := at.index()
		if at.kind() == called && m.isMulti(i) && m.h.Details[m.h.Ops[i].Detail].Token.Set && len(m.parts(i)) > 0 {
			if t := byNode[m.h.Paths.String(m.parts(i)[0].Path)]; t != nil {
				t.writes = append(t.writes, i)
			}
		}
		if at.kind() != noted || m.h.Notes[i].Type != history.LockNote {
			continue
		}
		n := &m.h.Notes[i]
		t := byNode[n.Path]
		switch held := t != nil && t.released == none && sessionOf(&m.h.Notes[t.acquired]) == sessionOf(n); {
		case n.Event.Event == history.Released && t != nil:
			t.released = i
		case n.Event.Event == history.Acquired && n.Token.Set && !held:
			key := lockKey{folder: parentPath(n.Path)}
			if _, ok := deletions[key.folder]; !ok {
				deletions[key.folder] = m.deletionsOf(key.folder)
			}
			key.deletions, _ = slices.BinarySearch(deletions[key.folder], n.Zxid+1)
			if _, ok := byLock[key]; !ok {
				byLock[key], locks = len(locks), append(locks, nil)
			}
			t = &tenure{acquired: i, released: none, token: n.Token.Value, at: n.Zxid}
			byNode[n.Path], locks[byLock[key]] = t, append(locks[byLock[key]], t)
		}
	}
	return locks
}

// grantingRead returns the holder's last operation before it noted its grant, or none.
func (m *model) grantingRead(t *tenure) int32 {
	const farthest = 4096
	n := &m.h.Notes[t.acquired]
	for _, at := range slices.Backward(m.timeline[max(n.Line-farthest, 0):n.Line]) {
		if at.kind() == returned && sessionKey(m.h.Sessions[m.h.Ops[at.index()].Session]) == sessionOf(n) {
			return at.index()
		}
	}
	return none
}

func (m *model) deletionsOf(path string) (positions []history.Zxid) {
	first, _ := m.h.Paths.Lookup(path)
	for s := m.states[first].next; s != none; s = m.states[s].next {
		if !m.states[s].is(present) {
			positions = append(positions, m.states[s].at)
		}
	}
	return positions
}

func (t teller) sayGrant(note int32) history.Line {
	n := t.addNote(note)
	t.say("%s took the lock at %s, with node %s and token %d, as of zxid %s.",
		t.name(sessionOf(n)), t.clock(n.Time), shown(n.Path), n.Token.Value, n.Zxid)
	return n.Line
}

// reportOverlaps shows holders that still acted on their belief after the next had noted its own.
func reportOverlaps(m *model, l *ledger, locks [][]*tenure, fenced bool) {
	var found []instance
	var pairs [][2]*tenure
	for _, tenures := range locks {
		for i := 1; i < len(tenures); i++ {
			old, successor := tenures[i-1], tenures[i]
			since := m.h.Notes[successor.acquired].Line
			if old.token > successor.token {
				old, successor = successor, old
			}
			v := instance{op: none, a: int32(len(pairs)), b: none, rank: 2}
			for _, write := range old.writes {
				if op := &m.h.Ops[write]; op.Call > since && isOrdered(op) {
					v.b, v.rank = write, 1
					if op.Outcome == history.Succeeded {
						v.rank = 0
						break
					}
				}
			}
			if first := tenures[i-1]; v.b != none && first == old || first.released != none && m.h.Notes[first.released].Line > since {
				found, pairs = append(found, v), append(pairs, [2]*tenure{old, successor})
			}
		}
	}
	l.report(symptom{guarantee: LockFencing, kind: "lock-overlap", harmless: true, explain: m.telling(func(t teller, v instance) {
		old, successor := pairs[v.a][0], pairs[v.a][1]
		if t.Title = "Two clients believed that they held one lock; fencing kept the data safe"; !fenced {
			t.Title = "Two clients believed that they held one lock, and fencing did not save them"
		}
		t.sayGrant(old.acquired)
		line := t.sayGrant(successor.acquired)
		if v.b != none {
			t.sayOutcome(v.b, false)
			t.broken(line, t.op(v.b).Return, "still believed to hold the lock")
			t.say("The overlap itself is no fault: a holder cannot know when its session ends.")
			return
		}
		for _, holder := range pairs[v.a] {
			if holder.released != none {
				n := t.addNote(holder.released)
				t.say("%s believed that it held the lock until %s.", t.name(sessionOf(n)), t.clock(n.Time))
			}
		}
		t.say("The older holder completed no write in the meantime.")
	})}, found...)
}
