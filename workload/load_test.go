package workload

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/zkcheck/zkcheck/checker"
	"github.com/zkcheck/zkcheck/ensemble"
	"github.com/zkcheck/zkcheck/ensemble/relay"
	"github.com/zkcheck/zkcheck/history"
)

func TestDefinitions(t *testing.T) {
	mixed, err := Lookup("Mixed")
	if err != nil {
		t.Fatal(err)
	}
	for _, d := range checker.Definitions() {
		if slices.Contains(mixed.Tests, string(d.Name)) != d.Promised {
			t.Errorf("mixed must test %s if and only if it is promised", d.Name)
		}
	}
	if _, err := Lookup("registers"); err == nil || !strings.Contains(err.Error(), "register, set") {
		t.Errorf("an unknown workload gave %v", err)
	}
}

func testWorkloads(t *testing.T, e *ensemble.Ensemble) {
	for _, d := range Definitions() {
		t.Run(d.Name, func(t *testing.T) {
			r := newTrial(t, e, Options{Seed: 1}, d.Tests...)
			l := r.start(d.Name, 6)
			time.Sleep(1500 * time.Millisecond)
			r.work(100)
			l.Stop(t.Context())
			result := r.mustPass()
			for _, name := range d.Tests {
				if got := row(result, checker.Guarantee(name)); got.Status != checker.Held || got.Checked == 0 {
					t.Errorf("%+v", got)
				}
			}
			t.Logf("%+v", result.Stats)
		})
	}
}

func testStaleReadUnderPartition(t *testing.T, e *ensemble.Ensemble) {
	_, follower := roles(t, e)
	r := newTrial(t, e, Options{Seed: 2})
	l := r.start("register", 10)
	r.work(200)
	heal := isolate(t, e, follower, relay.Silence)
	time.Sleep(time.Second)
	r.work(2000)
	heal()
	r.work(200)
	l.Stop(t.Context())
	if got := row(r.mustPass(), checker.Linearizability); got.Status != checker.Violated {
		t.Errorf("%+v", got)
	}
}

// This runs before any test that leaves sessions to expire.
func testPauseAndAbandonCauseNoTransaction(t *testing.T, e *ensemble.Ensemble) {
	r := newTrial(t, e, Options{Seed: 3})
	l := r.start("register", 5)
	s, abandoned := r.open(1), r.open(2)
	r.work(200)
	l.Pause(t.Context())
	r.must(s, syncTo(r.root))
	before := s.Do(t.Context(), r.barrier(r.root)).Zxid
	operations := r.recorder.Operations()
	abandoned.Abandon()
	time.Sleep(300 * time.Millisecond)
	if got := r.recorder.Operations(); got != operations {
		t.Errorf("%d operations during the pause", got-operations)
	}
	if after := s.Do(t.Context(), r.barrier(r.root)).Zxid; after != before+1 {
		t.Errorf("the zxid went from %s to %s", before, after)
	}
	l.Resume()
	r.work(200)
	l.Stop(t.Context())
	r.mustPass()
}

func testClientFaults(t *testing.T, e *ensemble.Ensemble) {
	r := newTrial(t, e, Options{Seed: 4})
	if _, err := r.MoveSession(t.Context(), 1); err == nil || r.CutOff(1)() != "" {
		t.Error("a fault took effect with no client at work")
	}
	l := r.start("mixed", 1)
	for _, fault := range []func(context.Context, int) (string, error){r.DropReply, r.MoveSession, r.ExpireSession} {
		eventually(t, "a fault to take effect", func() bool {
			evidence, err := fault(t.Context(), 2)
			t.Log(evidence, err)
			return err == nil
		})
	}

	reader, writer := r.open(2), r.open(2)
	heal := r.CutOff(2)
	held := make(chan history.Event)
	go func() { held <- writer.Do(t.Context(), r.write(r.root)) }()
	if done := reader.Do(within(t, 200*time.Millisecond), read(r.root)); done.Type != history.Fail {
		t.Errorf("a read got through: %+v", done)
	}
	if _, err := r.Open(within(t, 100*time.Millisecond), SessionOptions{Server: 2}); err == nil {
		t.Error("a new session got through")
	}
	if heal() == "" {
		t.Error("the cut left no evidence")
	}
	r.expect(<-held, history.OK, 0)
	r.must(reader, read(r.root))
	l.Stop(t.Context())
	r.mustPass()
	if len(notes(r.history(), history.SessionNote, history.Expired)) == 0 {
		t.Error("no expiry was recorded")
	}
}

func testLostRoot(t *testing.T, e *ensemble.Ensemble) {
	r := newTrial(t, e, Options{Seed: 5})
	l := r.start("mixed", 1)
	r.work(200)
	l.Pause(t.Context())
	if err := r.RemoveRoot(t.Context()); err != nil {
		t.Fatal(err)
	}
	l.Resume()
	s := r.open(1)
	for _, node := range l.nodes {
		eventually(t, node+" to be back", func() bool { return succeeded(s.Do(t.Context(), exists(node))) })
	}
	r.work(500)
	l.Stop(t.Context())
	for _, f := range r.check().Findings {
		// A lock's tokens start again with its directory.
		if !f.Allowed && f.Guarantee != checker.LockFencing {
			t.Errorf("%s was violated", f.Guarantee)
		}
	}
}

func testAllServersKilled(t *testing.T, e *ensemble.Ensemble) {
	r := newTrial(t, e, Options{Seed: 6})
	l := r.start("mixed", 21)
	r.work(1000)
	if err := e.Kill(t.Context(), e.Servers()...); err != nil {
		t.Fatal(err)
	}
	l.Pause(t.Context()) // must return with no server there
	l.Resume()
	if err := e.Restart(t.Context(), e.Servers()...); err != nil {
		t.Fatal(err)
	}
	awaitQuorum(t, e)
	r.work(3000)
	l.Stop(t.Context())
	r.mustPass()
}
