package register

import (
	"context"

	"github.com/zkcheck/zkcheck/history"
)

// A scheduler builds a legal order. It takes the operations in order of their returns, and
// places each after placing whatever that one waits for. Where only a guess made the waits go
// round in a circle, it learns to guess otherwise and goes back; a circle that rests on no
// guess refutes the history. Zones leave nothing to guess about linearizability.
//
// It passes over irregular registers. Unless counting is set, it also passes over how many
// writes lie between two versions, so that it can refute but perhaps not prove.
type scheduler struct {
	*flow
	counting bool
	nodes    []node
	floors   []history.Line
	// nextReader links the operations that saw the same state.
	nextReader []int32
	edges      []edge
	// conditions are those of the learned edges.
	conditions [][]guess
	// due has each register's unplaced writes by deadline, and waiting has its queues.
	due, waiting rings
	// optional has, by key and version, an open write that can have made that version alone.
	optional map[[2]int32]int32
	// skips gives the node that stands for unrecorded writes just before an operation.
	skips   map[int32]int32
	skipped []int32 // the reverse, in order of nodes

	// filled gives the operation for whose sake a write that need not have happened was placed.
	filled map[int32]int32
	// unfilled has those for which that proved one write too many, so that a guess is to blame.
	unfilled map[int32]bool

	pauses pauses
	paused int32 // the opener of the pause that is under way, or None

	roots   []int32
	root    int // the first that may be unplaced
	stack   []wait
	trail   []int32 // the nodes placed and, complemented, the edges assumed
	states  []state
	current []cursor // by key

	// counted says that a decision rested on counting.
	counted  bool
	setbacks int
}

type node struct {
	position       int32 // in the trail
	edges          int32 // the first of those that lead here
	reader         int32 // the first operation that saw this write
	deadline, hold history.Line
}

// The positions of nodes that are not in the trail.
const (
	unplaced int32 = -1
	stacked  int32 = -2
)

// A state is what a register holds once node is placed.
type state struct {
	node, writer, version int32
	below                 int32 // the register's previous state
}

type cursor struct {
	state int32
	// reader is the first of the state's readers that may be unplaced.
	reader int32
}

// A wait is why a node cannot be placed yet: it must follow on, given the guesses.
type wait struct {
	node, on int32
	guess    guess
	edge     int32
}

// Answers of the methods that return a wait.
var (
	ready     = wait{on: None}
	restarted = wait{on: None - 1} // the stack or the edges have changed
	exhausted = wait{on: None - 2} // no guess is left to take back
)

func waitFor(on int32) wait { return wait{on: on, guess: noGuess, edge: None} }

const (
	// patience is how many setbacks the scheduler takes without getting further.
	patience = 5000
	// Past freeSteps for each node it is searching, and the budget's clock runs. mostSteps
	// bounds its memory on a history that defeats its guesses.
	freeSteps, mostSteps = 20, 400
)

// run returns its verdict and, unless that is Proved, the operation at which it ended.
func (s *scheduler) run(ctx context.Context, b *Budget) (Verdict, int32) {
	furthest, size := 0, len(s.nodes)+patience
	for steps := 0; ; steps++ {
		if len(s.stack) == 0 {
			for s.root < len(s.roots) && s.placed(s.roots[s.root]) {
				s.root++
			}
			if s.root == len(s.roots) {
				return Proved, None
			}
			if s.root > furthest {
				furthest, s.setbacks = s.root, 0
			}
			s.push(s.roots[s.root])
		}
		stopped := steps%4096 == 0 && (ctx.Err() != nil || steps > freeSteps*size && b.spent(ctx) != nil)
		if stopped || s.setbacks > patience || steps > mostSteps*size {
			return Undecided, s.roots[furthest]
		}
		if !s.step() {
			if s.counted {
				return Undecided, s.roots[furthest]
			}
			return Refuted, s.roots[s.root]
		}
	}
}

// step works on the top of the stack. It returns false if there is no way on.
func (s *scheduler) step() bool {
	top := len(s.stack) - 1
	n := s.stack[top].node
	if floor := s.floor(n); floor > s.now() {
		// n follows an operation that waits for it: the root at least.
		from := top
		for from > 0 && s.nodes[s.stack[from].node].deadline >= floor {
			from--
		}
		return s.learn(s.guessesIn(s.stack[from:top]))
	}
	w := s.blocker(n)
	switch w.on {
	case ready.on:
		s.stack = s.stack[:top]
		s.place(n)
		return true
	case restarted.on, exhausted.on:
		return w.on == restarted.on
	}
	w.node = n
	s.stack[top] = w
	if s.nodes[w.on].position != stacked {
		s.push(w.on)
		return true
	}
	from := top
	for s.stack[from].node != w.on {
		from--
	}
	// A write that need not have happened is in the circle only by the guess that asked for it.
	for s.isFiller(s.stack[from].node) {
		from--
	}
	return s.learn(s.guessesIn(s.stack[from:]))
}

