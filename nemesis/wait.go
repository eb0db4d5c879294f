package nemesis

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/zkcheck/zkcheck/ensemble"
	"github.com/zkcheck/zkcheck/ensemble/relay"
)

// The conditions that a step can wait for.
const (
	WaitQuorum   = "quorum"
	WaitLeader   = "leader"
	WaitLooking  = "looking"
	WaitCaughtUp = "caught-up"
	WaitPacket   = "packet"
	WaitSnapshot = "snapshot"
	WaitFault    = "fault"
)

const pollInterval = 2 * time.Millisecond

type condition struct {
	options options
	// words describes the condition, given the step's servers.
	words string
	await func(ctx context.Context, r *Runner, step Step) error
}

var conditions = map[string]condition{
	WaitQuorum:   {options{takes: []string{"servers", "as"}}, "%s serve under one leader", awaitQuorum},
	WaitLeader:   {options{takes: []string{"servers", "as"}}, "the lead is taken by %s", awaitLeader},
	WaitLooking:  {options{needs: []string{"servers"}}, "service stops on %s", awaitLooking},
	WaitCaughtUp: {options{takes: []string{"servers"}}, "%s have applied the same transactions", awaitCaughtUp},
	WaitSnapshot: {options{needs: []string{"servers"}}, "a snapshot is written by %s", awaitSnapshot},
	WaitPacket:   {options{needs: []string{"packet"}, takes: []string{"from", "to"}}, "", awaitPacket},
	WaitFault:    {options{takes: []string{"id"}}, "", awaitFault},
}

// subjects are the servers that a wait is about: all, unless it names some.
func (r *Runner) subjects(ctx context.Context, step Step) ([]int, error) {
	if len(step.Servers) == 0 {
		return r.IDs, nil
	}
	return r.resolve(ctx, step.Servers)
}

func (r *Runner) awaitStatuses(ctx context.Context, step Step, reached func(s ensemble.Statuses, ids []int) bool) error {
	ids, err := r.subjects(ctx, step)
	if err != nil {
		return err
	}
	return r.Ensemble.Await(ctx, func(s ensemble.Statuses) bool { return reached(s, ids) })
}

func (r *Runner) bindLeader(step Step, leader int) {
	if step.As != "" {
		r.names[step.As] = leader
	}
}

func awaitQuorum(ctx context.Context, r *Runner, step Step) error {
	ids, err := r.subjects(ctx, step)
	if err != nil {
		return err
	}
	return r.awaitFormed(ctx, ids, func(leader int) { r.bindLeader(step, leader) })
}

func awaitLeader(ctx context.Context, r *Runner, step Step) error {
	return r.awaitStatuses(ctx, step, func(s ensemble.Statuses, ids []int) bool {
		leader, ok := s.Leader(ids)
		if ok {
			r.bindLeader(step, leader)
		}
		return ok
	})
}

func awaitLooking(ctx context.Context, r *Runner, step Step) error {
	return r.awaitStatuses(ctx, step, func(s ensemble.Statuses, ids []int) bool {
		return !slices.ContainsFunc(ids, func(id int) bool { return s[id].Serving() })
	})
}

func awaitCaughtUp(ctx context.Context, r *Runner, step Step) error {
	return r.awaitStatuses(ctx, step, func(s ensemble.Statuses, ids []int) bool {
		return !slices.ContainsFunc(ids, func(id int) bool { return !s[id].Serving() || s[id].Zxid != s[ids[0]].Zxid })
	})
}

func awaitSnapshot(ctx context.Context, r *Runner, step Step) error {
	ids, err := r.subjects(ctx, step)
	if err != nil {
		return err
	}
	return poll(ctx, func() bool {
		return !slices.ContainsFunc(ids, func(id int) bool { return r.Ensemble.LastSnapshot(id).Before(r.lastChange) })
	})
}

func awaitPacket(ctx context.Context, r *Runner, step Step) error {
	match, err := r.match(ctx, PacketRef{Packet: []string{step.Packet}, From: step.From, To: step.To})
	if err != nil {
		return err
	}
	return poll(ctx, func() bool { return r.Ensemble.Network().DeliveredSince(r.lastChangeMark, match) })
}

// awaitFault waits for the faults that are armed on a packet. One that does not fire in time
// is called off, so that it cannot go off under a later step.
func awaitFault(ctx context.Context, r *Runner, step Step) error {
	for _, f := range slices.Clone(r.faults) {
		if f.trigger == nil || step.ID != "" && f.step.ID != step.ID {
			continue
		}
		select {
		case <-f.trigger.Fired():
		case <-ctx.Done():
			return errors.Join(context.Cause(ctx), r.heal(ctx, (*fault).armed))
		}
	}
	return nil
}

func (r *Runner) match(ctx context.Context, ref PacketRef) (match relay.Match, err error) {
	for _, name := range ref.Packet {
		packetType, err := relay.ParsePacketType(name)
		if err != nil {
			return match, err
		}
		match.Types = append(match.Types, packetType)
	}
	if match.From, err = r.resolve(ctx, ref.From); err == nil {
		match.To, err = r.resolve(ctx, ref.To)
	}
	return match, err
}

func poll(ctx context.Context, reached func() bool) error {
	for !reached() {
		if err := sleep(ctx, pollInterval); err != nil {
			return err
		}
	}
	return nil
}
