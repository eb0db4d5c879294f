package register

import (
	"cmp"
	"iter"
	"slices"

	"github.com/zkcheck/zkcheck/history"
)

// reach is how many of a register's states the scheduler looks back to mend a count.
const reach = 1024

// versionBlocker keeps a write from making any version but its own.
func (s *scheduler) versionBlocker(n, key int32) wait {
	now, next, version := s.state(key), s.first(key, pinnedWrites), s.version[n]
	switch {
	case version != None && next != None && s.version[next] < version:
		return waitFor(next)
	case version == None && next != None && s.adjacent(now, next):
		return s.followingState(n, key, next)
	case !s.counting:
		return ready
	case version == None && next != None && s.version[next] <= now.version+1:
		return s.choose(s.makeRoom(n, next, key))
	case version == None:
		// Going back to take one open write must not undo the later ones that were taken.
		write, exists := s.optional[[2]int32{key, now.version + 1}]
		if _, taken := s.filled[write]; exists && taken && s.against(guess{write, n}) == None && s.madeAt(guess{write, n}) == None {
			s.assume(guess{write, n})
			return restarted
		}
		return ready
	case version == now.version+1:
		return ready
	case version <= now.version:
		return s.followingState(n, key, n)
	}
	return s.choose(s.raiseVersion(n, key))
}

// adjacent reports whether the versions that were stated leave no room between a state and
// the next write.
func (s *scheduler) adjacent(now *state, next int32) bool {
	return now.node == now.writer && s.version[now.writer] != None && s.version[now.writer]+1 == s.version[next]
}

// refusalBlocker keeps a refusal away from the version at which it would have been accepted.
func (s *scheduler) refusalBlocker(n int32, op *Op) wait {
	now, next := s.state(op.Key), s.first(op.Key, pinnedWrites)
	switch {
	case now.version != op.Arg:
		return ready
	case next != None && s.adjacent(now, next):
		return s.followingState(n, op.Key, next)
	case !s.counting:
		return ready
	}
	later := s.raiseVersion(n, op.Key)
	if next != None && s.version[next] == op.Arg+1 {
		later = slices.Values([]guess{{next, n}})
	}
	return s.choose(func(yield func(guess) bool) {
		for g := range later {
			if !yield(g) {
				return
			}
		}
		if !s.isFirstState(now.node) && s.floor(n) < s.nodes[now.node].deadline {
			yield(guess{n, now.node})
		}
	})
}

// choose assumes the first of some remedies that nothing contradicts. If there is none, one
// of the guesses that led here was wrong.
func (s *scheduler) choose(remedies iter.Seq[guess]) wait {
	s.counted = true
	var guesses []guess
	for g := range remedies {
		if e := s.against(g); e != None {
			guesses = append(guesses, s.basis(e)...)
			continue
		}
		if s.madeAt(g) != None {
			guesses = append(guesses, g)
			continue
		}
		if s.placed(g.after) {
			s.rewind(s.nodes[g.after].position)
		}
		s.assume(g)
		return restarted
	}
	top := len(s.stack) - 1
	n := s.stack[top].node
	if s.learn(append(guesses, s.guessesIn(s.stack[:top])...)) {
		return restarted
	}
	if s.unfilled[n] {
		s.unfilled[n] = false
		return restarted
	}
	return exhausted
}

// past yields a register's states but the first, newest first, each with its age.
func (s *scheduler) past(key int32) iter.Seq2[int, state] {
	return func(yield func(int, state) bool) {
		at := s.states[s.current[key].state]
		for age := 0; at.below != None && yield(age, at); age++ {
			at = s.states[at.below]
		}
	}
}

// makeRoom lists the remedies for a write n that finds the next version taken by another:
// n goes after that one, or a write already placed does.
func (s *scheduler) makeRoom(n, next, key int32) iter.Seq[guess] {
	return func(yield func(guess) bool) {
		if s.nodes[next].hold < s.nodes[n].deadline && !yield(guess{next, n}) {
			return
		}
		for _, at := range s.past(key) {
			filler := s.isFiller(at.node)
			if !filler && s.version[at.node] != None || s.nodes[next].hold > s.nodes[at.node].deadline {
				continue
			}
			served, known := s.filled[at.node]
			mistaken := known && s.placed(served)
			if !yield(guess{next, at.node}) {
				delete(s.filled, at.node)
				if mistaken {
					s.unfilled[served] = true
				}
				return
			}
			if filler {
				return
			}
		}
	}
}