// now is the return of the root: all that returned before it is placed.
func (s *scheduler) now() history.Line { return s.Ops[s.roots[s.root]].Return }

func (s *scheduler) placed(n int32) bool { return s.nodes[n].position >= 0 }

func (s *scheduler) push(n int32) {
	s.nodes[n].position = stacked
	s.stack = append(s.stack, wait{node: n})
}

func (s *scheduler) state(key int32) *state { return &s.states[s.current[key].state] }

// blocker returns what n waits for.
func (s *scheduler) blocker(n int32) wait {
	for e := s.nodes[n].edges; e != None; e = s.edges[e].next {
		if from := s.edges[e].from; !s.placed(from) && s.applies(e) {
			return wait{on: from, guess: noGuess, edge: e}
		}
	}
	if s.isSkip(n) {
		return s.skipBlocker(n)
	}
	if w := s.pause(n); w.on != ready.on {
		return w
	}
	op := &s.Ops[n]
	if !s.regular(op) {
		return ready
	}
	if source := s.source[n]; source != None && !s.isFirstState(source) && !s.placed(source) {
		return waitFor(source)
	}
	if create := s.keys[op.Key].create; create != None && create != n && op.Kind != Absent && !s.placed(create) {
		return waitFor(create)
	}
	switch {
	case op.Kind.writes():
		return s.writeBlocker(n, op)
	case op.Kind == OtherVersion:
		return s.refusalBlocker(n, op)
	}
	return ready
}

func (s *scheduler) writeBlocker(n int32, op *Op) wait {
	if op.Kind != Swap {
		head := s.firstState(op.Key)
		other := s.due.after(head, head)
		if other == n {
			other = s.due.after(head, n)
		}
		if other != None && s.nodes[other].deadline < s.nodes[n].hold {
			return waitFor(other)
		}
	}
	if op.Kind != Create {
		if w := s.versionBlocker(n, op.Key); w.on != ready.on {
			return w
		}
	}
	return s.readersBlocker(n, op.Key)
}

// readersBlocker keeps n from replacing a state before all who saw it are placed.
func (s *scheduler) readersBlocker(n, key int32) wait {
	c := &s.current[key]
	for c.reader != None && s.placed(c.reader) {
		c.reader = s.nextReader[c.reader]
	}
	reader := c.reader
	for reader != None && (reader == n || s.placed(reader)) {
		reader = s.nextReader[reader]
	}
	if reader == None {
		return ready
	}
	return s.followingState(n, key, reader)
}

// followingState is a wait that holds because n comes after the register's present state.
func (s *scheduler) followingState(n, key, on int32) wait {
	w, writer := waitFor(on), s.state(key).writer
	certain := s.isFirstState(writer) || s.nodes[writer].deadline < s.floor(n) ||
		!s.isSkip(n) && s.version[writer] != None && s.version[writer] < s.version[n] && s.happened(writer)
	if !certain {
		w.guess = guess{writer, n}
	}
	return w
}

func (s *scheduler) place(n int32) {
	s.nodes[n].position = int32(len(s.trail))
	s.trail = append(s.trail, n)
	if s.Hints != nil {
		s.cross(n, true)
	}
	if s.isSkip(n) {
		s.placeSkip(n)
		return
	}
	op := &s.Ops[n]
	if !op.Kind.writes() || !s.regular(op) {
		return
	}
	version := s.version[n]
	if version == None {
		version = s.state(op.Key).version + 1
	}
	s.due.remove(n)
	s.waiting.remove(n)
	s.enter(op.Key, state{node: n, writer: n, version: version})
}

func (s *scheduler) enter(key int32, next state) {
	next.below = s.current[key].state
	s.current[key] = cursor{state: int32(len(s.states)), reader: s.nodes[next.writer].reader}
	s.states = append(s.states, next)
}

// unplace undoes the latest place.
func (s *scheduler) unplace(n int32) {
	s.nodes[n].position = unplaced
	if s.Hints != nil {
		s.cross(n, false)
	}
	op := s.opOf(n)
	if !s.regular(op) {
		return
	}
	c := &s.current[op.Key]
	if last := s.states[c.state]; last.node == n {
		c.state, s.states = last.below, s.states[:len(s.states)-1]
		if !s.isSkip(n) {
			s.due.restore(n)
			s.waiting.restore(n)
		}
	}
	c.reader = s.nodes[s.states[c.state].writer].reader
}
