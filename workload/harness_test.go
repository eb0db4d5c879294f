package workload

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/zkcheck/zkcheck/checker"
	"github.com/zkcheck/zkcheck/ensemble"
	"github.com/zkcheck/zkcheck/ensemble/ensembletest"
	"github.com/zkcheck/zkcheck/ensemble/relay"
	"github.com/zkcheck/zkcheck/history"
)

// patience bounds what should happen at once, generously enough for a loaded machine.
const patience = 30 * time.Second

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// TestRealServers runs everything that needs ZooKeeper on one ensemble, in this order.
// ZKCHECK_TEST_RELEASE chooses another release.
func TestRealServers(t *testing.T) {
	e := ensembletest.Start(t, ensembletest.Options{
		Release:  os.Getenv("ZKCHECK_TEST_RELEASE"),
		Settings: map[string]string{"syncLimit": "150"}, // a cut-off follower serves on, however slow the test
	})
	for _, test := range []struct {
		name string
		run  func(*testing.T, *ensemble.Ensemble)
	}{
		{"AuditOfAnEmptyTree", testAuditOfAnEmptyTree},
		{"AuditCoversTheTree", testAuditCoversTheTree},
		{"PauseAndAbandonCauseNoTransaction", testPauseAndAbandonCauseNoTransaction},
		{"AuditOutlastsItsOwnStall", testAuditOutlastsItsOwnStall},
		{"CompletionsAreExact", testCompletionsAreExact},
		{"ExpiryEndsTheSession", testExpiryEndsTheSession},
		{"CallsWaitForRewatch", testCallsWaitForRewatch},
		{"PipelineKeepsOrder", testPipelineKeepsOrder},
		{"CutOffFollower", testCutOffFollower},
		{"DroppedZxidGuard", testDroppedZxidGuard},
		{"GuestRoot", testGuestRoot},
		{"ClientFaults", testClientFaults},
		{"Tampering", testTampering},
		{"Workloads", testWorkloads},
		{"StaleReadUnderPartition", testStaleReadUnderPartition},
		{"LostRoot", testLostRoot},
		{"AllServersKilled", testAllServersKilled},
	} {
		t.Run(test.name, func(t *testing.T) {
			awaitQuorum(t, e)
			test.run(t, e)
		})
	}
}

func awaitQuorum(t *testing.T, e *ensemble.Ensemble) {
	t.Helper()
	err := e.Await(within(t, patience), func(s ensemble.Statuses) bool {
		_, formed := e.Formed(s, e.Servers())
		return formed
	})
	if err != nil {
		t.Fatal(err)
	}
}

// roles returns the leader and one follower.
func roles(t *testing.T, e *ensemble.Ensemble) (leader, follower int) {
	t.Helper()
	leader, ok := e.Leader()
	if !ok {
		t.Fatal("no leader")
	}
	return leader, leader%len(e.Servers()) + 1
}

func isolate(t *testing.T, e *ensemble.Ensemble, server int, mode relay.Mode) (heal func()) {
	var others []int
	for _, id := range e.Servers() {
		if id != server {
			others = append(others, id)
		}
	}
	heal = e.Network().Apply(relay.Rule{Links: relay.Between(others, []int{server}), Mode: mode}).Lift
	t.Cleanup(heal)
	return heal
}

func within(t *testing.T, d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), d)
	t.Cleanup(cancel)
	return ctx
}

func eventually(t *testing.T, what string, reached func() bool) {
	t.Helper()
	for ctx := within(t, patience); !reached(); {
		if !sleep(ctx, 5*time.Millisecond) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

// trial is a pool that records into memory.
type trial struct {
	*Pool
	t    *testing.T
	file bytes.Buffer
}

var roots atomic.Int64

// newTrial gives the trial a root of its own, unless o names one.
func newTrial(t *testing.T, c Cluster, o Options, tests ...string) *trial {
	if o.Root == "" {
		o.Root = fmt.Sprintf("/trial%d", roots.Add(1))
	}
	r := &trial{t: t}
	r.Pool = NewPool(c, history.NewRecorder(&r.file, history.Header{Fresh: true, Tests: tests}), o)
	t.Cleanup(r.end)
	return r
}

func (r *trial) end() {
	r.Close()
	if err := r.recorder.Close(); err != nil {
		r.t.Error(err)
	}
}

func (r *trial) open(server int) *Session { return r.openWith(SessionOptions{Server: server}) }

func (r *trial) openWith(o SessionOptions) *Session {
	r.t.Helper()
	o.CallTimeout = patience
	s, err := r.Open(within(r.t, patience), o)
	if err != nil {
		r.t.Fatal(err)
	}
	return s
}

func (r *trial) start(name string, clients int) *Load {
	r.t.Helper()
	l, err := r.Start(r.t.Context(), name, clients)
	if err != nil {
		r.t.Fatal(err)
	}
	return l
}

// must performs an operation that has to succeed.
func (r *trial) must(s *Session, op history.Event) history.Event {
	r.t.Helper()
	done := s.Do(r.t.Context(), op)
	r.expect(done, history.OK, 0)
	return done
}

func (r *trial) expect(done history.Event, outcome history.Type, cause history.Error) {
	r.t.Helper()
	if done.Type != outcome || done.Error != cause {
		r.t.Fatalf("%s %s ended %s (%s), want %s (%s)", done.F, done.Path, done.Type, done.Error, outcome, cause)
	}
}

// work waits until that many more operations have completed.
func (r *trial) work(operations int64) {
	r.t.Helper()
	goal := r.recorder.Operations() + operations
	eventually(r.t, "the load to make progress", func() bool { return r.recorder.Operations() >= goal })
}

// history ends the trial and loads what it recorded.
func (r *trial) history() *history.History {
	r.t.Helper()
	r.end()
	h, err := history.Load(bytes.NewReader(r.file.Bytes()), history.LoadOptions{})
	if err != nil {
		r.t.Fatal(err)
	}
	return h
}

// check ends the trial and judges it. If the test fails, the history is kept for study.
func (r *trial) check() *checker.Result {
	r.t.Helper()
	result := checker.Check(r.t.Context(), r.history(), checker.Options{Timeout: patience / 3})
	r.t.Cleanup(func() {
		if !r.t.Failed() {
			return
		}
		for _, f := range result.Findings {
			r.t.Logf("%s (%s, %d): %s", f.Guarantee, f.Kind, f.Count, f.Story)
		}
		kept := filepath.Join(os.TempDir(), "zkcheck-"+strings.ReplaceAll(r.t.Name(), "/", "-")+".jsonl")
		r.t.Log("history:", kept, os.WriteFile(kept, r.file.Bytes(), 0o600))
	})
	return result
}

// mustPass audits every server, and expects a pass.
func (r *trial) mustPass() *checker.Result {
	r.t.Helper()
	r.Audit(r.t.Context(), r.cluster.Servers(), patience)
	result := r.check()
	if result.Verdict != checker.Pass {
		r.t.Errorf("verdict %s %v", result.Verdict, result.Reasons)
	}
	return result
}

func row(result *checker.Result, name checker.Guarantee) checker.GuaranteeResult {
	for _, g := range result.Guarantees {
		if g.Name == name {
			return g
		}
	}
	return checker.GuaranteeResult{}
}

// notes returns the notes of one kind and event.
func notes(h *history.History, kind history.Type, event string) []history.Note {
	var found []history.Note
	for _, n := range h.Notes {
		if n.Type == kind && n.Event.Event == event {
			found = append(found, n)
		}
	}
	return found
}
