// Package history is the record of what ZooKeeper's clients saw: its event model, and
// reading, writing, importing and exporting it.
package history

import (
	"math"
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
	// may repeat, and only linearizability is at stake.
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
