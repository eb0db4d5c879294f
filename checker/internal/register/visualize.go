package register

import (
	"context"
	"html"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/zkcheck/zkcheck/history"
)

// Labels give the words of Porcupine's page, as plain text.
type Labels struct {
	Op    func(op *Op) string
	Key   func(key int32) string
	Value func(value history.Symbol) string
}

// What the search behind a page may use. Witnesses need a tiny part of it.
const (
	visualizeTimeout = 10 * time.Second
	visualizeMemory  = 256 << 20
)

// failingRegister poses the first register that is not linearizable, or else the last. One is
// enough, since linearizability is local, and all together can be far too many: a listing is a
// concurrent read of each of its children.
func (h *History) failingRegister() *puzzle {
	byKey := map[int32][]int32{}
	for i, op := range h.Ops {
		if op.Kind != Nothing {
			byKey[op.Key] = append(byKey[op.Key], int32(i))
		}
	}
	flow, floors := h.analyse(), h.constrain(Linearizable, nil, func(_, _ int32) {})
	p, budget := flow.puzzle(nil, floors, nil), NewBudget(visualizeTimeout, visualizeMemory)
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		p = flow.puzzle(byKey[key], floors, nil)
		if verdict, _, _ := p.solve(context.Background(), budget, math.MaxInt); verdict != Proved {
			break
		}
	}
	return p
}

// Visualize writes Porcupine's page on the linearizability of a short history.
func (h *History) Visualize(w io.Writer, labels Labels) error {
	p := h.failingRegister()
	keys := make([]int32, len(p.first))
	var last history.Line
	for _, m := range p.moves {
		keys[m.cell], last = m.Key, max(last, m.Call)
		if m.Role != Open {
			last = max(last, m.Return)
		}
	}
	var operations []porcupine.Operation
	var busyUntil []int64 // by lane: a session's open or pipelined calls overlap its others
	lanes := map[int32]int{}
	for i := range p.moves {
		o := p.moves[i].operation()
		o.Return = min(o.Return, int64(last)+1)
		lane, known := lanes[p.moves[i].Session]
		if !known || busyUntil[lane] > o.Call {
			lane, busyUntil = len(busyUntil), append(busyUntil, 0)
		}
		lanes[p.moves[i].Session], busyUntil[lane], o.ClientId = lane, o.Return, lane
		operations = append(operations, o)
	}
	model := porcupine.Model{
		Init: func() any { return p.start() },
		Step: func(state, input, _ any) (bool, any) {
			if to, ok := p.play(state.(*position), input.(*move)); ok {
				return true, to
			}
			return input.(*move).Role == Open, state
		},
		Equal:             func(a, b any) bool { return samePosition(a.(*position), b.(*position)) },
		DescribeOperation: func(input, _ any) string { return labels.Op(&input.(*move).Op) },
		// The page takes an operation's description as text, but a state's as markup.
		DescribeState: func(state any) string {
			var cells []string
			for i, c := range state.(*position).cells {
				cells = append(cells, labels.Key(keys[i])+c.describe(labels))
			}
			return html.EscapeString(strings.Join(cells, ", "))
		},
	}
	_, info := porcupine.CheckOperationsVerbose(model, operations, visualizeTimeout)
	return porcupine.Visualize(model, info, w)
}

func (c cell) describe(labels Labels) string {
	switch {
	case c.valueKnown:
		return " holds " + labels.Value(c.value)
	case c.existsKnown && !c.exists:
		return " is missing"
	}
	return " is in its first state"
}
