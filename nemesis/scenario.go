// Package nemesis breaks an ensemble on purpose. Everything it does is a scenario: a list of
// steps that a person wrote, a seeded schedule drew, or the hunt composed.
package nemesis

import (
	"slices"
	"time"
)

// FormatVersion is the version of the scenario files that this package writes.
const FormatVersion = 1

// Scenario is the content of a scenario file. docs/scenarios.md is its reference.
type Scenario struct {
	Version int    `yaml:"version,omitempty"`
	Name    string `yaml:"name,omitempty"`
	About   string `yaml:"about,omitempty"`
	// Issue is the upstream ticket that the scenario reproduces.
	Issue    string `yaml:"issue,omitempty"`
	Ensemble Shape  `yaml:"ensemble,omitempty,flow"`
	// Workload, Clients, Rate and Seed are for the steps that start a workload.
	Workload string  `yaml:"workload,omitempty"`
	Clients  int     `yaml:"clients,omitempty"`
	Rate     float64 `yaml:"rate,omitempty"`
	Seed     int64   `yaml:"seed,omitempty"`
	// FinalAudit false lets the scenario end without an audit after its last fault.
	FinalAudit *bool  `yaml:"final-audit,omitempty"`
	Steps      []Step `yaml:"steps,omitempty"`
}

// Shape is the ensemble that a scenario needs.
type Shape struct {
	Servers   int               `yaml:"servers,omitempty"`
	Observers int               `yaml:"observers,omitempty"`
	Config    map[string]string `yaml:"config,omitempty"`
}

// Names refer to servers: by id, by a name that a step bound, or by role.
type Names []string

// Step is one verb and its options. The verbs table says which options go with which.
type Step struct {
	Roles    map[string]string `yaml:"roles,omitempty"`
	Fault    string            `yaml:"fault,omitempty"`
	Heal     string            `yaml:"heal,omitempty"`
	Wait     string            `yaml:"wait,omitempty"`
	Sleep    time.Duration     `yaml:"sleep,omitempty"`
	Workload string            `yaml:"workload,omitempty"`
	Audit    Names             `yaml:"audit,omitempty"`
	Backup   Names             `yaml:"backup,omitempty"`
	Connect  string            `yaml:"connect,omitempty"`
	Move     string            `yaml:"move,omitempty"`
	Close    string            `yaml:"close,omitempty"`
	Create   string            `yaml:"create,omitempty"`
	Write    string            `yaml:"write,omitempty"`
	Read     string            `yaml:"read,omitempty"`
	Children string            `yaml:"children,omitempty"`
	Delete   string            `yaml:"delete,omitempty"`
	Sync     string            `yaml:"sync,omitempty"`

	Packet    string        `yaml:"packet,omitempty"`
	Servers   Names         `yaml:"servers,omitempty"`
	Groups    []Names       `yaml:"groups,omitempty"`
	From      Names         `yaml:"from,omitempty"`
	To        Names         `yaml:"to,omitempty"`
	OneWay    bool          `yaml:"one-way,omitempty"`
	Mode      string        `yaml:"mode,omitempty"`
	Port      string        `yaml:"port,omitempty"`
	Delay     time.Duration `yaml:"delay,omitempty"`
	Jitter    time.Duration `yaml:"jitter,omitempty"`
	RestartAs string        `yaml:"restart-as,omitempty"`
	Before    *PacketRef    `yaml:"before,omitempty"`
	After     *PacketRef    `yaml:"after,omitempty"`
	Replace   bool          `yaml:"replace,omitempty"`
	ID        string        `yaml:"id,omitempty"`
	As        string        `yaml:"as,omitempty"`

	Client        string `yaml:"client,omitempty"`
	Server        string `yaml:"server,omitempty"`
	Value         string `yaml:"value,omitempty"`
	Count         int    `yaml:"count,omitempty"`
	Expect        *int32 `yaml:"expect,omitempty"`
	Ephemeral     bool   `yaml:"ephemeral,omitempty"`
	DropZxidGuard bool   `yaml:"drop-zxid-guard,omitempty"`
	Outcome       string `yaml:"outcome,omitempty"`

	Timeout  time.Duration `yaml:"timeout,omitempty"`
	Optional bool          `yaml:"optional,omitempty"`
	Note     string        `yaml:"note,omitempty"`

	// Remark is written beside the step as a comment, to say how it went.
	Remark string `yaml:"-"`
}

// PacketRef picks Zab packets of some types on some links.
type PacketRef struct {
	Packet []string `yaml:"packet"`
	From   Names    `yaml:"from,omitempty"`
	To     Names    `yaml:"to,omitempty"`
}

// The words that options take.
const (
	All       = "all"
	Leader    = "leader"
	Follower  = "follower"
	Followers = "followers"
	Observer  = "observer"
	Observers = "observers"
	// Sender and Receiver are the ends of the packet that set off a fault.
	Sender   = "sender"
	Receiver = "receiver"

	ModeSilence  = "silence"
	ModeReset    = "reset"
	ModeHalfOpen = "half-open"

	PortQuorum   = "quorum"
	PortElection = "election"

	// BuildOriginal and BuildOther are the two releases of a mixed-version run.
	BuildOriginal = "original"
	BuildOther    = "other"

	OutcomeOK      = "ok"
	OutcomeRefused = "refused"
	OutcomeUnknown = "unknown"
	OutcomeAny     = "any"

	WorkloadStart  = "start"
	WorkloadPause  = "pause"
	WorkloadResume = "resume"
	WorkloadStop   = "stop"
)

// Control reports whether the scenario breaks one of ZooKeeper's assumptions, so that a
// violation says something about the checker and nothing about the release.
func (s *Scenario) Control() bool {
	return slices.ContainsFunc(s.Steps, func(step Step) bool { return step.DropZxidGuard || faultKinds[step.Fault].control })
}

// StartsWorkload reports whether any step starts the workload.
func (s *Scenario) StartsWorkload() bool {
	return slices.ContainsFunc(s.Steps, func(step Step) bool { return step.Workload == WorkloadStart })
}

// Audits reports whether any step audits the servers.
func (s *Scenario) Audits() bool {
	return slices.ContainsFunc(s.Steps, func(step Step) bool { return len(step.Audit) > 0 })
}

// AddFinalAudit makes sure that the last fault is followed by an audit, without which lost data
// would go unseen.
func (s *Scenario) AddFinalAudit() {
	if s.FinalAudit != nil && !*s.FinalAudit {
		return
	}
	for _, step := range slices.Backward(s.Steps) {
		if len(step.Audit) > 0 {
			return
		} else if step.Fault != "" {
			s.Steps = append(slices.Clip(s.Steps), Step{Audit: Names{All}})
			return
		}
	}
}

// NeedsOtherRelease reports whether any step restarts a server on a second release.
func (s *Scenario) NeedsOtherRelease() bool {
	return slices.ContainsFunc(s.Steps, func(step Step) bool { return step.RestartAs == BuildOther })
}
