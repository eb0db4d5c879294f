package checker

import (
	"time"

	"github.com/zkcheck/zkcheck/history"
)

// Verdict is the judgement of a whole history.
type Verdict string

// The verdicts.
const (
	Pass         Verdict = "pass"
	Fail         Verdict = "fail"
	Inconclusive Verdict = "inconclusive"
)

// Status is the judgement of one guarantee.
type Status string

// The statuses.
const (
	Held     Status = "held"
	Violated Status = "violated"
	Unknown  Status = "unknown"  // could not be decided
	Untested Status = "untested" // the history holds nothing that bears on it
)

// Guarantee names a property of a history.
type Guarantee string

// The guarantees. ZooKeeper promises all but the last two.
const (
	MonotonicReads        Guarantee = "monotonic-reads"
	ReadYourWrites        Guarantee = "read-your-writes"
	FIFOOrder             Guarantee = "fifo-order"
	LinearizableWrites    Guarantee = "linearizable-writes"
	SequentialConsistency Guarantee = "sequential-consistency"
	BarrierReads          Guarantee = "barrier-reads"
	Durability            Guarantee = "durability"
	Convergence           Guarantee = "convergence"
	AtomicMulti           Guarantee = "atomic-multi"
	SequentialNodes       Guarantee = "sequential-nodes"
	EphemeralNodes        Guarantee = "ephemeral-nodes"
	Watches               Guarantee = "watches"
	LockFencing           Guarantee = "lock-fencing"
	Recovery              Guarantee = "recovery"
	Linearizability       Guarantee = "linearizability"
	SyncReads             Guarantee = "sync-reads"
)

// Options tune a check. The zero value gives the defaults.
type Options struct {
	// Require makes unpromised guarantees count for the verdict.
	Require []Guarantee
	// Timeout and MemoryBudget (bytes) bound the search that is needed where order is not known.
	Timeout      time.Duration
	MemoryBudget int64
}

// The identification of result.json's format.
const (
	ResultFormat  = "zkcheck-result"
	ResultVersion = 1
)

// Result is the content of result.json.
type Result struct {
	Format  string  `json:"format"`
	Version int     `json:"version"`
	Verdict Verdict `json:"verdict"`
	// Reasons say why the verdict is inconclusive.
	Reasons    []string          `json:"reasons,omitempty"`
	Warnings   []string          `json:"warnings,omitempty"`
	Run        *history.Run      `json:"run,omitempty"`
	Guarantees []GuaranteeResult `json:"guarantees"`
	// Findings has one entry for each root cause, those that fail the verdict first.
	Findings []Finding `json:"findings"`
	Stats    Stats     `json:"stats"`
}

// GuaranteeResult is one row of the verdict table.
type GuaranteeResult struct {
	Name     Guarantee `json:"name"`
	Promised bool      `json:"promised"`
	// Required says that the guarantee counts for the verdict although it is not promised.
	Required   bool   `json:"required,omitempty"`
	Status     Status `json:"status"`
	Checked    int    `json:"checked"`
	Violations int    `json:"violations"`
	// Reason says why the status is unknown, or which stronger guarantee settled it.
	Reason string `json:"reason,omitempty"`
}

// Finding is one root cause, shown by its clearest instance.
type Finding struct {
	// Guarantee is the one that best names the cause; Also lists others that it breaks.
	Guarantee Guarantee   `json:"guarantee"`
	Also      []Guarantee `json:"also,omitempty"`
	// Allowed says that ZooKeeper permits this, and that nobody required otherwise.
	Allowed bool `json:"allowed"`
	// Kind is a stable name for the symptom, such as "lost-write" or "stale-read".
	Kind string `json:"kind"`
	// Title is one line; Story tells the witness in sentences.
	Title string `json:"title"`
	Story string `json:"story"`
	Count int    `json:"count"`
	// Servers are those on which the symptom showed.
	Servers []int `json:"servers,omitempty"`
	// Time is when the witness's last operation or note ended.
	Time time.Duration `json:"time"`
	// Witness is a history of its own that still shows the violation.
	Witness []history.Event `json:"witness"`
	// Fresh says that the witness is to be checked with Header.Fresh set: it shows the
	// violation only given that its paths began absent and nothing else changed them.
	Fresh bool `json:"fresh,omitempty"`
	// Jepsen says the same of Header.Jepsen.
	Jepsen bool `json:"jepsen,omitempty"`
	// Names gives what Story calls each process of the witness, such as "A".
	Names map[int]string `json:"names,omitempty"`
	// Broken is the order that should have held.
	Broken *Order `json:"broken,omitempty"`
	// Confirmed says that Porcupine, given the witness alone, also finds it not linearizable.
	Confirmed bool `json:"confirmedByPorcupine,omitempty"`
	// Trees shows the nodes on which the servers differ, from each other or from what
	// was acknowledged. It lists at most a screenful.
	Trees []NodeViews `json:"trees,omitempty"`
}

// Order says that the event Witness[Before] should have been reflected by Witness[After].
// Both are completions or notes.
type Order struct {
	Before int    `json:"before"`
	After  int    `json:"after"`
	Label  string `json:"label"`
}

// NodeViews is one node as each audited server showed it.
type NodeViews struct {
	Path string `json:"path"`
	// Expected is the state that the acknowledged updates give, or nil if that is open.
	Expected *NodeState        `json:"expected,omitempty"`
	Servers  map[int]NodeState `json:"servers"`
}

// NodeState is a node's content, or its absence.
type NodeState struct {
	Exists  bool   `json:"exists"`
	Value   string `json:"value,omitempty"`
	Version int32  `json:"version,omitempty"`
}

// Stats count what a history holds.
type Stats struct {
	Operations      int           `json:"operations"`
	OK              int           `json:"ok"`
	Failed          int           `json:"failed"`
	Unknown         int           `json:"unknown"`
	Sessions        int           `json:"sessions"`
	Moves           int           `json:"moves"`
	RefusedMoves    int           `json:"refusedMoves"`
	Faults          int           `json:"faults"`
	ConfirmedFaults int           `json:"confirmedFaults"`
	Duration        time.Duration `json:"duration"`
}
