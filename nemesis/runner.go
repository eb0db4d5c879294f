package nemesis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/zkcheck/zkcheck/ensemble"
	"github.com/zkcheck/zkcheck/ensemble/relay"
	"github.com/zkcheck/zkcheck/history"
	"github.com/zkcheck/zkcheck/workload"
)

const (
	leastPatience = 30 * time.Second
	// maxRestarts is how often a server that exits by itself is started again during one
	// recovery. ZooKeeper fails fast, and expects a supervisor to do that.
	maxRestarts = 3
)

// Stage is what a scenario is played on.
type Stage struct {
	// Ensemble is nil for servers that zkcheck does not control. Only the workload, sleep
	// and audit steps work then.
	Ensemble *ensemble.Ensemble
	// IDs are those of all the servers.
	IDs      []int
	Pool     *workload.Pool
	Recorder *history.Recorder
	// Other is the release that "restart-as: other" means.
	Other ensemble.Build
	// Say is told what happens, in words.
	Say func(string)
}

// patience is how long a step may take unless it says otherwise, a healed ensemble may take to
// form, and then each server to be audited. It is about a hundred times the usual.
func (s Stage) patience() time.Duration {
	if s.Ensemble == nil {
		return leastPatience
	}
	return max(leastPatience, 3*s.Ensemble.Config().Timeouts())
}

// bound limits ctx to a step's timeout.
func (s Stage) bound(ctx context.Context, step Step) (context.Context, context.CancelFunc) {
	timeout := cmp.Or(step.Timeout, s.patience())
	return context.WithTimeoutCause(ctx, timeout, fmt.Errorf("not reached within %s", timeout))
}

// Note tells the user something about the run, and puts it in the history as a step's event.
func (s Stage) Note(event, what string) {
	s.Say(what)
	s.Recorder.Record(&history.Event{Type: history.StepNote, Event: event, Detail: what})
}

// Runner performs steps, one after another.
type Runner struct {
	Stage
	scenario *Scenario
	random   *rand.Rand
	began    time.Time

	names    map[string]int
	clients  map[string]*workload.Session
	values   int
	load     *workload.Load
	paused   bool
	faults   []*fault
	numbered int
	// lastChange is when the last fault step or heal began: waits look no further back.
	lastChange     time.Time
	lastChangeMark relay.Mark

	// broken is a failure of our own to heal, after which no outage can be blamed on ZooKeeper.
	broken error

	performed []Step
}

// NewRunner returns a runner for a scenario's steps, or for more steps like them.
func NewRunner(stage Stage, scenario *Scenario) *Runner {
	return &Runner{
		Stage: stage, scenario: scenario, random: rand.New(rand.NewPCG(uint64(scenario.Seed), 1)),
		began: time.Now(), lastChange: time.Now(), names: map[string]int{}, clients: map[string]*workload.Session{},
	}
}

// UnreachedError is a step that the run could not get past.
type UnreachedError struct {
	Number int
	What   string
	Cause  error
}

func (e *UnreachedError) Error() string {
	return fmt.Sprintf("step %d (%s): %v", e.Number, e.What, e.Cause)
}

func (e *UnreachedError) Unwrap() error { return e.Cause }

// Run performs steps. It stops with an *UnreachedError at the first that is not optional and
// does not succeed, or when ctx ends.
func (r *Runner) Run(ctx context.Context, steps ...Step) error {
	for _, step := range steps {
		number, what := len(r.performed)+1, r.describe(step)
		step.Remark = fmt.Sprintf("%.1fs", time.Since(r.began).Seconds())
		r.Recorder.Record(&history.Event{Type: history.StepNote, Event: history.Started, Detail: what})
		if step.Sleep == 0 && len(step.Roles) == 0 {
			r.Say(what)
		}
		err := context.Cause(ctx)
		if err == nil {
			err = r.perform(ctx, step, number)
		}
		if err != nil {
			step.Remark += ", not reached"
		} else if bound := r.describeBindings(step); bound != "" {
			step.Remark += ": " + bound
			r.Say(bound)
		}
		r.performed = append(r.performed, step)
		// An earlier step's fault that never fired is not excused by this step being optional.
		if earlier, ok := errors.AsType[*UnreachedError](err); ok {
			return earlier
		}
		if err != nil && (!step.Optional || ctx.Err() != nil) {
			return &UnreachedError{Number: number, What: what, Cause: err}
		}
	}
	return nil
}

// Named returns the server that a step bound to name.
func (r *Runner) Named(name string) int { return r.names[name] }

