package workload

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/zkcheck/zkcheck/ensemble"
	"github.com/zkcheck/zkcheck/history"
)

func testAuditOfAnEmptyTree(t *testing.T, e *ensemble.Ensemble) {
	r := newTrial(t, e, Options{Root: DefaultRoot}, "recovery")
	r.mustPass()
	if got := len(notes(r.history(), history.AuditNote, history.Served)); got != len(e.Servers()) {
		t.Errorf("%d servers served", got)
	}
}

func testAuditCoversTheTree(t *testing.T, e *ensemble.Ensemble) {
	r := newTrial(t, e, Options{Root: DefaultRoot})
	s := r.open(1)
	want := []string{"/outside", "/outside/a", "/outside/a/b", DefaultRoot}
	for _, node := range want {
		r.must(s, r.create(node))
	}
	r.mustPass()

	// Another pool knows nothing of these nodes, and must find them all the same.
	r = newTrial(t, e, Options{Root: DefaultRoot})
	r.Audit(t.Context(), []int{2}, patience)
	h := r.history()
	var got []string
	for _, op := range h.Ops {
		if op.F == history.Read && op.Audit == 1 && op.Server == 2 {
			got = append(got, h.Paths.String(op.Path))
		}
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("the audit read %q, want %q", got, want)
	}
}

// stalling is a Cluster whose first answer takes as long as a stopped process would.
type stalling struct {
	Cluster
	stall func()
}

func (s stalling) ClientAddr(id int) string {
	s.stall()
	return s.Cluster.ClientAddr(id)
}

func testAuditOutlastsItsOwnStall(t *testing.T, e *ensemble.Ensemble) {
	const bound = 2 * time.Second
	r := newTrial(t, stalling{e, sync.OnceFunc(func() { time.Sleep(bound) })}, Options{})
	r.Audit(t.Context(), []int{1}, bound)
	if got := r.history().Notes; len(notes(r.history(), history.AuditNote, history.Served)) != 1 {
		t.Errorf("notes %+v", got)
	}
}

func TestAuditOfADeadServer(t *testing.T) {
	r := newTrial(t, addresses{1: ""}, Options{})
	r.Audit(within(t, 20*time.Millisecond), []int{1}, patience) // cancelled, which proves nothing
	r.Audit(context.Background(), []int{1}, 100*time.Millisecond)
	got := r.history().Notes
	if len(got) != 1 || got[0].Event.Event != history.Unserved || got[0].Audit != 2 || got[0].Waited < 100*time.Millisecond {
		t.Errorf("notes %+v", got)
	}
}

func testGuestRoot(t *testing.T, e *ensemble.Ensemble) {
	const rate = 300
	r := newTrial(t, e, Options{Rate: rate})
	began := time.Now()
	l := r.start("mixed", 1)
	setUp := r.recorder.Operations()
	r.work(rate)
	l.Stop(t.Context())
	// Closing a session is not limited, and there are at most two to a client.
	done, allowed := r.recorder.Operations()-setUp, rate*time.Since(began).Seconds()*1.1+float64(2*l.Clients())
	if float64(done) > allowed {
		t.Errorf("%d operations, where the rate allows %.0f", done, allowed)
	}

	intruder := newTrial(t, e, Options{Root: r.root})
	if _, err := intruder.Start(t.Context(), "register", 1); err == nil || !strings.Contains(err.Error(), "exists already") {
		t.Errorf("starting in a root that exists: %v", err)
	}
	if err := intruder.RemoveRoot(t.Context()); err != nil {
		t.Error(err)
	}
	s := intruder.open(1)
	intruder.must(s, read(r.root))

	r.Audit(t.Context(), e.Servers(), patience)
	if err := r.RemoveRoot(t.Context()); err != nil {
		t.Error(err)
	}
	intruder.expect(s.Do(t.Context(), r.write(r.root)), history.Fail, history.NoNode)
	h := r.history()
	for _, op := range h.Ops {
		if node := h.Paths.String(op.Path); node != "" && !strings.HasPrefix(node+"/", r.root+"/") {
			t.Fatalf("%s of %s, outside the root", op.F, node)
		}
	}
}
