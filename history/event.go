package history

import "time"

// The header's identification of the file format.
const (
	FormatName    = "zkcheck-history"
	FormatVersion = 1
)

// Header is the first line of a history.
type Header struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	// Fresh says that every path named in the history began absent, and that only
	// recorded operations changed it. Otherwise a path's first state is unknown.
	Fresh bool `json:"fresh,omitempty"`
	// Tests names the guarantees that the history is meant to test. One of them that
	// ends untested makes the verdict inconclusive.
	Tests []string `json:"tests,omitempty"`
	// Jepsen becomes History.Jepsen, so that a part of an imported history is judged alike.
	Jepsen bool `json:"jepsen,omitempty"`
	// Run is nil for a history that another client wrote.
	Run *Run `json:"run,omitempty"`
}

// Run describes the run that recorded a history. It is for reports: no check reads it.
type Run struct {
	// Started is the wall-clock time of event time zero.
	Started time.Time `json:"started"`
	// Release is what the user asked for, Build is exactly what that gave, and
	// ServerVersion is what the running servers said.
	Release       string `json:"release,omitempty"`
	Build         string `json:"build,omitempty"`
	ServerVersion string `json:"serverVersion,omitempty"`
	Backend       string `json:"backend,omitempty"`
	Servers       int    `json:"servers,omitempty"`
	Observers     int    `json:"observers,omitempty"`
	// Settings are the zoo.cfg entries that differ from zkcheck's defaults.
	Settings map[string]string `json:"settings,omitempty"`
	Workload string            `json:"workload,omitempty"`
	Clients  int               `json:"clients,omitempty"`
	Faults   []string          `json:"faults,omitempty"`
	Scenario string            `json:"scenario,omitempty"`
	About    string            `json:"about,omitempty"`
	// Issue is the upstream ticket that the scenario was written for.
	Issue string `json:"issue,omitempty"`
	Seed  int64  `json:"seed"`
	// Control says that the run breaks one of ZooKeeper's assumptions on purpose.
	Control bool `json:"control,omitempty"`
	// Command repeats the run.
	Command string `json:"command,omitempty"`
	Zkcheck string `json:"zkcheck,omitempty"`
}

// Optional is a field that a line may leave out.
type Optional[T comparable] struct {
	Value T
	Set   bool
}

// Some returns an Optional that is set.
func Some[T comparable](value T) Optional[T] { return Optional[T]{Value: value, Set: true} }

// Zxid is a position in ZooKeeper's order of transactions. Zero means not known.
type Zxid int64

// Epoch is the term of the leader that issued z.
func (z Zxid) Epoch() int64 { return int64(z) >> 32 }

// SessionID is a ZooKeeper session's id. Zero means not known.
type SessionID uint64

// Type is the kind of a line.
type Type string

// An operation is an Invoke, then at most one of OK, Fail and Info from the same process.
const (
	Invoke Type = "invoke"
	OK     Type = "ok"
	Fail   Type = "fail" // certainly had no effect
	Info   Type = "info" // may take effect at any later time, or never
)

// The other types are notes: things that happened at one moment. Event says which.
const (
	// WatchNote is a notification received: Process, Session, Server, Path, and Event
	// (NodeCreated...). Within a session, notes and completions stand in socket order.
	WatchNote Type = "watch"
	// SessionNote is a change of a session's connection: Process, Session, Server, Event
	// (Connected...), Zxid (the last that the client had seen) and Name (what people call it).
	// Connected gives the negotiated Timeout. On Connected and Refused, Peer is the server
	// that a moved session came from.
	SessionNote Type = "session"
	// LockNote is a client's belief about a lock: Process, Session, Event (Acquired or
	// Released), Path (its own lock node), Token, and Zxid (of the listing that granted it).
	LockNote Type = "lock"
	// AuditNote ends the audit of one Server in round Audit, begun with every fault healed.
	// Event is Served if the server took a new session and a write and its whole tree was
	// read, or Unserved if it did not within the bound. Waited is how long that took.
	AuditNote Type = "audit"
	// FaultNote is one stage of the fault numbered Fault: Event (Started, Confirmed or
	// Healed), Name (its kind), Servers (its targets) and Detail (what was done, or the evidence).
	FaultNote Type = "fault"
	// RoleNote is a Server's new role, in Event (Leader...), with the Zxid that it reported.
	RoleNote Type = "role"
	// StatusNote is a sample of the last Zxid that a serving Server has applied.
	StatusNote Type = "status"
	// ZabNote is a recovery packet that Server sent to Peer: Name (DIFF, TRUNC, SNAP,
	// NEWLEADER, ACK-NEWLEADER, UPTODATE...) and its Zxid.
	ZabNote Type = "zab"
	// StepNote is a scenario step, described in Detail. Event is Started, or Unreached if
	// the run could not get past it, which makes a run without violations inconclusive. With
	// Warned it is something that the reader of the result should know.
	StepNote Type = "step"
)