// Performed returns the steps so far, each with a remark on when it began.
func (r *Runner) Performed() []Step { return slices.Clip(r.performed) }

func (r *Runner) perform(ctx context.Context, step Step, number int) error {
	switch {
	case step.Sleep > 0:
		return sleep(ctx, step.Sleep)
	case len(step.Audit) > 0:
		return r.audit(ctx, step)
	case step.Fault != "":
		return r.startFault(ctx, step, number)
	case step.Heal != "":
		return r.heal(ctx, func(f *fault) bool { return step.Heal == All || f.step.ID == step.Heal })
	}
	if op, isOperation := step.operation(); isOperation {
		return r.operate(ctx, step, op)
	}
	ctx, cancel := r.bound(ctx, step)
	defer cancel()
	switch {
	case len(step.Roles) > 0:
		return r.bindRoles(ctx, step.Roles)
	case step.Wait != "":
		return conditions[step.Wait].await(ctx, r, step)
	case step.Workload != "":
		return r.driveWorkload(ctx, step.Workload)
	case len(step.Backup) > 0:
		return r.backup(ctx, step.Backup)
	}
	return r.manageClient(ctx, step)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (r *Runner) driveWorkload(ctx context.Context, action string) (err error) {
	if action == WorkloadStart {
		r.load, err = r.Pool.Start(ctx, r.scenario.Workload, r.scenario.Clients)
		return err
	}
	if r.load == nil {
		return errors.New("the workload is not running")
	}
	switch r.paused = action == WorkloadPause; action {
	case WorkloadPause:
		r.load.Pause(ctx)
	case WorkloadResume:
		r.load.Resume()
	case WorkloadStop:
		r.load.Stop(ctx)
		r.load = nil
	}
	return nil
}

// Audit audits every server, outside the scenario's steps.
func (r *Runner) Audit(ctx context.Context) error { return r.audit(ctx, Step{Audit: Names{All}}) }

// Salvage ends steps that were made up along the way, after one was not reached. It audits in a
// step of its own and makes the unreached one optional, so that a replay gets there too.
func (r *Runner) Salvage(ctx context.Context) error {
	if last := len(r.performed) - 1; last >= 0 {
		r.performed[last].Optional = true
	}
	return r.Run(ctx, Step{Audit: Names{All}})
}

// audit heals everything and reads every server's tree. It lets the ensemble form first,
// because its own sessions are transactions, and would change how a server catches up.
func (r *Runner) audit(ctx context.Context, step Step) error {
	healErr := r.heal(ctx, func(*fault) bool { return true })
	servers := r.IDs
	if r.Ensemble != nil {
		if r.awaitRecovery(ctx, step); r.broken != nil {
			return fmt.Errorf("zkcheck could not heal the ensemble: %w", r.broken)
		}
		var err error
		if servers, err = r.resolve(ctx, step.Audit); err != nil {
			return err
		}
	}
	if r.load != nil && !r.paused {
		r.load.Pause(ctx)
		defer r.load.Resume()
	}
	r.Pool.Audit(ctx, servers, cmp.Or(step.Timeout, r.patience()))
	return cmp.Or(context.Cause(ctx), healErr)
}

func (r *Runner) awaitRecovery(ctx context.Context, step Step) {
	ctx, cancel := r.bound(ctx, step)
	defer cancel()
	// An ensemble that does not form is for the audit to record and the checker to judge.
	_ = r.awaitFormed(ctx, r.IDs, func(int) {})
}

// awaitFormed waits until members serve under one leader, restarting those that exit.
func (r *Runner) awaitFormed(ctx context.Context, members []int, then func(leader int)) error {
	restarts := map[int]int{}
	return r.Ensemble.Await(ctx, func(s ensemble.Statuses) bool {
		for _, id := range r.Ensemble.Exited() {
			if restarts[id]++; restarts[id] <= maxRestarts {
				r.Note(history.Warned, fmt.Sprintf("Server %d exited by itself and was restarted: see its log", id))
				r.broken = cmp.Or(r.broken, r.Ensemble.Restart(context.WithoutCancel(ctx), id))
			}
		}
		leader, formed := r.Ensemble.Formed(s, members)
		if formed {
			then(leader)
		}
		return formed
	})
}

// Finish heals what is still in force and stops the workload. It returns an *UnreachedError
// for a fault whose packet never came.
func (r *Runner) Finish(ctx context.Context) error {
	err := r.heal(ctx, func(*fault) bool { return true })
	if r.load != nil {
		r.load.Stop(ctx)
		r.load = nil
	}
	return err
}
