// Package register decides whether a history of registers has a legal order, when no zxids
// say what that order was.
//
// A scheduler builds the order from what unique values, versions and real time imply. What
// it can neither build nor refute is searched by Porcupine.
package register

import (
	"slices"

	"github.com/zkcheck/zkcheck/history"
)

// None stands for no operation, key or version.
const None int32 = -1

// Kind is what an operation does to its register, or learns of it.
type Kind uint8

// The kinds.
const (
	Nothing      Kind = iota
	Write             // at version Arg, unless that is None
	Swap              // a write, if the register holds the value Arg
	Create            // a write of version 0 to a missing register
	Delete            // at version Arg, unless that is None
	Value             // the register holds Value
	Present           // the register exists
	Absent            // the register is missing
	OtherVersion      // the register exists, at a version other than Arg
)

func (k Kind) writes() bool  { return k == Write || k == Swap || k == Create }
func (k Kind) changes() bool { return k.writes() || k == Delete }

// Role is the part that an operation plays in the guarantees.
type Role uint8

// The roles. Only an Open operation, whose outcome is unknown, need not take effect.
const (
	Read Role = iota
	Update
	Refusal
	Open
	Sync
)

// Op is one step on one register. Several Ops with the same Origin happen in their order.
type Op struct {
	Call, Return history.Line
	Key, Session int32
	Value        history.Symbol
	Arg          int32
	// Version is the register's version after the step, or None if the reply did not say.
	Version int32
	// Origin is the caller's number for the operation.
	Origin int32
	Kind   Kind
	Role   Role
}

// observed returns the value that the register must hold for op to take effect.
func (op *Op) observed() (history.Symbol, bool) {
	if op.Kind == Swap {
		return history.Symbol(op.Arg), true
	}
	return op.Value, op.Kind == Value
}

// statedVersion is the version that op's own request or reply gives it.
func (op *Op) statedVersion() int32 {
	switch {
	case op.Kind == Create:
		return 0
	case op.Kind == Write && op.Arg != None:
		return op.Arg + 1
	}
	return op.Version
}

// Start is what is known of a register's first state.
type Start uint8

// The first states.
const (
	Missing   Start = iota
	Nil             // it holds the value 0
	Unwritten       // it is missing, or holds a value that no operation writes
	Anything
)

// History is operations, in order of their calls, on registers numbered from zero.
type History struct {
	Ops    []Op
	Starts []Start
	// Sessions is how many there are.
	Sessions int
	// Complete says that no write went unrecorded, so that each raises the version by
	// exactly one. Otherwise versions may skip.
	Complete bool
	// Xids gives, by Origin, the order in which a session sent its pipelined calls.
	Xids map[int32]int32
	// Hints is nil unless the order must follow the zxids that some replies carry.
	Hints Hints

	flow *flow
	// scheduler is the last one used, whose memory the next one takes over.
	scheduler *scheduler
}

// Updates returns h without its reads.
func (h *History) Updates() *History {
	const kept = updates | 1<<Open
	part := &History{
		Ops: make([]Op, 0, h.count(kept)), Starts: slices.Clone(h.analyse().Starts),
		Sessions: h.Sessions, Complete: h.Complete, Xids: h.Xids, Hints: h.Hints,
	}
	for i := range h.Ops {
		if kept.has(h.Ops[i].Role) {
			part.Ops = append(part.Ops, h.Ops[i])
		}
	}
	return part
}

// excerpt returns the given operations, in rising order, as a history of their own.
func (h *History) excerpt(ops []int32, complete bool) *History {
	part := &History{Ops: make([]Op, len(ops)), Complete: complete, Xids: h.Xids, Hints: h.Hints}
	keys, sessions := map[int32]int32{}, map[int32]int32{}
	for i, index := range ops {
		op := h.Ops[index]
		key := renumber(keys, op.Key)
		if int(key) == len(part.Starts) {
			start := h.Starts[op.Key]
			if start == Missing && !complete {
				start = Unwritten
			}
			part.Starts = append(part.Starts, start)
		}
		op.Key, op.Session = key, renumber(sessions, op.Session)
		part.Ops[i] = op
	}
	part.Sessions = len(sessions)
	return part
}

// renumber gives old numbers dense new ones, in order of first appearance.
func renumber[N int | int32](numbers map[N]N, old N) N {
	number, known := numbers[old]
	if !known {
		number = N(len(numbers))
		numbers[old] = number
	}
	return number
}

// refilled returns so many copies of a value, in the old slice's memory if that will do.
func refilled[T any](old []T, length int, value T) []T {
	fresh := slices.Grow(old[:0], length)[:length]
	for i := range fresh {
		fresh[i] = value
	}
	return fresh
}

func nones(length int) []int32 { return refilled(nil, length, None) }

// sortBy orders ops by a rank that is not negative, and then by number.
func sortBy(ops []int32, rank func(op int32) int32) {
	packed := make([]uint64, len(ops))
	for i, op := range ops {
		packed[i] = uint64(rank(op))<<32 | uint64(op)
	}
	slices.Sort(packed)
	for i, p := range packed {
		ops[i] = int32(uint32(p))
	}
}
