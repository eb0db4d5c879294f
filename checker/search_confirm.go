package checker

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/zkcheck/zkcheck/checker/internal/register"
	"github.com/zkcheck/zkcheck/history"
)

// What confirming one witness may use. A witness is short, and needs a tiny part of it.
const (
	confirmTimeout = 5 * time.Second
	confirmMemory  = 256 << 20
)

// History returns the witness as a history of its own, which Check finds the violation in.
func (f Finding) History() (*history.History, error) {
	return history.FromEvents(history.Header{Fresh: f.Fresh, Jepsen: f.Jepsen}, f.Witness)
}

// confirm reports whether Porcupine, given f's witness alone, finds it not linearizable.
// Neither zxids nor the checker's own reasoning play a part.
func confirm(ctx context.Context, f Finding) bool {
	h, err := f.History()
	if err != nil {
		return false
	}
	budget := register.NewBudget(confirmTimeout, confirmMemory)
	return newRegisters(h, f.Fresh).Search(ctx, budget, register.Linearizable) == register.Refuted
}

// Visualize writes Porcupine's own page for a finding that it has Confirmed. Values and paths
// stay text in it, whatever they contain.
func Visualize(w io.Writer, f Finding) error {
	h, err := f.History()
	if err != nil {
		return fmt.Errorf("the witness is no history: %w", err)
	}
	r := newRegisters(h, f.Fresh)
	return r.Visualize(w, register.Labels{
		Key:   func(key int32) string { return shown(h.Paths.String(history.Symbol(key))) },
		Value: r.valueOf,
		Op: func(step *register.Op) string {
			op := &h.Ops[step.Origin]
			text := r.describeUpdate(op)
			switch step.Role {
			case register.Read:
				text = "the read of " + r.pathOf(op) + " " + r.describeResult(op)
			case register.Open:
				text += ", outcome unknown"
			case register.Refusal:
				if op.Outcome == history.Failed {
					text += ", refused with " + op.Error.String()
				}
			}
			if name := f.Names[int(op.Process)]; name != "" {
				return name + ": " + text
			}
			return text
		},
	})
}