// Values of Event.Event.
const (
	NodeCreated     = "created"
	NodeDeleted     = "deleted"
	NodeChanged     = "changed"
	ChildrenChanged = "children"

	Connected    = "connected"
	Refused      = "refused" // the server closed the socket instead of answering the handshake
	Disconnected = "disconnected"
	Rewatched    = "rewatched" // the server acknowledged setWatches after a reconnect
	Expired      = "expired"

	Acquired = "acquired"
	Released = "released"

	Served   = "served"
	Unserved = "unserved"

	Started   = "started"
	Confirmed = "confirmed"
	Healed    = "healed"
	Unreached = "unreached"
	Warned    = "warning"

	Leader   = "leader"
	Follower = "follower"
	Observer = "observer"
	Looking  = "looking" // running, but not serving
	Down     = "down"    // not answering: killed or paused
)

// Func is what an operation does.
type Func uint8

// The operations. A Read, Exists or Children of a missing node is OK with error NoNode.
const (
	Create   Func = iota + 1
	Read          // getData
	Write         // setData; with Expect, a compare-and-set
	Delete        // with Expect, only at that version
	Exists        // a Read without the value
	Children      // getChildren
	Multi         // Ops, all or none
	Check         // only within a Multi: the node exists, at version Expect if that is set
	Sync
	Close // ends the session, and so deletes its ephemeral nodes
	CAS   // Jepsen's compare-and-set, on the value From instead of a version
)

// Error is why an operation did not succeed.
type Error uint8

// An update that failed with one of the first five was refused by the leader, and so has a
// place in the order of updates. The rest say nothing about the tree.
const (
	NoNode Error = iota + 1
	NodeExists
	BadVersion
	NotEmpty
	NoChildrenForEphemerals
	NotSent
	ConnectionLoss
	Timeout
	SessionExpired
	SessionMoved
	OtherError
)

// Event is one line of a history. A completion repeats its invoke's arguments.
type Event struct {
	Type    Type
	Process int
	Time    time.Duration

	F          Func
	Path       string
	Value      Optional[string] // written, or read
	Expect     Optional[int32]
	From       Optional[string]
	Ephemeral  bool
	Sequential bool
	Watch      bool            // the read also sets a watch
	Token      Optional[int64] // the fencing token of a lock holder's Multi
	Audit      int             // the audit round, from 1, that this operation belongs to
	// Ops are a Multi's parts, with F, Path, the arguments, and on completion Version,
	// Created or Error.
	Ops []Event

	Session SessionID
	Server  int
	// Xid rises in the order that a session sent its requests. It is given for pipelined
	// calls, which overlap in time and so each take a process of their own.
	Xid      int32
	Zxid     Zxid // from the reply's header
	Version  Optional[int32]
	Mzxid    Zxid      // the transaction that last changed the node's data
	Owner    SessionID // of an ephemeral node
	Created  string    // the path that a sequential Create was given
	Children []string
	Error    Error

	Event   string
	Name    string
	Detail  string
	Peer    int
	Servers []int
	Fault   int
	Waited  time.Duration
	Timeout time.Duration
}
