package checker_test

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/zkcheck/zkcheck/checker"
	"github.com/zkcheck/zkcheck/history"
)

const (
	twoWrites = `
		A create /r R1 zxid=2
		A write /r R2 zxid=3 version=1`
	pair = `
		A multi zxid=2 | create /x X1 | create /y Y1`
	watchedPair = pair + `
		B read /x X1 +watch zxid=2
		B read /y Y1 +watch zxid=2`
	twoHolders = `
		C multi zxid=2 | create /l L | create /r R1
		A create /l/n 1 +sequential +ephemeral created=/l/n0000000000 zxid=3
		A lock /l/n0000000000 acquired token=0 zxid=3
		B create /l/n 2 +sequential +ephemeral created=/l/n0000000001 zxid=4
		B children /l children=n0000000001 zxid=5
		B lock /l/n0000000001 acquired token=1 zxid=5`
)

// Each history has one cause, and must give one finding.
var violationCases = []struct {
	guarantee checker.Guarantee
	kind      string
	script    string
}{
	{checker.MonotonicReads, "session-went-back", twoWrites + `
		B@1 read /r R2 zxid=3
		B@2 read /r R1 zxid=2`},
	{checker.MonotonicReads, "session-went-back", twoWrites + `
		A create /s S zxid=4
		B@1 read /s S zxid=4
		B@2 read /r R2 zxid=3`},
	{checker.ReadYourWrites, "own-write-missed", twoWrites + `
		A@2 read /r R1 zxid=2`},
	{checker.FIFOOrder, "session-updates-reordered", `
		A create /a 1 xid=1 zxid=3 ...
		A2 create /b 2 xid=2 zxid=2
		A done`},
	{checker.LinearizableWrites, "updates-out-of-order", `
		A create /a 1 zxid=3
		B create /b 2 zxid=2`},
	{checker.LinearizableWrites, "zxid-reused", `
		A create /a 1 zxid=3 ...
		B create /b 2 zxid=3
		A done`},
	{checker.LinearizableWrites, "impossible-update", twoWrites + `
		B write /r R3 expect=0 zxid=4 version=1`},
	{checker.LinearizableWrites, "impossible-update", twoWrites + `
		B write /r R3 expect=1 !bad-version zxid=4`},
	{checker.LinearizableWrites, "impossible-update", twoWrites + `
		B write /r R3 zxid=4 version=3
		C write /r R4 ?`},
	{checker.SequentialConsistency, "zxid-contradicted", twoWrites + `
		B read /r R1 zxid=3`},
	{checker.SequentialConsistency, "zxid-contradicted", twoWrites + `
		B read /r R2 zxid=3 version=1 mzxid=2`},
	{checker.LinearizableWrites, "impossible-update", `
		A create /e E +ephemeral zxid=2
		B create /e/child C zxid=3`},
	{checker.SequentialConsistency, "unwritten-value", twoWrites + `
		B read /r R9 zxid=3`},
	{checker.SequentialConsistency, "failed-write-seen", twoWrites + `
		A write /r R3 !not-sent
		B read /r R3 zxid=4`},
	{checker.SequentialConsistency, "future-read", twoWrites + `
		B read /r R3 zxid=3
		A write /r R3 zxid=4`},
	{checker.SequentialConsistency, "update-before-read", `
		B exists /r !no-node zxid=5
		A create /s S zxid=4`},
	{checker.SequentialConsistency, "read-before-own-update", `
		A create /r R1 zxid=2
		B create /s S zxid=3
		B@2 read /r R1 zxid=2`},
	{checker.BarrierReads, "stale-barrier-read", twoWrites + `
		B write /r R3 expect=9 !bad-version zxid=4
		B read /r R1 zxid=2`},
	{checker.Durability, "lost-write", `
		A create /r R1 ?
		B read /r R1 zxid=0x100000002 mzxid=0x100000002 version=0
		C write /s X !no-node zxid=0x200000002 audit=1
		C read /r !no-node zxid=0x200000002 audit=1`},
	{checker.Convergence, "missing-write", twoWrites + `
		B@1 write /s X !no-node zxid=4 audit=1
		B read /r R2 zxid=4 audit=1
		C@2 write /s Y !no-node zxid=5 audit=1
		C read /r R1 zxid=5 audit=1`},
	{checker.AtomicMulti, "partial-multi", pair + `
		A multi zxid=3 | write /x X2 | write /y Y2
		B read /x X2 zxid=3
		B read /y Y1 zxid=3`},
	{checker.AtomicMulti, "partial-multi", pair + `
		B children / children=x zxid=2`},
	{checker.AtomicMulti, "partial-multi", `
		A multi ? | create /x X1 | create /y Y1
		B children / children=x zxid=2`},
	{checker.AtomicMulti, "aborted-multi-seen", pair + `
		A multi !bad-version | write /x X2 | check /y expect=4 !bad-version
		B read /x X2 zxid=3`},
	{checker.SequentialNodes, "sequence-not-rising", `
		A create /n 1 +sequential created=/n0000000004 zxid=2
		B create /n 2 +sequential created=/n0000000003 zxid=3`},
	{checker.SequentialNodes, "sequence-misnamed", `
		A create /n 1 +sequential created=/n4 zxid=2`},
	{checker.EphemeralNodes, "ephemeral-vanished", `
		A create /e E +ephemeral zxid=2
		B exists /e !no-node zxid=3
		A create /alive 1 zxid=4`},
	{checker.EphemeralNodes, "ephemeral-outlived", `
		A create /e E +ephemeral zxid=2
		A close zxid=3
		B read /e E zxid=4`},
	{checker.EphemeralNodes, "ephemeral-outlived", `
		A create /e E +ephemeral zxid=2
		A create /f F +ephemeral zxid=3
		B children / children=f zxid=4`},
	{checker.EphemeralNodes, "ephemeral-orphaned", `
		A create /e E +ephemeral ?
		A close zxid=3
		B read /e E zxid=4 mzxid=4 version=0`},
	{checker.EphemeralNodes, "ephemeral-misowned", `
		A create /e E +ephemeral zxid=2
		B read /e E zxid=2 owner=7`},
	{checker.EphemeralNodes, "ephemeral-never-expired", `
		A session connected timeout=2000000000
		A create /e E +ephemeral zxid=2
		A session disconnected
		- wait 1m
		B write /s X !no-node zxid=3 audit=1
		B read /e E zxid=3 audit=1`},
	{checker.Watches, "watch-event-lost", watchedPair + `
		A write /x X2 zxid=3
		B read /y Y1 zxid=3`},
	{checker.Watches, "watch-event-lost", watchedPair + `
		A write /x X2 zxid=3
		B@2 session connected
		B session rewatched
		B read /x X2 zxid=3`},
	{checker.Watches, "watch-event-lost", pair + `
		B children / children=x,y +watch zxid=2
		B delete /x zxid=3`},
	{checker.Watches, "watch-event-late", watchedPair + `
		A write /x X2 zxid=3
		B read /x X2 zxid=3
		B watch /x changed`},
	{checker.Watches, "watch-event-unrequested", watchedPair + `
		A write /x X2 zxid=3
		B watch /x changed
		B watch /x changed`},
	{checker.Watches, "watch-event-uncaused", watchedPair + `
		B watch /x changed
		A write /x X2 zxid=3`},
	{checker.Watches, "watch-event-mistyped", watchedPair + `
		A write /x X2 zxid=3
		B watch /x deleted`},
	{checker.Watches, "watch-events-reordered", watchedPair + `
		A write /x X2 zxid=3
		A write /y Y2 zxid=4
		B watch /y changed
		B watch /x changed`},
	{checker.LockFencing, "token-not-rising", `
		A lock /l/n0000000002 acquired token=2 zxid=5
		A lock /l/n0000000002 released
		B lock /l/n0000000001 acquired token=1 zxid=9`},
	{checker.Recovery, "no-recovery", twoWrites + `
		-@2 audit unserved audit=1 waited=30000000000`},
	{checker.Linearizability, "stale-read", twoWrites + `
		B@2 read /r R1 zxid=2`},
	{checker.Linearizability, "stale-read", `
		A create /r R1 zxid=2
		A write /r R2 ?
		B read /r R2 zxid=3 mzxid=3 version=1
		C@2 read /r R1 zxid=2 mzxid=2 version=0`},
	{checker.Linearizability, "stale-read", twoWrites + `
		B@2 children / zxid=1`},
	{checker.Linearizability, "stale-read", pair + `
		A multi zxid=3 | write /x X2 version=1 | write /y Y2 version=1
		B@2 read /y Y1 zxid=2 version=0`},
	{checker.Linearizability, "stale-read", `
		A create /n 1 +sequential created=/n0000000000 zxid=2
		B@2 children / zxid=1`},
	{checker.Linearizability, "stale-read", `
		A create /e E +ephemeral zxid=2
		A close zxid=3
		B@2 read /e E zxid=2`},
	{checker.SyncReads, "stale-sync-read", twoWrites + `
		B@2 sync /r zxid=2
		B read /r R1 zxid=2`},
}

