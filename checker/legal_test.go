package checker_test

import (
	"testing"

	"github.com/zkcheck/zkcheck/checker"
	"github.com/zkcheck/zkcheck/history"
)

// Each of these is something that ZooKeeper does, and that a careless check would report.
var legalCases = []struct {
	name   string
	tests  checker.Guarantee
	script string
}{
	{"a new leader's zxid is no transaction", checker.MonotonicReads, `
		A create /r R1 zxid=0x100000005
		B@1 read /r R1 zxid=0x200000000
		B@2 read /r R1 zxid=0x100000005`},
	{"zxids have gaps, and epochs jump", checker.SequentialConsistency, `
		A create /r R1 zxid=0x100000005
		A write /r R2 zxid=0x700000009 version=1
		B read /r R1 zxid=0x300000000 version=0 mzxid=0x100000005`},
	{"no-node on a read may be stale", checker.SequentialConsistency, `
		A create /r R1 zxid=5
		B@2 read /r !no-node zxid=4`},
	{"refusals have their place in the order", checker.LinearizableWrites, `
		A create /r R1 zxid=2
		A create /r/c C zxid=3
		B create /r R2 !node-exists zxid=4
		B write /r R3 expect=7 !bad-version zxid=5
		B delete /r !not-empty zxid=6
		B write /gone G !no-node zxid=7
		B create /gone/c G2 !no-node zxid=8`},
	{"a refusal is a barrier", checker.BarrierReads, `
		A create /r R1 zxid=2
		B@2 write /r R2 expect=9 !bad-version zxid=3
		B read /r R1 zxid=3`},
	{"a lost write commits after a later one of its session", checker.FIFOOrder, `
		A create /r R1 zxid=0x100000002
		A write /r R2 ?
		A write /r R3 zxid=0x200000001 version=1
		A read /r R2 zxid=0x200000002 version=2 mzxid=0x200000002`},
	{"a lost write shows only in the version", checker.LinearizableWrites, `
		A create /r R1 zxid=2
		A write /r R2 ?
		B write /r R3 expect=0 !bad-version zxid=4
		B write /r R4 zxid=5 version=2`},
	{"a lost write never commits", checker.ReadYourWrites, `
		A create /r R1 zxid=2
		A write /r R2 ?
		A read /r R1 zxid=9 version=0`},
	{"guarantees hold per session, not per worker", checker.SequentialConsistency, `
		A create /r R1 zxid=2
		A write /r R2 zxid=3 version=1
		B@2 read /r R1 zxid=2`},
	{"versions restart when a node is created again", checker.MonotonicReads, `
		A create /r R1 zxid=2
		A write /r R2 zxid=3 version=1
		B read /r R2 zxid=3 version=1
		A delete /r ?
		A create /r R3 zxid=5
		B read /r R3 zxid=5 version=0`},
	{"values may repeat where mzxids tell them apart", checker.SequentialConsistency, `
		A create /r X zxid=2
		A write /r Y zxid=3 version=1
		A write /r X ?
		B read /r X zxid=2 version=0 mzxid=2
		B read /r X zxid=4 version=2 mzxid=4`},
	{"pipelined updates are answered in any order", checker.FIFOOrder, `
		A create /a 1 xid=1 zxid=2 ...
		A2 create /b 2 xid=2 zxid=3
		A done`},
	{"a failed multi has no zxid", checker.AtomicMulti, `
		A multi zxid=2 | create /x X1 | create /y Y1
		A multi !bad-version | write /x X2 | check /y expect=4 !bad-version
		A read /x X1 zxid=3`},
	{"two reads straddle a multi", checker.AtomicMulti, `
		A multi zxid=2 | create /x X1 | create /y Y1
		A multi zxid=3 | write /x X2 | write /y Y2
		B@2 read /x X1 zxid=2
		B read /y Y2 zxid=3`},
	{"watch events coalesce", checker.Watches, `
		A create /r R1 zxid=2
		B read /r R1 +watch zxid=2
		A write /r R2 zxid=3
		A write /r R3 zxid=4
		B watch /r changed
		B read /r R3 zxid=4`},
	{"a node comes and goes during a disconnect", checker.Watches, `
		B exists /r !no-node +watch zxid=1
		B session disconnected
		A create /r R1 zxid=2
		A delete /r zxid=3
		B@2 session connected
		B session rewatched
		B exists /r !no-node zxid=3`},
	{"catch-up events come in any order", checker.Watches, `
		A multi zxid=2 | create /x X1 | create /y Y1
		B read /x X1 +watch zxid=2
		B read /y Y1 +watch zxid=2
		A write /x X2 zxid=3
		A write /y Y2 zxid=4
		B@2 session connected
		B watch /y changed
		B watch /x changed
		B session rewatched`},
	{"the client reads before it sets its watches again", checker.Watches, `
		A create /r R1 zxid=2
		B read /r R1 +watch zxid=2
		A write /r R2 zxid=3
		B@2 session connected
		B read /r R2 zxid=3
		B session rewatched
		B read /r R2 zxid=3`},
	{"the client asks again for an event that it dropped", checker.Watches, `
		A create /r R1 zxid=2
		B read /r R1 +watch zxid=2
		A write /r R2 zxid=3
		B watch /r changed
		B@2 session connected
		B watch /r changed
		B session rewatched`},
	{"ephemerals outlive the expiry notice", checker.EphemeralNodes, `
		A session connected timeout=2000000000
		A create /e E +ephemeral zxid=2
		A session expired
		B write /e X expect=9 !bad-version zxid=3 audit=1
		B read /e E zxid=3 audit=1
		B read /e !no-node zxid=4 audit=1`},
	{"elections extend sessions", checker.EphemeralNodes, `
		A session connected timeout=2000000000
		A create /e E +ephemeral zxid=2
		A session disconnected
		- wait 1m
		-@2 role leader
		B write /e X expect=9 !bad-version zxid=3 audit=1
		B read /e E zxid=3 audit=1`},
	{"sequence numbers have gaps, and restart with their parent", checker.SequentialNodes, `
		A create /q Q zxid=2
		A create /q/n 1 +sequential created=/q/n0000000003 zxid=3
		A create /q/n 2 +sequential created=/q/n0000000007 zxid=4
		A multi zxid=5 | delete /q/n0000000003 | delete /q/n0000000007 | delete /q | create /q Q2
		A create /q/n 3 +sequential created=/q/n0000000000 zxid=6`},
	{"a sequential node appears whose create was never answered", checker.SequentialConsistency, `
		A create /q Q zxid=2
		A create /q/n 1 +sequential ?
		B children /q children=n0000000000 zxid=3`},
	{"a holder learns of its grant after its successor", checker.LockFencing, `
		B lock /l/n0000000002 acquired token=2 zxid=9
		A lock /l/n0000000001 acquired token=1 zxid=5`},
	{"/zookeeper differs between servers", checker.Convergence, `
		A@1 write /r X !no-node zxid=2 audit=1
		A children / children=zookeeper zxid=2 audit=1
		A read /zookeeper/config one zxid=2 audit=1
		B@2 write /r Y !no-node zxid=3 audit=1
		B read /zookeeper/config two zxid=3 audit=1`},
	{"a session expires and a lost write lands during an audit", checker.Convergence, `
		A create /e E +ephemeral zxid=2
		C create /late L ?
		D@1 write /r X !no-node zxid=3 audit=1
		D children / children=e zxid=3 audit=1
		E@2 write /r Y !no-node zxid=6 audit=1
		E children / children=late zxid=6 audit=1
		E read /late L zxid=6 mzxid=5 version=0 audit=1`},
	{"an audit finds what was acknowledged", checker.Durability, `
		A create /n N zxid=0x100000002
		D@1 write /r X !no-node zxid=0x300000002 audit=1
		D children / children=n zxid=0x300000002 audit=1`},
	{"every server serves again", checker.Recovery, `
		A create /n N zxid=2
		-@1 audit served audit=1`},
	{"a read overlaps the write that it misses", checker.Linearizability, `
		A create /r R1 zxid=2
		B@2 read /r R1 zxid=2 ...
		A write /r R2 zxid=3
		B done`},
	{"a write ends after the sync began", checker.SyncReads, `
		A create /r R1 zxid=2
		B@2 sync /r zxid=2
		A write /r R2 zxid=3
		B read /r R1 zxid=2`},
	{"some replies lack a zxid", checker.MonotonicReads, `
		A create /r R1 zxid=2
		A write /r R2
		B read /r R2 zxid=3
		A write /r R3 zxid=4
		B read /r R3`},
}

func TestLegalBehaviourRaisesNoAlarm(t *testing.T) {
	for _, c := range legalCases {
		t.Run(c.name, func(t *testing.T) {
			r := checkEvents(t, history.Header{Fresh: true}, script(t, c.script))
			if row := rowOf(r, c.tests); row.Status != checker.Held || row.Checked == 0 || r.Verdict == checker.Fail {
				t.Errorf("verdict %s, %+v, findings %q", r.Verdict, row, stories(r))
			}
		})
	}
}
