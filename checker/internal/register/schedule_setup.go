package register

import (
	"cmp"
	"slices"

	"github.com/zkcheck/zkcheck/history"
)

// rings are circular lists that share their links. An element that was removed keeps its
// own, so removals can be undone in reverse order.
type rings []struct{ previous, next int32 }

// emptied returns so many lists with no elements, in r's memory if that will do.
func (r rings) emptied(size int) rings {
	r = slices.Grow(r[:0], size)[:size]
	for i := range r {
		r[i].previous, r[i].next = int32(i), int32(i)
	}
	return r
}

func (r rings) add(head, element int32) {
	r[element].previous, r[element].next = r[head].previous, head
	r.restore(element)
}

func (r rings) remove(element int32) {
	e := r[element]
	r[e.previous].next, r[e.next].previous = e.next, e.previous
}

func (r rings) restore(element int32) {
	e := r[element]
	r[e.previous].next, r[e.next].previous = element, element
}

// after returns the element that follows another in head's list, or None.
func (r rings) after(head, element int32) int32 {
	if next := r[element].next; next != head {
		return next
	}
	return None
}

// A queue is one of a register's lists of writes that are not yet placed.
type queue int32

const (
	pinnedWrites queue = iota // of known version, by version
	freeWrites                // of unknown version, by call
	spareWrites               // that need not have happened and fit any version, by call
	queues
)

func (s *scheduler) head(key int32, q queue) int32 {
	return int32(len(s.Ops)) + key*int32(queues) + int32(q)
}

func (s *scheduler) first(key int32, q queue) int32 {
	return s.waiting.after(s.head(key, q), s.head(key, q))
}

func newScheduler(f *flow, level Level, counting bool) *scheduler {
	old := cmp.Or(f.scheduler, &scheduler{})
	nodes := len(f.Ops) + len(f.keys)
	s := &scheduler{
		flow:       f,
		counting:   counting,
		pauses:     f.findPauses(level),
		paused:     None,
		nodes:      refilled(old.nodes, nodes, node{position: unplaced, edges: None, reader: None}),
		nextReader: refilled(old.nextReader, len(f.Ops), None),
		current:    refilled(old.current, len(f.keys), cursor{}),
		due:        old.due.emptied(nodes),
		waiting:    old.waiting.emptied(len(f.Ops) + len(f.keys)*int(queues)),
		edges:      old.edges[:0],
		states:     old.states[:0],
		trail:      slices.Grow(old.trail[:0], len(f.Ops)+len(f.Ops)/8),
		roots:      old.roots,
		optional:   map[[2]int32]int32{},
		filled:     map[int32]int32{},
		unfilled:   map[int32]bool{},
		skips:      map[int32]int32{},
	}
	if s.roots == nil {
		s.roots = f.byReturn()
	}
	if level == Sequential || level == Monotonic {
		// Nearly every read has one edge, and growing by appends would leave several times as much garbage.
		s.edges = slices.Grow(s.edges, f.count(reads)+len(f.Ops)/16)
	}
	s.floors = f.constrain(level, old.floors, func(a, b int32) { s.addEdge(a, b, edge{assumedAt: None}) })
	s.findZones()
	s.fillQueues()
	f.scheduler = s
	return s
}

// byReturn returns the operations of known outcome, in the order that they returned.
func (h *History) byReturn() []int32 {
	ops := make([]int32, 0, len(h.Ops))
	for i := range h.Ops {
		if h.Ops[i].Role != Open {
			ops = append(ops, int32(i))
		}
	}
	sortBy(ops, func(op int32) int32 { return int32(h.Ops[op].Return) })
	return ops
}

// findZones bounds each write by the operations that saw it (Gibbons and Korach's clusters,
// Golab's zones): it happened by its deadline, and its value lasted until its hold.
func (s *scheduler) findZones() {
	for i := range s.Ops {
		n := &s.nodes[i]
		for e := n.edges; e != None; e = s.edges[e].next {
			s.floors[i] = max(s.floors[i], s.floors[s.edges[e].from])
		}
		n.deadline, n.hold = s.Ops[i].Return, max(n.hold, s.floors[i])
		if s.Ops[i].Kind.writes() {
			n.deadline = s.known(int32(i))
		}
		if source := s.sourceOf(int32(i)); source != None && !s.isFirstState(source) {
			s.floors[i] = max(s.floors[i], s.Ops[source].Call)
			s.nodes[source].hold = max(s.nodes[source].hold, s.floors[i])
		}
	}
	swapped := make([]bool, len(s.nodes))
	for i := int32(len(s.Ops)) - 1; i >= 0; i-- {
		if source := s.sourceOf(i); source != None {
			s.nextReader[i], s.nodes[source].reader = s.nodes[source].reader, i
			swapped[source] = swapped[source] || s.Ops[i].Kind == Swap
		}
	}
	// Nothing comes between a swap and its source, so a chain of them has one zone.
	joined := make([]bool, len(s.Ops))
	for i := range s.Ops {
		for swap := int32(i); !swapped[i] && s.Ops[swap].Kind == Swap && !joined[swap]; {
			joined[swap] = true
			source := s.sourceOf(swap)
			if source == None || s.isFirstState(source) {
				break
			}
			from, to := &s.nodes[swap], &s.nodes[source]
			to.deadline, to.hold = min(to.deadline, from.deadline), max(to.hold, from.hold)
			swap = source
		}
	}
}

func (s *scheduler) sourceOf(op int32) int32 {
	if !s.regular(&s.Ops[op]) {
		return None
	}
	return s.source[op]
}

func (s *scheduler) fillQueues() {
	for _, write := range s.pinned {
		s.waiting.add(s.head(s.Ops[write].Key, pinnedWrites), write)
	}
	due := s.trail[:0] // not yet in use
	for i := range s.Ops {
		op, write := &s.Ops[i], int32(i)
		switch {
		case !s.regular(op) || !op.Kind.writes() || op.Kind == Swap:
		case s.happened(write):
			due = append(due, write)
			if s.version[i] == None {
				s.waiting.add(s.head(op.Key, freeWrites), write)
			}
		case op.Kind == Create || !s.Complete:
		case s.version[i] == None:
			s.waiting.add(s.head(op.Key, spareWrites), write)
		case s.pinnedAt(op.Key, s.version[i]) == None:
			if _, taken := s.optional[[2]int32{op.Key, s.version[i]}]; !taken {
				s.optional[[2]int32{op.Key, s.version[i]}] = write
			}
		}
	}
	sortBy(due, func(write int32) int32 { return int32(s.nodes[write].deadline) })
	for _, write := range due {
		s.due.add(s.firstState(s.Ops[write].Key), write)
	}
	s.states = slices.Grow(s.states, len(s.keys)+len(due)+len(due)/16)
	for key := range int32(len(s.keys)) {
		first := s.firstState(key)
		s.current[key] = cursor{state: key, reader: s.nodes[first].reader}
		s.states = append(s.states, state{node: first, writer: first, version: max(s.version[first], 0), below: None})
	}
}

// floor is the line after which a node takes effect.
func (s *scheduler) floor(node int32) history.Line {
	if int(node) >= len(s.floors) {
		return 0
	}
	return s.floors[node]
}
