// Package history is the record of what ZooKeeper's clients saw: its event model, and
// reading, writing, importing and exporting it.
package history

import (
	"math"
	"strings"
	"time"
)

// History is a whole history in a form compact enough for tens of millions of operations.
type History struct {
	Header Header
	// Ops are in order of invocation.
	Ops []Op
	// Notes are the events that are no part of an operation, in file order.
	Notes []Note
	// Details holds what few operations have; Op.Detail indexes it. Entry 0 is empty.
	Details []Detail
	// Sessions is indexed by Op.Session.
	Sessions []Session
	// Paths and Values give equal strings equal, dense numbers. Children's names are
	// stored in Paths as whole paths.
	Paths, Values Table
	// Jepsen says that this is an imported register history: registers begin as nil, values
	// may repeat, and only linearizability is at stake. Nil is the zero Symbol.
	Jepsen bool
	// Warnings tell of damage that did not stop the reading, such as a torn last line.
	Warnings []string
}

// Line is a position in a history's file, and so in real time.
type Line int32

// Never is the Return of an operation that has no completion.
const Never Line = math.MaxInt32

// Symbol is a string's number in a Table. Zero means that there is no string.
type Symbol uint32

// NoVersion stands for a version or expectation that was not given.
const NoVersion int32 = -1

// SuffixLength is the number of digits that ZooKeeper appends to a sequential node's name.
const SuffixLength = 10

// Outcome is how an operation ended.
type Outcome uint8

// The outcomes of Info, OK and Fail. An invoke with no completion is Unknown.
const (
	Unknown Outcome = iota
	Succeeded
	Failed
)

// Flags are an operation's yes-or-no arguments.
type Flags uint8

// The flags, as in Event.
const (
	FlagEphemeral Flags = 1 << iota
	FlagSequential
	FlagWatch
)

// Op is an invoke joined with its completion. It holds no pointers, so that the garbage
// collector need not scan a history. An Unknown operation stays open whatever its Return.
type Op struct {
	Start, End      time.Duration
	Zxid, Mzxid     Zxid
	Call, Return    Line
	Path, Value     Symbol
	Version, Expect int32
	Process         int32
	Session         int32
	Detail          int32
	Audit           int32
	Server          int16
	F               Func
	Outcome         Outcome
	Error           Error
	Flags           Flags
}

// Detail is the rest of an Op.
type Detail struct {
	// Ops are a Multi's parts. They use F, Path, Value, Version, Expect, Error, Flags and Detail.
	Ops      []Op
	Children []Symbol
	Owner    SessionID
	Token    Optional[int64]
	Created  Symbol
	From     Symbol
	Xid      int32
}

// Session is a ZooKeeper session or, where ID is zero, a process that named none.
type Session struct {
	ID      SessionID
	Process int32
}

// Note is an event that is no part of an operation.
type Note struct {
	Event
	Line Line
}

// Events returns the lines of h.Ops[op]. The completion's Type is "" if there is none.
func (h *History) Events(op int) (invoke, completion Event) {
	o := &h.Ops[op]
	place := func(e Event, t Type, at time.Duration) Event {
		e.Type, e.Time, e.Process = t, at, int(o.Process)
		e.Session, e.Server, e.Audit = h.Sessions[o.Session].ID, int(o.Server), int(o.Audit)
		return e
	}
	invoke = place(h.event(o, false), Invoke, o.Start)
	if o.Return != Never {
		completion = place(h.event(o, true), outcomeTypes[o.Outcome], o.End)
	}
	return invoke, completion
}

var outcomeTypes = [...]Type{Unknown: Info, Succeeded: OK, Failed: Fail}

// event gives the arguments of an operation or of a Multi's part, and optionally its results.
func (h *History) event(o *Op, withResults bool) Event {
	detail := &h.Details[o.Detail]
	e := Event{
		F:          o.F,
		Path:       h.Paths.String(o.Path),
		Expect:     optionalVersion(o.Expect),
		From:       h.optionalValue(detail.From),
		Ephemeral:  o.Flags&FlagEphemeral != 0,
		Sequential: o.Flags&FlagSequential != 0,
		Watch:      o.Flags&FlagWatch != 0,
		Token:      detail.Token,
		Xid:        detail.Xid,
	}
	if withResults || o.F.writesValue() {
		e.Value = h.optionalValue(o.Value)
	}
	for i := range detail.Ops {
		e.Ops = append(e.Ops, h.event(&detail.Ops[i], withResults))
	}
	if !withResults {
		return e
	}
	e.Zxid, e.Mzxid, e.Version, e.Error = o.Zxid, o.Mzxid, optionalVersion(o.Version), o.Error
	e.Owner, e.Created = detail.Owner, h.Paths.String(detail.Created)
	for _, child := range detail.Children {
		e.Children = append(e.Children, h.Paths.String(child)[len(childPrefix(e.Path)):])
	}
	return e
}

func (h *History) optionalValue(s Symbol) Optional[string] {
	return Optional[string]{Value: h.Values.String(s), Set: s != 0}
}

func optionalVersion(version int32) Optional[int32] {
	if version == NoVersion {
		return Optional[int32]{}
	}
	return Some(version)
}

// childPrefix is what the paths of a node's children begin with.
func childPrefix(parent string) string { return strings.TrimSuffix(parent, "/") + "/" }
