package checker

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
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

// asRegisters rewrites the witness in the operations that the search knows. A sequential
// create becomes a create of the name that it was given, a multi its separate parts, and a
// session's close the deletes of its nodes. That only allows more orders, so a witness that
// is refuted this way is refuted.
func (f Finding) asRegisters() Finding {
	names, spare := map[int]string{}, 0
	maps.Copy(names, f.Names)
	for _, e := range f.Witness {
		spare = max(spare, e.Process+1)
	}
	var events []history.Event
	owned := map[history.SessionID][]history.Event{}
	for i, e := range f.Witness {
		if e.F != history.Multi && e.F != history.Close && !e.Sequential && !e.Ephemeral {
			events = append(events, e)
			continue
		}
		outcome := f.completionAt(i)
		parts := outcome.Ops
		if e.F == history.Close {
			parts = owned[e.Session]
		} else if e.F != history.Multi {
			parts = []history.Event{outcome}
		}
		for j, part := range parts {
			if outcome.Type == history.Fail || part.F == history.Check {
				continue
			}
			if part.Created != "" {
				part.Path, part.Created, part.Sequential = part.Created, "", false
			}
			if part.Ephemeral && !part.Sequential && f.closes(e.Session) {
				if part.Ephemeral = false; e.Type == history.OK {
					owned[e.Session] = append(owned[e.Session], history.Event{F: history.Delete, Path: part.Path})
				}
			}
			part.Type, part.Time, part.Session, part.Server = e.Type, e.Time, e.Session, e.Server
			part.Process = e.Process + j*spare
			events, names[part.Process] = append(events, part), f.Names[e.Process]
		}
	}
	f.Witness, f.Names = events, names
	return f
}

// closes reports whether the witness shows a session to have lived until its own close.
func (f Finding) closes(session history.SessionID) bool {
	return session != 0 && slices.ContainsFunc(f.Witness, func(e history.Event) bool {
		return e.F == history.Close && e.Type == history.OK && e.Session == session
	})
}

// completionAt returns the completion of the operation that Witness[i] belongs to, or else its invoke.
func (f Finding) completionAt(i int) history.Event {
	for _, e := range f.Witness[i:] {
		if e.F != 0 && e.Type != history.Invoke && e.Process == f.Witness[i].Process {
			return e
		}
	}
	return f.Witness[i]
}

// refuted reports whether Porcupine, given f's witness alone, finds it not linearizable.
// Neither zxids nor the checker's own reasoning play a part. Only if the witness is whole,
// with every update of its nodes, may it take each write to raise a version by exactly one.
func (f Finding) refuted(ctx context.Context, budget *register.Budget, whole bool) bool {
	h, err := f.asRegisters().History()
	if err != nil {
		return false
	}
	r := newRegisters(h, f.Fresh)
	r.Complete = r.Complete || whole
	return r.Search(ctx, budget, register.Linearizable) == register.Refuted
}

// Visualize writes Porcupine's own page for a finding that it has Confirmed. Values and paths
// stay text in it, whatever they contain.
func Visualize(w io.Writer, f Finding) error {
	f = f.asRegisters()
	h, err := f.History()
	if err != nil {
		return fmt.Errorf("the witness is no history: %w", err)
	}
	r := newRegisters(h, f.Fresh)
	// A confirmed witness that is not refuted as an excerpt is whole.
	r.Complete = r.Complete || f.Confirmed && !f.Jepsen &&
		!f.refuted(context.Background(), register.NewBudget(confirmTimeout, confirmMemory), false)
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
