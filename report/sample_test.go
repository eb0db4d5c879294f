package report

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/zkcheck/zkcheck/checker"
	"github.com/zkcheck/zkcheck/history"
)

var updateGolden = flag.Bool("update", false, "rewrite the golden files")

const ms = time.Millisecond

// A sample is a made-up run with a lost write and a stale read. Its result is fixed here, so
// that the golden files do not follow the checker's wording.
type sample struct {
	history *history.History
	result  *checker.Result
	log     string
}

// newSample appends extra to every string that a user or a server chooses.
func newSample(t *testing.T, extra string) sample {
	t.Helper()
	type event = history.Event
	op := func(process int, start, end time.Duration, done event) []event {
		done.Type, done.Process, done.Time, done.Path, done.Session = history.OK, process, end, "/r"+extra, history.SessionID(0x100+process)
		invoke := event{Type: history.Invoke, Process: process, Time: start, F: done.F, Path: done.Path, Audit: done.Audit}
		if done.F != history.Read {
			invoke.Value = done.Value
		}
		return []event{invoke, done}
	}
	first, second := history.Some("R1"+extra), history.Some("R2"+extra)
	create := op(0, 100*ms, 104*ms, event{F: history.Create, Value: first, Server: 3, Zxid: 0x100000002})
	write := op(0, 300*ms, 305*ms, event{F: history.Write, Value: second, Server: 3, Zxid: 0x100000003, Version: history.Some[int32](1)})
	stale := op(1, 400*ms, 401*ms, event{F: history.Read, Value: first, Server: 1, Zxid: 0x100000002, Version: history.Some[int32](0)})
	audit := op(2, 2000*ms, 2002*ms, event{F: history.Read, Value: first, Server: 2, Zxid: 0x300000002, Version: history.Some[int32](0), Audit: 1})
	role := func(at time.Duration, server int, role string, z history.Zxid) event {
		return event{Type: history.RoleNote, Time: at, Server: server, Event: role, Zxid: z}
	}
	zab := func(at time.Duration, from, to int, name string, z history.Zxid) event {
		return event{Type: history.ZabNote, Time: at, Server: from, Peer: to, Name: name, Zxid: z}
	}
	step := func(at time.Duration, text string) event {
		return event{Type: history.StepNote, Time: at, Event: history.Started, Detail: text + extra}
	}
	fault := func(at time.Duration, stage, detail string) event {
		return event{Type: history.FaultNote, Time: at, Fault: 1, Event: stage, Name: "partition" + extra, Servers: []int{1}, Detail: detail + extra}
	}
	var events []event
	for _, part := range [][]event{
		{role(0, 1, history.Follower, 0), role(0, 2, history.Follower, 0), role(0, 3, history.Leader, 0x100000000)},
		create,
		{step(200*ms, "cut off server 1"), fault(201*ms, history.Started, "server 1 is cut off"), fault(250*ms, history.Confirmed, "4 packets held")},
		write, stale,
		{
			step(800*ms, "heal, and interrupt the sync"), fault(801*ms, history.Healed, ""), role(850*ms, 1, history.Looking, 0),
			zab(900*ms, 1, 3, "FOLLOWERINFO", 0), zab(901*ms, 3, 1, "DIFF", 0x100000003), zab(902*ms, 3, 1, "NEWLEADER", 0x200000000), zab(903*ms, 1, 3, "ACK-NEWLEADER", 0x200000000),
			role(1000*ms, 3, history.Down, 0),
			zab(1500*ms, 1, 2, "TRUNC", 0x100000002), zab(1501*ms, 1, 2, "NEWLEADER", 0x300000000), zab(1502*ms, 1, 2, "UPTODATE", 0),
			role(1600*ms, 1, history.Leader, 0x300000000), role(1600*ms, 2, history.Follower, 0x100000002), step(1900*ms, "audit"),
		},
		audit,
	} {
		events = append(events, part...)
	}
	run := &history.Run{Started: time.Date(2027, 1, 2, 13, 0, 0, 0, time.UTC), Build: "Debian 3.8.0-11" + extra, ServerVersion: "3.8.0", Backend: "local",
		Servers: 3, Scenario: "sample" + extra, About: "A made-up run." + extra, Seed: 7, Command: "zkcheck run --scenario sample" + extra}
	h, err := history.FromEvents(history.Header{Fresh: true, Run: run}, events)
	must(t, err)
	kept, lost := checker.NodeState{Exists: true, Value: second.Value, Version: 1}, checker.NodeState{Exists: true, Value: first.Value}
	names, broken := map[int]string{0: "A" + extra, 1: "B", 2: "the audit"}, &checker.Order{Before: 1, After: 3, Label: "should have seen R2" + extra}
	return sample{h, &checker.Result{
		Format: checker.ResultFormat, Version: checker.ResultVersion, Verdict: checker.Fail, Run: run, Warnings: []string{"the last line is torn" + extra},
		Guarantees: []checker.GuaranteeResult{
			{Name: checker.MonotonicReads, Promised: true, Status: checker.Held, Checked: 48211},
			{Name: checker.Durability, Promised: true, Status: checker.Violated, Checked: 2, Violations: 1},
			{Name: checker.FIFOOrder, Promised: true, Status: checker.Unknown, Reason: "out of time" + extra},
			{Name: checker.Watches, Promised: true, Status: checker.Untested},
			{Name: checker.Linearizability, Status: checker.Violated, Checked: 2, Violations: 1},
		},
		Findings: []checker.Finding{
			{Guarantee: checker.Durability, Kind: "lost-write", Title: "A write was lost" + extra, Story: "A wrote R2. The audit of server 2 found R1." + extra, Count: 1,
				Servers: []int{2}, Time: 2002 * ms, Witness: append(write[:2:2], audit...), Names: names, Broken: broken,
				Trees: []checker.NodeViews{{Path: "/r" + extra, Expected: &kept, Servers: map[int]checker.NodeState{2: lost, 3: kept}}}},
			{Guarantee: checker.Linearizability, Allowed: true, Kind: "stale-read", Title: "A read was stale", Story: "A wrote R2. B then read R1.", Count: 1,
				Servers: []int{1}, Time: 401 * ms, Witness: append(write[:2:2], stale...), Names: names, Broken: broken, Confirmed: true},
		},
		Stats: checker.Stats{Operations: 4, OK: 4, Sessions: 3, Faults: 1, ConfirmedFaults: 1, Duration: 2002 * ms},
	}, "2027-01-02T13:00:01.400Z INFO Accepted socket connection\n" +
		"2027-01-02T13:00:01.501Z WARN Truncating log to get in sync with the leader 0x100000002" + strings.ReplaceAll(extra, "\n", " ") + "\n" +
		"\tat org.apache.zookeeper.server.quorum.Learner\n" +
		"2027-01-02T13:00:09.000Z WARN long after the finding\n"}
}

// write returns the run folder.
func (s sample) write(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	must(t, os.MkdirAll(filepath.Join(dir, "servers/2"), 0o755))
	must(t, os.WriteFile(filepath.Join(dir, "servers/2/server.log"), []byte(s.log), 0o644))
	must(t, WriteRun(dir, s.history, s.result))
	return dir
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func readFile(tb testing.TB, path ...string) string {
	tb.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	must(tb, err)
	return string(data)
}

func golden(t *testing.T, name, got string) {
	t.Helper()
	if *updateGolden {
		must(t, os.WriteFile(filepath.Join("testdata", name), []byte(got), 0o644))
	}
	if diff := cmp.Diff(readFile(t, "testdata", name), got); diff != "" {
		t.Errorf("%s differs (-want +got); -update rewrites it:\n%s", name, diff)
	}
}

func wantText(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("missing %q in:\n%s", want, clip(text, 6000))
		}
	}
}
