package checker_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/zkcheck/zkcheck/checker"
	"github.com/zkcheck/zkcheck/history"
	"github.com/zkcheck/zkcheck/internal/simulate"
)

// inTurn makes a history in which each completion's operation ends before the next begins.
func inTurn(completions ...history.Event) []history.Event {
	var events []history.Event
	for i, e := range completions {
		invoke := e
		invoke.Type, invoke.Error, invoke.Version, invoke.Children = history.Invoke, 0, history.Optional[int32]{}, nil
		if e.F == history.Read {
			invoke.Value = history.Optional[string]{}
		}
		invoke.Time, e.Time = time.Duration(2*i+1)*time.Second, time.Duration(2*i+2)*time.Second
		events = append(events, invoke, e)
	}
	return events
}

func did(process int, f history.Func, path, value string) history.Event {
	return history.Event{Type: history.OK, Process: process, F: f, Path: path, Value: history.Optional[string]{Value: value, Set: value != ""}}
}

func listed(process int, children ...string) history.Event {
	e := did(process, history.Children, "/", "")
	e.Children = children
	return e
}

func expecting(version int32, e history.Event) history.Event {
	e.Expect = history.Some(version)
	return e
}

func TestValuesNameTheBrokenGuarantee(t *testing.T) {
	const create, read, write = history.Create, history.Read, history.Write
	setUp := []history.Event{did(0, create, "/a", "a0"), did(0, create, "/b", "b0"), did(0, write, "/a", "a1")}
	for name, test := range map[string]struct {
		then []history.Event
		// finding is the guarantee and kind of the first one, and witness its number of operations.
		finding string
		witness int
		verdict checker.Verdict
	}{
		"fresh read":      {[]history.Event{did(1, read, "/a", "a1")}, "", 0, checker.Pass},
		"stale read":      {[]history.Event{did(1, read, "/a", "a0")}, "linearizability stale-read", 3, checker.Pass},
		"after sync":      {[]history.Event{did(1, history.Sync, "/a", ""), did(1, read, "/a", "a0")}, "sync-reads stale-sync-read", 4, checker.Pass},
		"own write":       {[]history.Event{did(0, read, "/a", "a0")}, "read-your-writes own-write-missed", 3, checker.Fail},
		"going back":      {[]history.Event{did(1, read, "/a", "a1"), did(1, read, "/a", "a0")}, "monotonic-reads session-went-back", 4, checker.Fail},
		"back across two": {[]history.Event{did(0, write, "/b", "b1"), did(1, read, "/b", "b1"), did(1, read, "/a", "a0")}, "monotonic-reads session-went-back", 5, checker.Fail},
		"barrier":         {[]history.Event{did(1, write, "/b", "b1"), did(1, read, "/a", "a0")}, "barrier-reads stale-barrier-read", 4, checker.Fail},
		"unwritten":       {[]history.Event{did(1, read, "/a", "a9")}, "sequential-consistency unwritten-value", 2, checker.Fail},
		"from the future": {[]history.Event{did(1, read, "/a", "a2"), did(0, write, "/a", "a2")}, "sequential-consistency no-legal-order", 2, checker.Fail},
		"lost update":     {[]history.Event{expecting(0, did(1, write, "/a", "a2"))}, "linearizable-writes no-legal-order", 3, checker.Fail},
		"skipped version": {[]history.Event{expecting(5, did(1, write, "/a", "a2"))}, "linearizable-writes no-legal-order", 3, checker.Fail},
		"whole listing":   {[]history.Event{listed(0, "a", "b", "zookeeper")}, "", 0, checker.Pass},
		"stale listing":   {[]history.Event{listed(1, "a")}, "linearizability stale-read", 2, checker.Pass},
		"torn listing":    {[]history.Event{listed(1, "b")}, "sequential-consistency no-legal-order", 3, checker.Fail},
		"orphan":          {[]history.Event{did(1, create, "/c/d", "d0"), did(1, create, "/c", "c0")}, "linearizable-writes no-legal-order", 2, checker.Fail},
		"multi": {[]history.Event{
			{Type: history.OK, F: history.Multi, Ops: []history.Event{did(0, write, "/a", "a2")}}, did(0, read, "/a", "a2"),
		}, "", 0, checker.Inconclusive},
	} {
		t.Run(name, func(t *testing.T) {
			r := checkEvents(t, history.Header{Fresh: true}, inTurn(append(setUp[:len(setUp):len(setUp)], test.then...)...))
			var first checker.Finding
			if len(r.Findings) > 0 {
				first = r.Findings[0]
			}
			got := strings.TrimSpace(fmt.Sprint(first.Guarantee, " ", first.Kind))
			if r.Verdict != test.verdict || got != test.finding || len(first.Witness) != 2*test.witness {
				t.Errorf("got %s, %q with %d events: %q %q", r.Verdict, got, len(first.Witness), stories(r), r.Reasons)
			}
			if err := checkWitnesses(t, shape{}, nil, r); err != nil {
				t.Error(err)
			}
		})
	}
}

// With no time for search, only the scheduler can decide these.
func TestLongHistoriesNeedNoSearch(t *testing.T) {
	for _, hints := range []simulate.Hints{simulate.NoHints, simulate.VersionsOnly} {
		for _, c := range []simulate.Config{
			{Clients: 50, Keys: 1},
			{Clients: 20, Keys: 1, CAS: 0.5, Unknown: 0.02},
			{Clients: 10, Keys: 2, CAS: 0.3, Unknown: 0.3, Lag: 20},
			{Clients: 20, Keys: 5, CAS: 0.3, Unknown: 0.02, Lag: 40, Syncs: 0.05},
			{Clients: 20, Keys: 5, CAS: 0.3, Unknown: 0.02, Lag: 40, Damage: 0.01},
		} {
			for _, fresh := range []bool{true, false} {
				c.Operations, c.Hints = 20_000, hints
				r := checker.Check(t.Context(), simulated(t, c, fresh), checker.Options{Timeout: time.Nanosecond})
				verdict, linearizable := checker.Pass, checker.Held
				if c.Lag > 0 {
					linearizable = checker.Violated
				}
				if c.Damage > 0 {
					verdict = checker.Fail
				}
				if got := rowOf(r, checker.Linearizability).Status; r.Verdict != verdict || got != linearizable {
					t.Errorf("%+v, fresh=%t: %s, linearizability %s: %q %q", c, fresh, r.Verdict, got, r.Reasons, stories(r))
				}
				if err := checkWitnesses(t, shape{}, nil, r); err != nil {
					t.Errorf("%+v, fresh=%t: %v", c, fresh, err)
				}
			}
		}
	}
}

func TestAuditsWithoutZxids(t *testing.T) {
	audit := func(process int, children ...string) history.Event {
		e := listed(process, children...)
		e.Audit, e.Server = 1, process
		return e
	}
	lost := did(0, history.Create, "/a", "a0")
	lost.Type = history.Info
	for want, audits := range map[checker.Status][]history.Event{
		checker.Held:    {lost, audit(1, "a"), audit(2, "a")},
		checker.Unknown: {lost, audit(1), audit(2, "a")},
	} {
		if got := rowOf(checkEvents(t, history.Header{Fresh: true}, inTurn(audits...)), checker.Convergence); got.Status != want {
			t.Errorf("convergence is %s (%s), want %s", got.Status, got.Reason, want)
		}
	}
}