func TestEachViolationIsOneFindingThatStandsAlone(t *testing.T) {
	fired := map[checker.Guarantee]bool{}
	for _, c := range violationCases {
		fired[c.guarantee] = true
		t.Run(c.kind, func(t *testing.T) {
			r := checkEvents(t, history.Header{Fresh: true}, script(t, c.script))
			if len(r.Findings) != 1 || r.Findings[0].Kind != c.kind || r.Findings[0].Guarantee != c.guarantee {
				t.Fatalf("findings: %q", stories(r))
			}
			f, row := r.Findings[0], rowOf(r, c.guarantee)
			if row.Status != checker.Violated || row.Promised != (r.Verdict == checker.Fail) || row.Promised == f.Allowed {
				t.Errorf("verdict %s, allowed %t, %+v", r.Verdict, f.Allowed, row)
			}
			if !standsAlone(t, f) || c.guarantee == checker.Linearizability && !f.Confirmed {
				t.Errorf("the witness is legal or unconfirmed:\n%s", asFile(history.Header{Fresh: f.Fresh}, f.Witness))
			}
			t.Log(f.Title + ": " + f.Story)
		})
	}
	for _, d := range checker.Definitions() {
		if !fired[d.Name] {
			t.Errorf("no case violates %s", d.Name)
		}
	}
}

