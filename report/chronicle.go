package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/zkcheck/zkcheck/history"
)

// forever is the end of what was still going on when the history stopped.
const forever = time.Duration(math.MaxInt64)

// A chronicle is what happened to the ensemble, gathered from a history's notes.
type chronicle struct {
	faults []*fault
	roles  []*tenure
	syncs  []*zabSync
	steps  []step
	// refusals are the handshakes turned down by a serving server that was behind the session.
	refusals []*history.Event
}

type fault struct {
	start, end             time.Duration
	name, detail, evidence string
	servers                []int
}

// A tenure is the time that a server spent in one role.
type tenure struct {
	start, end time.Duration
	server     int
	role       string
	zxid       history.Zxid
	epoch      int64
}

// A zabSync is one attempt of a leader to bring a learner up to date.
type zabSync struct {
	start           time.Duration
	leader, learner int
	// kind is DIFF, TRUNC or SNAP, or empty if the attempt never got that far.
	kind     string
	packets  []string
	finished bool
	// had is the last zxid that the learner had logged.
	had history.Zxid
}

type step struct {
	at        time.Duration
	number    int
	text      string
	unreached bool
}

func newChronicle(notes []history.Note) *chronicle {
	c := &chronicle{}
	faults, roles, syncs := map[int]*fault{}, map[int]*tenure{}, map[int]*zabSync{}
	// A follower's zxid stays in the old epoch until the new one has a transaction.
	epochs, applied := map[int]int64{}, map[int]history.Zxid{}
	for i := range notes {
		switch e := &notes[i].Event; e.Type {
		case history.FaultNote:
			c.addFault(e, faults)
		case history.RoleNote:
			if previous := roles[e.Server]; previous != nil {
				previous.end = e.Time
			}
			roles[e.Server] = &tenure{e.Time, forever, e.Server, e.Event, e.Zxid, max(e.Zxid.Epoch(), epochs[e.Server])}
			c.roles = append(c.roles, roles[e.Server])
		case history.ZabNote:
			c.addPacket(e, syncs)
			if e.Name == "NEWLEADER" {
				epochs[e.Server], epochs[e.Peer] = e.Zxid.Epoch(), e.Zxid.Epoch()
			}
		case history.StatusNote:
			applied[e.Server] = e.Zxid
		case history.SessionNote:
			if role := roles[e.Server]; e.Event == history.Refused && role != nil && role.serving() && applied[e.Server] < e.Zxid {
				c.refusals = append(c.refusals, e)
			}
		case history.StepNote:
			if e.Event == history.Warned {
				continue // the banner has it
			}
			s := step{e.Time, len(c.steps) + 1, e.Detail, e.Event == history.Unreached}
			if s.unreached && len(c.steps) > 0 {
				s.number--
			}
			c.steps = append(c.steps, s)
		}
	}
	return c
}

func (c *chronicle) addFault(e *history.Event, byNumber map[int]*fault) {
	f := byNumber[e.Fault]
	switch {
	case e.Event == history.Started:
		byNumber[e.Fault] = &fault{start: e.Time, end: forever, name: e.Name, detail: e.Detail, servers: e.Servers}
		c.faults = append(c.faults, byNumber[e.Fault])
	case f == nil:
	case e.Event == history.Confirmed:
		f.evidence = cmp.Or(e.Detail, "confirmed")
	case e.Event == history.Healed:
		f.end = e.Time
	}
}

func (c *chronicle) addPacket(e *history.Event, byLearner map[int]*zabSync) {
	leader, learner := e.Server, e.Peer
	greeting := e.Name == "FOLLOWERINFO" || e.Name == "OBSERVERINFO"
	if greeting || strings.HasPrefix(e.Name, "ACK") {
		leader, learner = learner, leader
	}
	isKind := e.Name == "DIFF" || e.Name == "TRUNC" || e.Name == "SNAP"
	s := byLearner[learner]
	if s == nil || s.leader != leader || s.finished || greeting || isKind && s.kind != "" {
		s = &zabSync{start: e.Time, leader: leader, learner: learner}
		byLearner[learner], c.syncs = s, append(c.syncs, s)
	}
	switch {
	case isKind:
		// The handshake before it is the same every time.
		s.start, s.kind, s.packets = e.Time, e.Name, []string{e.Name + zxid(" to ", e.Zxid)}
	case e.Name == "NEWLEADER":
		s.packets = append(s.packets, fmt.Sprintf("NEWLEADER of epoch %d", e.Zxid.Epoch()))
	case len(s.packets) < maxParts:
		s.packets = append(s.packets, e.Name)
	}
	if e.Name == "ACKEPOCH" {
		s.had = e.Zxid
	}
	s.finished = e.Name == "UPTODATE"
}