// raiseVersion lists the remedies for an operation that needs more writes before it: the
// most pressing write that happened, or failing that one that may have.
func (s *scheduler) raiseVersion(n, key int32) iter.Seq[guess] {
	return func(yield func(guess) bool) {
		for _, write := range s.available(n, key) {
			if !yield(guess{write, n}) {
				return
			}
		}
		if s.unfilled[n] {
			return
		}
		for g := range s.fillers(n, key) {
			if s.filled[g.before] = n; !yield(g) {
				return
			}
		}
	}
}

// fillers lists the writes that need not have happened, but may have made the version that n lacks.
func (s *scheduler) fillers(n, key int32) iter.Seq[guess] {
	return func(yield func(guess) bool) {
		if !s.Complete {
			yield(guess{s.skipBefore(n), n})
			return
		}
		write, exists := s.optional[[2]int32{key, s.state(key).version + 1}]
		if exists && s.floor(write) < s.now() && !yield(guess{write, n}) {
			return
		}
		// An open write whose version went to another may have landed after all. Those from
		// before the last spare write were tried when that one was taken.
		for age, at := range s.past(key) {
			wasSpare := s.version[at.node] == None && !s.happened(at.node)
			if age == reach || len(s.optional) == 0 || wasSpare || s.first(key, freeWrites) == None && s.version[at.node] != None {
				break
			}
			write, exists = s.optional[[2]int32{key, at.version}]
			if exists && write != at.node && s.floor(write) < min(s.now(), s.nodes[at.node].deadline) && !yield(guess{write, at.node}) {
				return
			}
		}
		if spare := s.first(key, spareWrites); spare != None && s.floor(spare) < s.now() {
			yield(guess{spare, n})
		}
	}
}

// available returns the free writes that may precede n, by deadline.
func (s *scheduler) available(n, key int32) []int32 {
	var writes []int32
	head, now := s.head(key, freeWrites), s.now()
	for write := s.waiting.after(head, head); write != None && s.Ops[write].Call < now; write = s.waiting.after(head, write) {
		if s.Ops[n].Kind == OtherVersion || s.nodes[write].hold < s.nodes[n].deadline {
			writes = append(writes, write)
		}
	}
	slices.SortFunc(writes, func(a, b int32) int { return cmp.Compare(s.nodes[a].deadline, s.nodes[b].deadline) })
	return writes
}

// skipBefore returns the node that stands for the unrecorded writes that op needs.
func (s *scheduler) skipBefore(op int32) int32 {
	skip, exists := s.skips[op]
	if !exists {
		skip = int32(len(s.nodes))
		s.skips[op], s.skipped = skip, append(s.skipped, op)
		s.nodes = append(s.nodes, node{position: unplaced, edges: None, reader: None, deadline: history.Never})
	}
	return skip
}

func (s *scheduler) isSkip(n int32) bool { return int(n) >= len(s.Ops)+len(s.keys) }

// isFiller reports whether a node is placed only to make up the count of versions.
func (s *scheduler) isFiller(n int32) bool { return s.isSkip(n) || !s.happened(n) }

// opOf returns a node's operation, or the one that a skip serves.
func (s *scheduler) opOf(n int32) *Op { return &s.Ops[s.served(n)] }

func (s *scheduler) served(n int32) int32 {
	if s.isSkip(n) {
		return s.skipped[int(n)-len(s.Ops)-len(s.keys)]
	}
	return n
}

// skipBlocker keeps a version that was seen until all who saw it are placed.
func (s *scheduler) skipBlocker(n int32) wait {
	op := s.opOf(n)
	if create := s.keys[op.Key].create; create != None && !s.placed(create) {
		return waitFor(create)
	}
	if next := s.first(op.Key, pinnedWrites); next != None && s.version[next] <= s.skipsTo(n) {
		return waitFor(next)
	}
	if op.Kind != OtherVersion || s.version[s.state(op.Key).writer] != op.Arg {
		return ready
	}
	return s.readersBlocker(n, op.Key)
}

// skipsTo returns the version that a skip brings its register to.
func (s *scheduler) skipsTo(n int32) int32 {
	if op := s.opOf(n); op.Kind == OtherVersion {
		return op.Arg + 1
	}
	return s.version[s.served(n)] - 1
}

func (s *scheduler) placeSkip(n int32) {
	key := s.opOf(n).Key
	now := s.state(key)
	s.enter(key, state{node: n, writer: now.writer, version: max(now.version, s.skipsTo(n))})
}
