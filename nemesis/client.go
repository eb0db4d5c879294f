package nemesis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/zkcheck/zkcheck/history"
	"github.com/zkcheck/zkcheck/workload"
)

// operation returns the client operation that a step asks for, if it is one.
func (s Step) operation() (op history.Event, ok bool) {
	for f, path := range [...]string{
		history.Create: s.Create, history.Read: s.Read, history.Write: s.Write,
		history.Delete: s.Delete, history.Children: s.Children, history.Sync: s.Sync,
	} {
		if path != "" {
			op, ok = history.Event{F: history.Func(f), Path: path, Ephemeral: s.Ephemeral}, true
		}
	}
	if s.Expect != nil {
		op.Expect = history.Some(*s.Expect)
	}
	return op, ok
}

// operate performs a step's operations. Their outcome decides only whether the scenario can
// go on: what they return is for the checker to judge.
func (r *Runner) operate(ctx context.Context, step Step, op history.Event) error {
	session, err := r.sessionFor(ctx, step)
	if err != nil {
		return err
	}
	path := op.Path
	for i := range max(step.Count, 1) {
		if op.F == history.Create && step.Count > 0 {
			op.Path = fmt.Sprintf("%s-%0*d", path, len(strconv.Itoa(step.Count)), i+1)
		}
		if op.F == history.Create || op.F == history.Write {
			r.values++
			op.Value = history.Some(cmp.Or(step.Value, "v"+strconv.Itoa(r.values)))
		}
		callCtx, cancel := r.bound(ctx, step)
		done := session.Do(callCtx, op)
		cancel()
		if op.F == history.Read && done.Type == history.OK {
			r.Say("  got " + describeRead(done))
		}
		if want := cmp.Or(step.Outcome, OutcomeOK); want != OutcomeAny && want != outcomeOf(done) {
			return fmt.Errorf("the outcome was %s, not %s", describeOutcome(done), want)
		}
	}
	return nil
}

func outcomeOf(done history.Event) string {
	switch {
	case done.Type == history.OK:
		return OutcomeOK
	case done.Type == history.Info:
		return OutcomeUnknown
	case done.Error < history.NotSent:
		return OutcomeRefused
	}
	return "failed"
}

// sessionFor returns the step's client, or its server's standing session, opened at first use.
func (r *Runner) sessionFor(ctx context.Context, step Step) (*workload.Session, error) {
	if step.Client != "" {
		return r.client(step.Client)
	}
	ctx, cancel := r.bound(ctx, step)
	defer cancel()
	id, err := r.resolveOne(ctx, step.Server)
	if err != nil {
		return nil, err
	}
	// The space keeps it apart from any name that a scenario can give.
	name := "client " + strconv.Itoa(id)
	if session := r.clients[name]; session != nil && !session.Ended() {
		return session, nil
	}
	return r.connect(ctx, name, id)
}

func (r *Runner) client(name string) (*workload.Session, error) {
	if session := r.clients[name]; session != nil {
		return session, nil
	}
	return nil, fmt.Errorf("the client %s is not connected", name)
}

func (r *Runner) connect(ctx context.Context, name string, server int) (*workload.Session, error) {
	session, err := r.Pool.Open(ctx, workload.SessionOptions{Name: name, Server: server})
	if err == nil {
		r.clients[name] = session
	}
	return session, err
}

// manageClient performs a connect, move or close.
func (r *Runner) manageClient(ctx context.Context, step Step) error {
	if step.Close != "" {
		session, err := r.client(step.Close)
		if err == nil {
			session.Close(ctx)
			delete(r.clients, step.Close)
		}
		return err
	}
	server, err := r.resolveOne(ctx, step.Server)
	if err != nil {
		return err
	}
	if step.Connect != "" {
		if earlier := r.clients[step.Connect]; earlier != nil {
			earlier.Close(ctx)
		}
		_, err := r.connect(ctx, step.Connect, server)
		return err
	}
	session, err := r.client(step.Move)
	if err != nil {
		return err
	}
	err = session.Move(ctx, server, workload.MoveOptions{DropZxidGuard: step.DropZxidGuard})
	switch refused := errors.Is(err, workload.ErrRefused); {
	case refused:
		r.Say(fmt.Sprintf("  server %d refused %s's session", server, step.Move))
		if step.Outcome == OutcomeRefused || step.Outcome == OutcomeAny {
			return nil
		}
	case err == nil && step.Outcome == OutcomeRefused:
		return errors.New("the server let the session in")
	}
	return err
}