func TestOverlappingLockHolders(t *testing.T) {
	for _, c := range []struct {
		write  string
		status checker.Status
		title  string
	}{
		{"!no-node zxid=6 | check /l/n0000000000 !no-node", checker.Held, "Two clients believed that they held one lock; fencing kept the data safe"},
		{"zxid=6 | check /l/n0000000000", checker.Violated, "Two clients believed that they held one lock, and fencing did not save them"},
	} {
		r := checkEvents(t, history.Header{Fresh: true}, script(t, twoHolders+"\nC multi token=0 "+c.write+" | write /r R2"))
		overlap := r.Findings[len(r.Findings)-1]
		if rowOf(r, checker.LockFencing).Status != c.status || !overlap.Allowed || overlap.Title != c.title || !standsAlone(t, r.Findings[0]) {
			t.Errorf("%s: %q", c.write, stories(r))
		}
	}
}

func TestStaleReadStory(t *testing.T) {
	r := checkEvents(t, history.Header{Fresh: true}, script(t, `
		-@2 role follower
		B@2 session connected name=Reader`+twoWrites+`
		A write /r R3 zxid=4 version=2
		B read /r R1 zxid=2 version=0`))
	f := r.Findings[0]
	const want = "A's write of R3 to /r was acknowledged at 0.080 s. " +
		"Reader began a read of /r on follower 2 at 0.090 s and got R1. ZooKeeper allows this."
	if f.Story != want || len(f.Witness) != 4 || *f.Broken != (checker.Order{Before: 1, After: 3, Label: "ended before the read began"}) {
		t.Errorf("%+v", f)
	}
}

