package register

import (
	"context"
	"hash/maphash"
	"math"
	"slices"

	"github.com/anishathalye/porcupine"

	"github.com/zkcheck/zkcheck/history"
)

// A puzzle is operations for Porcupine to order.
type puzzle struct {
	moves    []move
	first    []cell
	complete bool
	// linked says that some move has to follow another although real time does not say so.
	linked bool
}

type move struct {
	step
	// op is the move's index in its History, and number its index in the puzzle.
	op, number, cell int32
	floor            history.Line
	after            []int32

	opensPause, closesPause bool
}

// A position is Porcupine's state. It is nil once every operation that had to happen has.
type position struct {
	cells []cell
	// done has a bit for each move made. It is kept only for a linked puzzle.
	done []byte
	// paused, which follows from done, says that nothing may change.
	paused bool
}

// end stands after every return, and before the open operations that never took effect.
const end = int64(math.MaxInt32)

// puzzle poses the given operations, which include all that they must follow.
func (f *flow) puzzle(ops []int32, floors []history.Line, after map[int32][]int32) *puzzle {
	p := &puzzle{complete: f.Complete}
	observed := map[[2]int32]bool{}
	for _, i := range ops {
		if value, observes := f.Ops[i].observed(); observes {
			observed[[2]int32{f.Ops[i].Key, int32(value)}] = true
		}
	}
	cells, numbers := map[int32]int32{}, map[int32]int32{}
	for _, i := range ops {
		op := &f.Ops[i]
		// An open write that nobody saw matters only where writes are counted.
		if op.Role == Open && (op.Kind == Write || op.Kind == Swap) && !f.Complete && !observed[[2]int32{op.Key, int32(op.Value)}] {
			continue
		}
		m := move{step: step{Op: *op, version: op.statedVersion()}, op: i, floor: floors[i], after: after[i]}
		if m.version == None {
			m.version = f.version[i]
		}
		value, _ := op.observed()
		m.mayBeFirst = f.Starts[op.Key] == Anything || f.writerOf(op.Key, value) == None
		if m.cell = renumber(cells, op.Key); int(m.cell) == len(p.first) {
			first, _ := firstCell(f.Starts[op.Key]).at(f.version[f.firstState(op.Key)], false)
			p.first = append(p.first, first)
		}
		m.number = int32(len(p.moves))
		p.moves, p.linked = append(p.moves, m), p.linked || len(m.after) > 0
		if len(after) > 0 {
			numbers[i] = m.number
		}
	}
	for i := range p.moves {
		m := &p.moves[i]
		m.after = slices.Clone(m.after)
		for j, op := range m.after {
			m.after[j] = numbers[op]
		}
	}
	return p
}

func (p *puzzle) start() *position {
	start := &position{cells: p.first}
	if p.linked {
		start.done = make([]byte, len(p.moves)/8+1)
	}
	return start
}

// play returns the position after m, if m can be made.
func (p *puzzle) play(from *position, m *move) (*position, bool) {
	if slices.ContainsFunc(m.after, func(n int32) bool { return from.done[n/8]&(1<<(n%8)) == 0 }) {
		return nil, false
	}
	next, ok := from.cells[m.cell].apply(&m.step, p.complete)
	if !ok || from.paused && m.Kind.changes() {
		return nil, false
	}
	if next == from.cells[m.cell] && !p.linked {
		return from, true
	}
	to := &position{cells: slices.Clone(from.cells), done: slices.Clone(from.done)}
	to.cells[m.cell], to.paused = next, m.opensPause || from.paused && !m.closesPause
	if p.linked {
		to.done[m.number/8] |= 1 << (m.number % 8)
	}
	return to, true
}

func (m *move) operation() porcupine.Operation {
	operation := porcupine.Operation{ClientId: int(m.Session), Input: m, Call: int64(m.floor), Return: int64(m.Return)}
	if m.Role == Open {
		operation.Return = end + 1
	}
	return operation
}

func samePosition(a, b *position) bool {
	return a == b || a != nil && b != nil && slices.Equal(a.cells, b.cells)
}

// What Porcupine keeps, in bytes, for each operation and each position that it remembers.
const (
	bytesPerMove     = 700
	bytesPerPosition = 200
	bytesPerCell     = 16
)

var positionSeed = maphash.MakeSeed()

// solve runs Porcupine for at most the given number of steps. If that refutes the puzzle, it
// also returns the latest operation that any order reached.
//
// Porcupine takes no context and has no memory cap, so the model does the accounting, and
// ends a search by refusing every step.
func (p *puzzle) solve(ctx context.Context, b *Budget, steps int) (Verdict, int32, error) {
	if len(p.moves) == 0 {
		return Proved, None, nil
	}
	size := int64(len(p.moves))
	perPosition := bytesPerPosition + bytesPerCell*int64(len(p.first)) + size/8 + int64(len(p.start().done))
	account := account{budget: b, used: size * bytesPerMove}
	defer account.close()

	operations := make([]porcupine.Operation, 0, size+1)
	for i := range p.moves {
		operations = append(operations, p.moves[i].operation())
	}
	operations = append(operations, porcupine.Operation{Input: (*move)(nil), Call: end, Return: end})
	var stopped error
	furthest := p.moves[0].op
	ok := porcupine.CheckOperations(porcupine.Model{
		Init: func() any { return p.start() },
		Step: func(state, input, _ any) (bool, any) {
			if steps--; stopped == nil && (steps%1024 == 0 || account.due()) {
				stopped = account.settle(ctx, steps)
			}
			from, m := state.(*position), input.(*move)
			if stopped != nil {
				return false, from
			}
			var to *position
			if from != nil && m != nil {
				var ok bool
				if to, ok = p.play(from, m); !ok {
					return false, from
				}
				furthest = max(furthest, m.op)
			}
			account.used += perPosition
			return true, to
		},
		Equal: func(a, b any) bool {
			same := samePosition(a.(*position), b.(*position))
			if same {
				account.used -= perPosition // it was remembered already
			}
			return same
		},
		Hash: func(state any) (hash uint64) {
			if at := state.(*position); at != nil {
				for _, c := range at.cells {
					hash = hash*31 + maphash.Comparable(positionSeed, c)
				}
			}
			return hash
		},
	}, operations)
	switch {
	case ok:
		return Proved, None, nil
	case stopped != nil:
		return Undecided, None, stopped
	}
	return Refuted, furthest, nil
}
