package nemesis

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/zkcheck/zkcheck/ensemble/relay"
	"github.com/zkcheck/zkcheck/history"
)

// The kinds of fault that a step can name.
const (
	FaultIsolate       = "isolate"
	FaultCut           = "cut"
	FaultPartition     = "partition"
	FaultDelay         = "delay"
	FaultKill          = "kill"
	FaultPause         = "pause"
	FaultCutClients    = "cut-clients"
	FaultExpireSession = "expire-session"
	FaultMoveSession   = "move-session"
	FaultDropReply     = "drop-reply"
	FaultWipe          = "wipe"
	FaultRestore       = "restore"
	FaultTearLog       = "tear-log"
)

// faultKind is one way to break things.
type faultKind struct {
	options options
	// words describes the fault, given its servers.
	words string
	// inject puts the fault in force and returns how to heal it. It calls f.confirm once it
	// has evidence that the fault took effect.
	inject func(ctx context.Context, f *fault) (healing, error)
	// control marks a fault that ZooKeeper is not designed to survive.
	control   bool
	needsLoad bool
}

type healing func(ctx context.Context) error

var (
	onServers  = options{needs: []string{"servers"}}
	faultKinds = map[string]faultKind{
		FaultIsolate:   {options: options{[]string{"servers"}, []string{"mode", "port"}}, words: "Cut off %s", inject: injectIsolate},
		FaultCut:       {options: options{[]string{"from"}, []string{"to", "one-way", "mode", "port"}}, inject: injectCut},
		FaultPartition: {options: options{[]string{"groups"}, []string{"mode", "port"}}, inject: injectPartition},
		FaultDelay:     {options: options{[]string{"from", "delay"}, []string{"to", "one-way", "jitter", "port"}}, inject: injectCut},

		FaultKill:  {options: options{[]string{"servers"}, []string{"restart-as"}}, words: "Kill %s", inject: injectKill},
		FaultPause: {options: onServers, words: "Pause %s", inject: injectPause},

		FaultCutClients:    {options: onServers, words: "Cut off the clients of %s", inject: injectCutClients},
		FaultExpireSession: {options: onServers, words: "Expire a session on %s", inject: injectExpiry, needsLoad: true},
		FaultMoveSession:   {options: onServers, words: "Force a session off %s", inject: injectMove, needsLoad: true},
		FaultDropReply:     {options: onServers, words: "Drop one reply from %s", inject: injectDropReply, needsLoad: true},

		FaultWipe:    {options: onServers, words: "Kill and wipe %s", inject: injectWipe, control: true},
		FaultRestore: {options: onServers, words: "Kill %s and put back the backup", inject: injectRestore, control: true},
		FaultTearLog: {options: onServers, words: "Kill %s and tear the log's tail", inject: injectTornLog, control: true},
	}
)

// fault is a fault step that has not been healed.
type fault struct {
	Stage
	step       Step
	stepNumber int
	number     int
	words      string
	seed       uint64
	trigger    *relay.Trigger

	// The step's names as ids. A trigger adds the packet's ends before it injects.
	servers, from, to []int
	groups            [][]int

	// These are set by injection, and read once any trigger has been disarmed.
	healing   healing
	err       error
	confirmed sync.Once
}

// trigger returns the packet that a fault waits for, if any.
func (s Step) trigger() *PacketRef {
	if s.Before != nil {
		return s.Before
	}
	return s.After
}

// aim is a list of names in a step, and the ids that it becomes.
type aim struct {
	names Names
	ids   *[]int
}

func (f *fault) aims() []aim {
	aims := []aim{{f.step.Servers, &f.servers}, {f.step.From, &f.from}, {f.step.To, &f.to}}
	for i, group := range f.step.Groups {
		aims = append(aims, aim{group, &f.groups[i]})
	}
	return aims
}

