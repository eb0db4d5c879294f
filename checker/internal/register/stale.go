package register

import (
	"slices"

	"github.com/zkcheck/zkcheck/history"
)

// Stale is a read that shows an older state than a level allows, in every legal order.
type Stale struct {
	Read int32
	// Newer is a write that the read missed.
	Newer int32
	// Cause is the earlier operation of the session that obliged the read to see it, or None
	// if real time did.
	Cause int32
}

// Sweep finds stale reads by comparing each read with a few writes. It is linear, and finds all
// but those that take a longer argument, which are left to Decide.
type Sweep struct {
	*flow
	// successor is, by node, the write known soonest of those that plainly came after it.
	successor []int32
}

// NewSweep prepares to find the stale reads of h.
func (h *History) NewSweep() *Sweep {
	f := h.analyse()
	s := &Sweep{flow: f, successor: nones(len(f.version))}
	writes := make([]int32, 0, f.count(1<<Update|1<<Open))
	for i := range f.Ops {
		if op := &f.Ops[i]; f.regular(op) && op.Kind.writes() && f.happened(int32(i)) {
			writes = append(writes, int32(i))
		}
	}
	writes = f.byKey(writes)
	// soonest[i] is the write known soonest among writes[i:] of the same register.
	soonest := slices.Clone(writes)
	for i := len(writes) - 2; i >= 0; i-- {
		if f.Ops[writes[i]].Key == f.Ops[writes[i+1]].Key {
			soonest[i] = s.sooner(soonest[i], soonest[i+1])
		}
	}
	for i, write := range writes {
		op := &f.Ops[write]
		s.follow(f.firstState(op.Key), write)
		if source := f.source[write]; source != None {
			s.follow(source, write)
		}
		known := f.known(write)
		later := i + firstMatch(writes[i:], func(other int32) bool { return f.Ops[other].Key != op.Key || f.Ops[other].Call > known })
		if later < len(writes) && f.Ops[writes[later]].Key == op.Key {
			s.follow(write, soonest[later])
		}
	}
	next := None
	for _, write := range slices.Backward(f.pinned) {
		if next != None && f.Ops[next].Key != f.Ops[write].Key {
			next = None
		}
		if next != None && f.version[next] > f.version[write] {
			s.follow(write, next)
		}
		next = s.sooner(next, write)
	}
	return s
}

// firstMatch returns the index from which a test holds, looking near the start first.
func firstMatch(ops []int32, test func(op int32) bool) int {
	bound := 1
	for bound < len(ops) && !test(ops[bound]) {
		bound *= 2
	}
	i, _ := slices.BinarySearchFunc(ops[:min(bound, len(ops))], 0, func(op int32, _ int) int {
		if test(op) {
			return 1
		}
		return -1
	})
	return i
}

func (s *Sweep) sooner(a, b int32) int32 {
	if a == None || s.known(b) < s.known(a) {
		return b
	}
	return a
}

func (s *Sweep) follow(node, write int32) {
	if node != write {
		s.successor[node] = s.sooner(s.successor[node], write)
	}
}

// seen returns the node whose state a read saw, or None.
func (s *Sweep) seen(read int32) int32 {
	if op := &s.Ops[read]; op.Role != Read || !s.regular(op) {
		return None
	}
	return s.source[read]
}

// missed returns a write that replaced what a read saw before the given line, or None.
func (s *Sweep) missed(read int32, line history.Line) int32 {
	if source := s.seen(read); source != None {
		if newer := s.successor[source]; newer != None && s.known(newer) < line {
			return newer
		}
	}
	return None
}

// plainlyBefore reports whether a node precedes a write of the same register.
func (s *Sweep) plainlyBefore(node, write int32) bool {
	return node != write && !s.isFirstState(write) && s.Ops[write].Kind.writes() &&
		(s.known(node) < s.Ops[write].Call || s.source[write] == node || s.version[node] != None && s.version[node] < s.version[write])
}

// Stale returns the stale reads at a level other than Sequential, one entry for each.
func (s *Sweep) Stale(level Level) []Stale {
	var found []Stale
	reported := make([]bool, len(s.Ops))
	report := func(read, newer, cause int32) {
		if newer != None && !reported[read] {
			reported[read], found = true, append(found, Stale{Read: read, Newer: newer, Cause: cause})
		}
	}
	switch level {
	case Linearizable:
		for i := range s.Ops {
			report(int32(i), s.missed(int32(i), s.Ops[i].Call), None)
		}
	case Barrier, Synced:
		s.pairs(sessionRules[level], func(a, b int32) { report(b, s.missed(b, s.Ops[a].Call), a) })
	case OwnWrites:
		s.pairs(sessionRules[level], func(a, b int32) {
			if source := s.seen(b); source != None && s.plainlyBefore(source, a) {
				report(b, a, a)
			}
		})
	case Monotonic:
		s.pairs(sessionRule{earlier: reads, later: reads, sameKey: true}, func(a, b int32) {
			if first, second := s.seen(a), s.seen(b); first != None && second != None && s.plainlyBefore(second, first) {
				report(b, first, a)
			}
		})
		// newest[b] is the read, up to b in its session, that saw the write called last.
		newest := nones(len(s.Ops))
		s.pairs(sessionRules[level], func(a, b int32) {
			for _, read := range [...]int32{a, newest[a]} {
				if s.callSeen(read) > s.callSeen(newest[b]) {
					newest[b] = read
				}
			}
			report(b, s.missed(b, s.callSeen(newest[b])), newest[b])
		})
	}
	return found
}

// callSeen returns the call of the write that a read saw, or zero.
func (s *Sweep) callSeen(read int32) history.Line {
	if read == None || s.seen(read) == None || s.isFirstState(s.seen(read)) {
		return 0
	}
	return s.Ops[s.seen(read)].Call
}

// Reordered returns the writes whose version is below that of a write which came before
// them: in real time, or in their session if inSession is set. Cause is that write.
func (s *Sweep) Reordered(inSession bool) []Stale {
	var found []Stale
	check := func(a, b int32) {
		if a != None && s.version[b] != None && s.version[b] < s.version[a] {
			found = append(found, Stale{Read: b, Newer: a, Cause: a})
		}
	}
	if inSession {
		s.pairs(sessionRule{earlier: 1 << Update, later: 1 << Update, sameKey: true}, check)
		return found
	}
	for _, write := range s.pinned {
		if newer := s.successor[write]; newer != None && s.known(newer) < s.Ops[write].Call {
			check(newer, write)
		}
	}
	return found
}
