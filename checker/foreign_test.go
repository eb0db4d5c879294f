package checker_test

import (
	"testing"

	"github.com/zkcheck/zkcheck/checker"
	"github.com/zkcheck/zkcheck/history"
)

const overlappingWrites = `
	A create /r R1 zxid=2
	A write /r R2 zxid=3 ...
	B write /r R3 zxid=4 ...`

// Other clients write the shortest header, so nothing here is known to have begun absent.
func TestOtherClientsHistories(t *testing.T) {
	for _, c := range []struct {
		name   string
		of     checker.Guarantee
		want   checker.Status
		script string
	}{
		{"a higher version is no excuse for a value that nobody wrote", checker.SequentialConsistency, checker.Violated, twoWrites + `
			B read /r junk zxid=4 version=2`},
		{"values come before the first recorded write", checker.SequentialConsistency, checker.Held, `
			A write /r R3 zxid=5 version=2
			B read /r R1 zxid=2 version=0
			B read /r R2 zxid=3 version=1`},
		{"two compare-and-sets from one value", checker.LinearizableWrites, checker.Violated, `
			A create /r R1 zxid=2
			A cas /r R2 from=R1 zxid=3
			B cas /r R3 from=R1 zxid=4`},
		{"a chain of compare-and-sets", checker.LinearizableWrites, checker.Held, `
			A create /r R1 zxid=2
			A cas /r R2 from=R1 zxid=3
			B cas /r R3 from=R2 zxid=4`},
		{"no data reads as empty data", checker.SequentialConsistency, checker.Held, `
			A create /r
			A read /r value=""
			A create /s value=""
			A read /s version=0`},
		{"a node began with null data", checker.SequentialConsistency, checker.Held, `
			B read /r zxid=2
			A write /r R2 zxid=3`},
		{"null data does not come back", checker.SequentialConsistency, checker.Violated, `
			A write /r R2 zxid=3
			A read /r zxid=3`},
		{"a read without a value finds no node before its create, and after its delete", checker.SequentialConsistency, checker.Held, `
			A read /r zxid=2
			A create /r R1 zxid=3
			A write /r R2 zxid=4
			A delete /s zxid=5
			A read /s zxid=5`},
		{"reads without zxids go against the zxids of the writes", checker.MonotonicReads, checker.Violated, overlappingWrites + `
			C read /r R3
			C read /r R2
			A done
			B done`},
		{"reads without zxids follow the zxids of the writes", checker.SequentialConsistency, checker.Held, overlappingWrites + `
			C read /r R2
			C read /r R3
			A done
			B done`},
		{"a read's zxid binds a later read that has none", checker.MonotonicReads, checker.Violated, `
			A create /r R1 zxid=2
			A write /r R2 zxid=3
			A create /s S1 zxid=4
			A create /t T1
			B read /u !no-node zxid=4
			B read /r R1`},
		{"a session falls from the start of an epoch, among replies without zxids", checker.SequentialConsistency, checker.Held, `
			A create /r R1 zxid=0x100000002
			B read /r R1 zxid=0x200000000
			B read /r R1 zxid=0x100000002
			B read /r R1`},
		{"an audit with zxids follows a multi, and a write without one", checker.Durability, checker.Unknown, `
			A create /r R1 zxid=2
			A write /r R2
			A multi zxid=4 | create /m M
			B write /r X expect=9 !bad-version audit=1 zxid=5
			B read /m M audit=1 zxid=5`},
		{"a write raises the version although its reply gives none", checker.LinearizableWrites, checker.Violated, `
			A create /r R1 zxid=2
			A write /r R2 zxid=3
			A write /r R3 expect=0 zxid=4`},
		{"an exists without a version shows an open write by its mzxid", checker.SequentialConsistency, checker.Held, `
			A create /r R1 zxid=2
			A write /r R2 ?
			B exists /r zxid=3 mzxid=3`},
		{"a pipelined read misses the write sent before it", checker.ReadYourWrites, checker.Violated, `
			A create /r R1 zxid=2
			A write /r R2 xid=1 zxid=3 ...
			A2 read /r R1 xid=2 zxid=2
			A done`},
		{"a pipelined read misses the write sent after it", checker.SequentialConsistency, checker.Held, `
			A create /r R1 zxid=2
			A write /r R2 xid=2 zxid=3 ...
			A2 read /r R1 xid=1 zxid=2
			A done`},
		{"half of an unanswered multi, without mzxids", checker.AtomicMulti, checker.Violated, pair + `
			A multi ? | write /x X2 | write /y Y2
			B read /x X2 zxid=3 version=1
			B read /y Y1 zxid=3 version=0`},
		{"all of an unanswered multi, without mzxids", checker.AtomicMulti, checker.Held, pair + `
			A multi ? | write /x X2 | write /y Y2
			B read /x X2 zxid=3 version=1
			B read /y Y2 zxid=3 version=1`},
		{"an audit without a barrier", checker.Durability, checker.Untested, `
			A create /r R1
			B read /r !no-node audit=1`},
		{"an audit behind a barrier", checker.Durability, checker.Held, `
			A create /r R1
			B write /r X expect=9 !bad-version audit=1
			B read /r R1 audit=1`},
		{"an audit of one server", checker.Convergence, checker.Untested, `
			A create /r R1
			B write /r X expect=9 !bad-version audit=1
			B read /r R1 audit=1`},
		{"an audit that tells no outcome", checker.Recovery, checker.Untested, twoWrites + `
			- audit begun audit=1`},
		{"an event comes while its watch is being set again, without zxids", checker.Watches, checker.Unknown, `
			A create /r R1
			B read /r R1 +watch
			B read /r R2 +watch ...
			A write /r R2
			B watch /r changed
			B done
			A write /r R3 zxid=4
			B watch /r changed`},
		{"a bare exists cannot show an open write", checker.MonotonicReads, checker.Held, `
			A create /r R1 zxid=2
			A write /r R2 ?
			B exists /r zxid=3
			B exists /r zxid=3
			C read /r R2 zxid=3`},
		{"an open write may have landed before a bare exists set its watch", checker.Watches, checker.Held, `
			A create /r R1 zxid=2
			A write /r R2 ?
			B exists /r +watch zxid=3
			B read /r R2 zxid=4`},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := checkEvents(t, history.Header{}, script(t, c.script))
			if row := rowOf(r, c.of); row.Status != c.want || (r.Verdict == checker.Fail) != (c.want == checker.Violated) {
				t.Errorf("verdict %s, %+v, findings %q", r.Verdict, row, stories(r))
			}
			if err := checkWitnesses(t, shape{}, nil, r); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestWatchEventFindsItsSessionByItsProcess(t *testing.T) {
	for _, inNotes := range []bool{true, false} {
		events := script(t, watchedPair+`
			A write /x X2 zxid=3
			B watch /x changed
			B read /x X2 zxid=3`)
		for i := range events {
			if (events[i].Type == history.WatchNote) != inNotes {
				events[i].Session = 0
			}
		}
		if r := checkEvents(t, history.Header{}, events); rowOf(r, checker.Watches).Status != checker.Held {
			t.Errorf("sessions named in notes=%t: %q", inNotes, stories(r))
		}
	}
}

func TestProcessGoesOnAfterACloseWithoutAZxid(t *testing.T) {
	events := script(t, `
		A create /e E +ephemeral zxid=2
		A close
		A read /e !no-node zxid=3`)
	for i := range events {
		events[i].Session = 0
	}
	if r := checkEvents(t, history.Header{}, events); r.Verdict != checker.Pass {
		t.Errorf("%s: %q", r.Verdict, stories(r))
	}
}

func TestWitnessHoldsTheWritesThatItReads(t *testing.T) {
	r := checkEvents(t, history.Header{}, script(t, twoWrites+`
		A write /r R3 zxid=4 version=2
		B read /r R3 zxid=4 version=2
		B read /r R1 zxid=2 version=0`))
	if alone := checkEvents(t, history.Header{}, r.Findings[0].Witness); len(alone.Findings) != 1 || alone.Findings[0].Kind != "session-went-back" {
		t.Errorf("alone, the witness shows %q", stories(alone))
	}
}

func TestConfirmationDoesNotRestOnLeavingOutAnUnansweredWrite(t *testing.T) {
	for open, want := range map[string]bool{"R1": false, "R3": true} {
		r := checkEvents(t, history.Header{}, script(t, `
			A create /r R1 zxid=2
			C write /r `+open+` ?
			A write /r R2 zxid=3
			B read /r R1 zxid=2`))
		if len(r.Findings) != 1 || r.Findings[0].Confirmed != want {
			t.Errorf("with an unanswered write of %s, want one finding with Confirmed=%t, got %+v", open, want, r.Findings)
		}
	}
}
