package register

import (
	"cmp"
	"context"
	"errors"
	"math"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/zkcheck/zkcheck/history"
)

const (
	// quickSteps is enough for an easy search, and takes a fraction of a second.
	quickSteps = 1 << 19
	allSteps   = math.MaxInt
	// pieceLength is the least number of operations worth a search of their own.
	pieceLength = 500
)

// A search is a level's demands on a History, split into parts that share nothing.
type search struct {
	*flow
	budget *Budget
	floors []history.Line
	after  map[int32][]int32
	pauses pauses
	parts  [][]int32
	// ignored has the reads that the level passes over.
	ignored map[int32]bool
}

// newSearch has a part for each register that is wanted, or a single part with everything if
// the level ties registers together.
func (h *History) newSearch(b *Budget, level Level, wanted func(keyFacts) bool) *search {
	s := &search{flow: h.analyse(), budget: b, after: map[int32][]int32{}, ignored: map[int32]bool{}}
	for _, flaw := range s.flaws {
		if h.passesOver(level, flaw) {
			s.ignored[flaw.Op] = true
		}
	}
	s.pauses = h.findPauses(level)
	tied := len(s.pauses.closerOf) > 0
	fits := b.affords(len(h.Ops)) == nil
	s.floors = h.constrain(level, nil, func(a, b int32) {
		if tied = tied || h.Ops[a].Key != h.Ops[b].Key; fits || !tied {
			s.after[b] = append(s.after[b], a)
		}
	})
	var ops []int32
	for i := range h.Ops {
		if tied || wanted(s.keys[h.Ops[i].Key]) {
			ops = append(ops, int32(i))
		}
	}
	if tied {
		s.parts = [][]int32{ops}
		return s
	}
	ops = h.byKey(ops)
	for len(ops) > 0 {
		length := slices.IndexFunc(ops, func(op int32) bool { return h.Ops[op].Key != h.Ops[ops[0]].Key })
		if length < 0 {
			length = len(ops)
		}
		s.parts, ops = append(s.parts, ops[:length]), ops[length:]
	}
	return s
}

func everyKey(keyFacts) bool { return true }

// A finding is how the search of one part ended.
type finding struct {
	verdict Verdict
	part    []int32
	at      int32
	err     error
}

var errRefuted = errors.New("another part is refuted")

// run searches the parts on all cores, with each number of steps in turn, so that a hard
// part does not keep an easy refutation waiting.
func (s *search) run(ctx context.Context, rounds ...int) finding {
	findings := make([]finding, len(s.parts))
	for _, steps := range rounds {
		group, running := errgroup.WithContext(ctx)
		group.SetLimit(runtime.GOMAXPROCS(0))
		for i, part := range s.parts {
			if findings[i].verdict != Undecided {
				continue
			}
			group.Go(func() error {
				f := &findings[i]
				f.part = part
				f.verdict, f.at, f.err = s.solve(running, part, steps)
				if f.verdict == Refuted && steps == allSteps {
					return errRefuted
				}
				return nil
			})
		}
		_ = group.Wait() // its error only stops the other parts
		if i := slices.IndexFunc(findings, func(f finding) bool { return f.verdict == Refuted }); i >= 0 {
			return findings[i]
		}
	}
	if i := slices.IndexFunc(findings, func(f finding) bool { return f.verdict == Undecided }); i >= 0 {
		return findings[i]
	}
	return finding{verdict: Proved}
}

// solve searches a part piece by piece where it can, since Porcupine's memory is quadratic.
// Pieces that work with their own open writes alone prove the part, and one that fails with
// all the earlier open writes to help it refutes the part.
func (s *search) solve(ctx context.Context, part []int32, steps int) (Verdict, int32, error) {
	cuts := s.cuts(part)
	if len(cuts) == 0 {
		return s.solvePiece(ctx, part, false, steps)
	}
	var open []int32
	from, proved := 0, true
	for _, to := range append(cuts, len(part)-1) {
		piece := part[from : to+1]
		verdict, at, err := s.solvePiece(ctx, piece, from > 0, steps)
		if verdict == Refuted && len(open) > 0 {
			proved = false
			verdict, at, err = s.solvePiece(ctx, slices.Concat(open, piece), true, steps)
		}
		if verdict != Proved {
			return verdict, at, err
		}
		for _, op := range piece {
			if s.Ops[op].Role == Open {
				open = append(open, op)
			}
		}
		from = to
	}
	if proved {
		return Proved, None, nil
	}
	return s.solvePiece(ctx, part, false, steps)
}

// solvePiece searches some operations. After a cut, the register's state is for them to say.
func (s *search) solvePiece(ctx context.Context, ops []int32, afterCut bool, steps int) (Verdict, int32, error) {
	if err := cmp.Or(s.budget.spent(ctx), s.budget.affords(len(ops))); err != nil {
		return Undecided, None, err
	}
	p := s.puzzle(ops, s.floors, s.after)
	if afterCut {
		p.first = []cell{{}}
	}
	for i := range p.moves {
		m := &p.moves[i]
		if m.mayBeFirst = m.mayBeFirst || afterCut; s.ignored[m.op] {
			m.Kind = Nothing
		}
		_, m.opensPause = s.pauses.closerOf[m.op]
		_, m.closesPause = s.pauses.openerOf[m.op]
	}
	return p.solve(ctx, s.budget, steps)
}

// cuts returns places in a register's operations at which one overlaps no other that
// happened, and leaves the register in a known state.
func (s *search) cuts(part []int32) []int {
	if len(part) < 2*pieceLength || len(s.after) > 0 {
		return nil
	}
	versioned := false
	laterFloors := make([]history.Line, len(part))
	floor := history.Never
	for i, index := range slices.Backward(part) {
		op := &s.Ops[index]
		laterFloors[i], floor = floor, min(floor, s.floors[index])
		versioned = versioned || op.Version != None || op.Kind != Swap && op.Arg != None
	}
	var cuts []int
	var returned history.Line
	last := 0
	for i, index := range part {
		op := &s.Ops[index]
		if op.Role == Open {
			continue
		}
		alone := returned < s.floors[index] && op.Return < laterFloors[i]
		telling := (op.Kind == Value || op.Kind.writes()) && (!versioned || op.statedVersion() != None)
		if alone && telling && i-last >= pieceLength {
			cuts, last = append(cuts, i), i
		}
		returned = max(returned, op.Return)
	}
	return cuts
}