func (f *fault) text() string {
	return cmp.Or(f.detail, join(" of ", f.name, numbered("server", f.servers)))
}

func (t *tenure) serving() bool { return t.role != history.Looking && t.role != history.Down }

func (t *tenure) text() string {
	epoch := when(t.epoch > 0, fmt.Sprint(" in epoch ", t.epoch))
	switch t.role {
	case history.Leader:
		return server(t.server) + " leads" + epoch
	case history.Follower:
		return server(t.server) + " follows" + zxid(", at zxid ", t.zxid)
	case history.Looking:
		return server(t.server) + " is looking for a leader"
	case history.Down:
		return server(t.server) + " does not answer"
	default:
		return server(t.server) + " serves as " + t.role
	}
}

func (s *zabSync) text() string {
	return fmt.Sprintf("%s syncs %s%s: %s%s", server(s.leader), server(s.learner), zxid(", whose log ends at ", s.had),
		strings.Join(s.packets, ", "), when(!s.finished, "; never reached UPTODATE"))
}

func (s step) label() string { return fmt.Sprint("step ", s.number) }

func (s step) words() string { return when(s.unreached, "not reached: ") + s.text }

// A period is a stretch of a run.
type period struct{ from, to time.Duration }

func (p period) holds(t time.Duration) bool { return p.from <= t && t <= p.to }

// inForce returns the faults that overlap p.
func (c *chronicle) inForce(p period) []*fault {
	return slices.DeleteFunc(slices.Clone(c.faults), func(f *fault) bool { return f.start > p.to || f.end < p.from })
}

// An entry is a line of what led to a finding.
type entry struct {
	At time.Duration
	// Kind is step, fault, role, zab, session, client or gap; Label is what the reader sees of it.
	Kind, Label, Text string
	Tone              tone
}

// stepAt returns the words of the step that was under way at t.
func (c *chronicle) stepAt(t time.Duration) string {
	begun := sort.Search(len(c.steps), func(i int) bool { return c.steps[i].at > t })
	if begun == 0 {
		return ""
	}
	return c.steps[begun-1].text
}

// entries tells what happened within p. It leaves out a fault where a step says the same.
func (c *chronicle) entries(p period) []entry {
	var all []entry
	add := func(at time.Duration, kind, label string, t tone, text func() string) {
		if p.holds(at) {
			all = append(all, entry{at, kind, label, clip(text(), maxLineLength), t})
		}
	}
	for _, s := range c.steps {
		add(s.at, "step", s.label(), "", s.words)
	}
	for _, f := range c.faults {
		if !strings.HasPrefix(c.stepAt(f.start), f.text()) {
			add(f.start, "fault", "fault", "", f.text)
		}
		if f.end != forever && !strings.Contains(c.stepAt(f.end), f.text()) {
			add(f.end, "fault", "healed", "", func() string { return `the end of "` + clip(f.text(), maxValueLength) + `"` })
		}
	}
	// A client retries, so only the first refusal of each session by each server is told.
	refused := map[[2]int]bool{}
	for _, e := range c.refusals {
		if key := [2]int{e.Process, e.Server}; p.holds(e.Time) && !refused[key] {
			refused[key] = true
			add(e.Time, "session", "refused", "", func() string {
				return fmt.Sprintf("%s refuses %s, which has seen zxid %s", server(e.Server), cmp.Or(e.Name, "session "+e.Session.String()), e.Zxid)
			})
		}
	}
	for _, t := range c.roles {
		add(t.start, "role", "role", "", t.text)
	}
	for _, s := range c.syncs {
		add(s.start, "zab", "Zab", tone(when(!s.finished, string(undecided))), s.text)
	}
	return all
}