func (r *Runner) startFault(ctx context.Context, step Step, stepNumber int) (err error) {
	r.noteChange()
	r.numbered++
	f := &fault{
		Stage: r.Stage, step: step, stepNumber: stepNumber, number: r.numbered,
		words: r.describeEffect(step), seed: r.random.Uint64(), groups: make([][]int, len(step.Groups)),
	}
	for _, aim := range f.aims() {
		if *aim.ids, err = r.resolve(ctx, aim.names); err != nil {
			return err
		}
	}
	if ref := step.trigger(); ref != nil {
		match, err := r.match(ctx, *ref)
		if err != nil {
			return err
		}
		when := relay.After
		if step.Before != nil {
			when = relay.Before
		}
		f.trigger = r.Ensemble.Network().Arm(match, when, func(p relay.Packet) { f.injectAt(ctx, p) })
		r.faults = append(r.faults, f)
		return nil
	}
	f.inject(ctx)
	r.faults = append(r.faults, f)
	if err, f.err = f.err, nil; err == nil && step.Replace {
		err = r.heal(ctx, func(other *fault) bool { return other != f && !other.armed() })
	}
	return err
}

func (r *Runner) noteChange() {
	// File times come from a coarser clock than this one.
	r.lastChange, r.lastChangeMark = time.Now().Add(-10*time.Millisecond), r.Ensemble.Network().Now()
}

// armed reports whether the fault still waits for its packet.
func (f *fault) armed() bool {
	if f.trigger == nil {
		return false
	}
	select {
	case <-f.trigger.Fired():
		return false
	default:
		return true
	}
}

func (f *fault) injectAt(ctx context.Context, p relay.Packet) {
	for _, aim := range f.aims() {
		if slices.Contains(aim.names, Sender) {
			*aim.ids = append(*aim.ids, p.From)
		}
		if slices.Contains(aim.names, Receiver) {
			*aim.ids = append(*aim.ids, p.To)
		}
	}
	f.words += fmt.Sprintf(" %s %s from server %d to server %d", f.step.side(), p.Type, p.From, p.To)
	f.inject(ctx)
}

func (f *fault) inject(ctx context.Context) {
	ctx, cancel := f.bound(ctx, f.step)
	defer cancel()
	f.record(history.Started, f.words)
	f.healing, f.err = faultKinds[f.step.Fault].inject(ctx, f)
}

func (f *fault) confirm(evidence string) {
	f.confirmed.Do(func() { f.record(history.Confirmed, evidence) })
}

func (f *fault) record(stage, detail string) {
	targets := slices.Concat(f.servers, f.from)
	if f.step.Fault == FaultPartition {
		targets = f.cutFromFirstGroup()
	}
	f.Recorder.Record(&history.Event{
		Type: history.FaultNote, Event: stage, Fault: f.number, Name: f.step.Fault, Servers: targets, Detail: detail,
	})
}

// heal ends the chosen faults, and calls off those still armed.
func (r *Runner) heal(ctx context.Context, chosen func(*fault) bool) error {
	var ending []*fault
	r.faults = slices.DeleteFunc(r.faults, func(f *fault) bool {
		if !chosen(f) {
			return false
		}
		ending = append(ending, f)
		return true
	})
	if len(ending) == 0 {
		return nil
	}
	r.noteChange()
	// All triggers go first, or healing one fault could set off another.
	for _, f := range ending {
		if f.trigger != nil && !f.trigger.Disarm() {
			f.err = errors.New("the packet never came")
		}
	}
	var errs []error
	for _, f := range ending {
		if f.err != nil && !f.step.Optional {
			errs = append(errs, &UnreachedError{Number: f.stepNumber, What: r.describeFault(f.step), Cause: f.err})
		}
		if f.healing != nil {
			// Ctrl-C is a reason to heal, not to stop halfway.
			if err := f.healing(context.WithoutCancel(ctx)); err != nil {
				r.broken, errs = err, append(errs, err)
				continue
			}
			f.record(history.Healed, "")
		}
	}
	return errors.Join(errs...)
}
