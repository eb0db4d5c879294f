package register

import (
	"cmp"
	"slices"
)

// A guess is that one node precedes another. The scheduler makes one by placing the first
// while the second is unplaced, or by assuming it.
type guess struct{ before, after int32 }

var noGuess = guess{None, None}

// An edge makes the node to wait for the node from.
type edge struct {
	from, to int32
	next     int32 // the next edge with the same to
	// assumedAt is the edge's place in the trail if it is itself a guess, or else None.
	assumedAt int32
	// conditions is one more than the index of the guesses on which a learned edge rests.
	conditions int32
}

func (s *scheduler) addEdge(from, to int32, e edge) {
	e.from, e.to, e.next = from, to, s.nodes[to].edges
	s.nodes[to].edges = int32(len(s.edges))
	s.edges = append(s.edges, e)
}

func (s *scheduler) assume(g guess) {
	s.trail = append(s.trail, ^int32(len(s.edges)))
	s.addEdge(g.before, g.after, edge{assumedAt: int32(len(s.trail)) - 1})
}

// madeAt returns the place in the trail from which g holds, or None if it does not.
func (s *scheduler) madeAt(g guess) int32 {
	for e := s.nodes[g.after].edges; e != None; e = s.edges[e].next {
		if s.edges[e].from == g.before && s.edges[e].assumedAt != None {
			return s.edges[e].assumedAt
		}
	}
	if at := s.nodes[g.before].position; at >= 0 && (!s.placed(g.after) || at < s.nodes[g.after].position) {
		return at
	}
	return None
}

// basis returns the guesses on which an edge rests.
func (s *scheduler) basis(e int32) []guess {
	switch edge := &s.edges[e]; {
	case edge.assumedAt != None:
		return []guess{{edge.from, edge.to}}
	case edge.conditions != 0:
		return s.conditions[edge.conditions-1]
	}
	return nil
}

func (s *scheduler) applies(e int32) bool {
	return s.edges[e].conditions == 0 ||
		!slices.ContainsFunc(s.basis(e), func(g guess) bool { return s.madeAt(g) == None })
}

// against returns an edge that applies and contradicts g, or None.
func (s *scheduler) against(g guess) int32 {
	e := s.nodes[g.before].edges
	for e != None && (s.edges[e].from != g.after || !s.applies(e)) {
		e = s.edges[e].next
	}
	return e
}

func (s *scheduler) guessesIn(waits []wait) []guess {
	var guesses []guess
	for _, w := range waits {
		if w.guess != noGuess {
			guesses = append(guesses, w.guess)
		}
		if w.edge != None {
			guesses = append(guesses, s.basis(w.edge)...)
		}
	}
	return guesses
}

// learn takes guesses that cannot all be right, goes back to before the latest, and reverses
// that one for as long as the others stand. It returns false if there are none.
func (s *scheduler) learn(guesses []guess) bool {
	if len(guesses) == 0 {
		return false
	}
	slices.SortFunc(guesses, func(a, b guess) int {
		return cmp.Or(cmp.Compare(s.madeAt(a), s.madeAt(b)), cmp.Compare(a.before, b.before), cmp.Compare(a.after, b.after))
	})
	guesses = slices.Compact(guesses)
	latest, others := guesses[len(guesses)-1], guesses[:len(guesses)-1]
	s.rewind(s.madeAt(latest))
	for _, g := range others {
		// One placing can make several guesses, and going back has undone them all.
		if s.madeAt(g) == None {
			s.assume(g)
		}
	}
	learned := edge{assumedAt: None}
	if len(others) > 0 {
		s.conditions = append(s.conditions, others)
		learned.conditions = int32(len(s.conditions))
	}
	s.addEdge(latest.after, latest.before, learned)
	return true
}

// rewind empties the stack and cuts the trail to the given length.
func (s *scheduler) rewind(length int32) {
	s.setbacks++
	for _, w := range s.stack {
		s.nodes[w.node].position = unplaced
	}
	s.stack = s.stack[:0]
	earliest := s.now()
	for _, entry := range slices.Backward(s.trail[length:]) {
		if entry >= 0 {
			s.unplace(entry)
			earliest = min(earliest, s.opOf(entry).Return)
			continue
		}
		link := &s.nodes[s.edges[^entry].to].edges
		for *link != ^entry {
			link = &s.edges[*link].next
		}
		*link = s.edges[^entry].next
	}
	s.trail = s.trail[:length]
	for s.root > 0 && s.Ops[s.roots[s.root-1]].Return >= earliest {
		s.root--
	}
}