func TestAuditsTellDataLossApart(t *testing.T) {
	const tree = `
		A create /d D zxid=0x100000002
		A create /d/a 1 zxid=0x100000003
		A create /d/b 2 zxid=0x100000004`
	present, absent := checker.NodeState{Exists: true}, checker.NodeState{}
	for _, c := range []struct {
		name, kind, script string
		count              int
		servers            []int
		first              checker.NodeViews
	}{
		{"a branch is gone from a quorum", "lost-write", tree + `
			B@1 write /d X !no-node zxid=0x300000002 audit=1
			B children / zxid=0x300000002 audit=1
			C@2 write /d Y !no-node zxid=0x300000003 audit=1
			C children / zxid=0x300000003 audit=1
			D@3 write /d Z expect=9 !bad-version zxid=0x300000004 audit=1
			D children / children=d zxid=0x300000004 audit=1`,
			3, []int{1, 2}, checker.NodeViews{
				Path: "/d", Expected: &checker.NodeState{Exists: true, Value: "D"},
				Servers: map[int]checker.NodeState{1: absent, 2: absent, 3: present},
			}},
		{"what follows from a loss is part of it", "lost-write", tree + `
			A children / zxid=0x200000001
			A create /d D2 zxid=0x200000002
			B@1 write /s X !no-node zxid=0x300000002 audit=1
			B children /d zxid=0x300000002 audit=1`,
			2, []int{1}, checker.NodeViews{
				Path: "/d/a", Expected: &checker.NodeState{Exists: true, Value: "1"},
				Servers: map[int]checker.NodeState{1: absent},
			}},
		{"zxids start afresh", "lost-write", tree + `
			B@1 write /d X !no-node zxid=0x100000001 audit=1
			B children / zxid=0x100000001 audit=1
			C@2 write /d Y !no-node zxid=0x100000002 audit=1
			C children / zxid=0x100000002 audit=1`,
			3, []int{1, 2}, checker.NodeViews{
				Path: "/d", Expected: &checker.NodeState{Exists: true, Value: "D"},
				Servers: map[int]checker.NodeState{1: absent, 2: absent},
			}},
		{"one server lacks a node, round after round", "missing-write", tree + `
			B@1 write /s X !no-node zxid=0x200000002 audit=1
			B children /d children=a zxid=0x200000002 audit=1
			C@2 write /s Y !no-node zxid=0x200000003 audit=1
			C children /d children=a,b zxid=0x200000003 audit=1
			D@1 write /s Z !no-node zxid=0x200000004 audit=2
			D children /d children=a zxid=0x200000004 audit=2`,
			1, []int{1}, checker.NodeViews{
				Path: "/d/b", Expected: &checker.NodeState{Exists: true, Value: "2"},
				Servers: map[int]checker.NodeState{1: absent, 2: present},
			}},
		{"the last server audited keeps an uncommitted node", "phantom-write", `
			A@3 create /ghost G ?
			B@1 write /s X !no-node zxid=0x300000002 audit=1
			B children / zxid=0x300000002 audit=1
			C@2 write /s Y !no-node zxid=0x300000003 audit=1
			C children / zxid=0x300000003 audit=1
			D@3 write /s Z !no-node zxid=0x300000005 audit=1
			D children / children=ghost zxid=0x300000005 audit=1
			D read /ghost G zxid=0x300000005 mzxid=0x100000002 version=0 audit=1`,
			1, []int{3}, checker.NodeViews{
				Path: "/ghost", Servers: map[int]checker.NodeState{1: absent, 2: absent, 3: {Exists: true, Value: "G"}},
			}},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := checkEvents(t, history.Header{Fresh: true}, script(t, c.script))
			if len(r.Findings) != 1 {
				t.Fatalf("findings: %q", stories(r))
			}
			f := r.Findings[0]
			if f.Kind != c.kind || f.Count != c.count || !slices.Equal(f.Servers, c.servers) || !standsAlone(t, f) {
				t.Errorf("%s, %d times on %v: %s\n%s", f.Kind, f.Count, f.Servers, f.Story, asFile(history.Header{}, f.Witness))
			}
			if diff := cmp.Diff(c.first, f.Trees[0]); diff != "" {
				t.Error(diff)
			}
		})
	}
}
