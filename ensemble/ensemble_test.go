package ensemble_test

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/zkcheck/zkcheck/ensemble"
	"github.com/zkcheck/zkcheck/ensemble/ensembletest"
	"github.com/zkcheck/zkcheck/ensemble/local"
	"github.com/zkcheck/zkcheck/ensemble/relay"
	"github.com/zkcheck/zkcheck/ensemble/release"
	"github.com/zkcheck/zkcheck/history"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func awaitFormed(t *testing.T, e *ensemble.Ensemble, members ...int) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	must(t, e.Await(ctx, func(s ensemble.Statuses) bool { _, formed := e.Formed(s, members); return formed }))
}

// votesHeard counts the election messages from some servers that another has logged.
func votesHeard(t *testing.T, e *ensemble.Ensemble, by int, from string) int {
	t.Helper()
	log, err := os.ReadFile(e.LogPath(by))
	must(t, err)
	return len(regexp.MustCompile(`Notification:.*n\.sid:[`+from+`]`).FindAll(log, -1))
}

// The servers' own logs are the proof. Server 1 is restarted first because a server with a
// higher id answers its greeting by dialling back, which is the way around the relays.
func TestIsolatedServerExchangesNothingWithItsPeers(t *testing.T) {
	e := ensembletest.Start(t, ensembletest.Options{})
	must(t, e.Kill(t.Context(), 1))
	must(t, e.Restart(t.Context(), 1))
	awaitFormed(t, e, 1, 2, 3)
	exchanged := func() int { return votesHeard(t, e, 1, "23") + votesHeard(t, e, 2, "1") + votesHeard(t, e, 3, "1") }
	reelect := func() {
		e.Network().Apply(relay.Rule{Links: relay.OneWay(e.Servers(), e.Servers()), Channel: relay.Quorum, Mode: relay.Reset}).Lift()
		awaitFormed(t, e, 2, 3)
	}

	isolation := e.Network().Apply(relay.Rule{Links: relay.Between([]int{1}, []int{2, 3})})
	reelect() // also lets the servers log what they had received before
	before := exchanged()
	reelect()
	if after := exchanged(); after != before {
		t.Errorf("%d votes crossed the partition", after-before)
	}
	if status := e.Statuses(t.Context())[1]; status.Role != history.Looking {
		t.Errorf("the isolated server is %s", status.Role)
	}

	isolation.Lift()
	awaitFormed(t, e, 1, 2, 3)
	if exchanged() == before {
		t.Error("no votes are logged after healing either, so their absence proves nothing")
	}
}

func TestFiveServersAndAnObserver(t *testing.T) {
	e := ensembletest.Start(t, ensembletest.Options{Servers: 5, Observers: 1})
	s := e.Statuses(t.Context())
	got := fmt.Sprint(len(s.WithRole(history.Leader)), len(s.WithRole(history.Follower)), s.WithRole(history.Observer))
	if got != "1 4 [6]" || !strings.HasPrefix(e.Version(), "3.") {
		t.Errorf("leaders, followers and observers: %s; version %q", got, e.Version())
	}
}

func TestServerThatCannotStartIsExplained(t *testing.T) {
	ensembletest.Need(t, "local", ensembletest.Release)
	spec, err := release.Parse(ensembletest.Release)
	must(t, err)
	backend, err := local.New(nil)
	must(t, err)
	_, err = ensemble.Start(t.Context(), backend, ensemble.Config{
		Release: spec, Servers: 3, Settings: map[string]string{"tickTime": "soon"}, OutDir: t.TempDir(),
	})
	if err == nil || !strings.Contains(err.Error(), "exited as it started") || !strings.Contains(err.Error(), "soon") {
		t.Errorf("got %v, want the cause from the server's log", err)
	}
}
