package checker_test

import (
	"strings"
	"testing"

	"github.com/zkcheck/zkcheck/checker"
	"github.com/zkcheck/zkcheck/history"
)

func TestVerdicts(t *testing.T) {
	const stale = twoWrites + "\nB@2 read /r R1 zxid=2"
	for _, c := range []struct {
		name, script string
		tests        []string
		require      []checker.Guarantee
		want         checker.Verdict
		reason       string
	}{
		{name: "only an unpromised guarantee is violated", script: stale, want: checker.Pass},
		{name: "it is required", script: stale, require: []checker.Guarantee{checker.Linearizability}, want: checker.Fail},
		{name: "a required one is untested", script: stale, require: []checker.Guarantee{checker.SyncReads}, want: checker.Inconclusive, reason: "sync-reads"},
		{name: "one meant to be tested is not", script: stale, tests: []string{"watches"}, want: checker.Inconclusive, reason: "watches"},
		{name: "it is named in capitals", script: stale, tests: []string{"Watches"}, want: checker.Inconclusive, reason: "watches was meant"},
		{name: "it is misspelt", script: stale, tests: []string{"wotches"}, want: checker.Inconclusive, reason: "wotches"},
		{name: "nothing completed", script: "A create /r R1 ?", want: checker.Inconclusive, reason: "no completed operation"},
		{name: "nothing was answered", script: "A create /r R1 !not-sent", want: checker.Inconclusive, reason: "nothing in the history"},
		{name: "a step was not reached", script: stale + "\n- step unreached detail=heal", want: checker.Inconclusive, reason: "heal"},
		{name: "no fault took effect", script: stale + "\n- fault started fault=1", want: checker.Inconclusive, reason: "never confirmed"},
		{name: "one kind of fault never took effect", script: stale + `
			- fault started fault=1 name=kill
			- fault confirmed fault=1
			- fault started fault=2 name=kill
			- fault started fault=3 name=pause`, want: checker.Inconclusive, reason: "pause was started"},
		{name: "ephemeral nodes need zxids", script: "A create /e E +ephemeral", want: checker.Inconclusive, reason: "ephemeral-nodes could not"},
		{name: "a fault took effect", script: stale + "\n- fault started fault=1\n- fault confirmed fault=1", want: checker.Pass},
		{name: "a violation outweighs doubt", script: twoWrites + "\nA read /r R1 zxid=2\n- step unreached", want: checker.Fail},
	} {
		t.Run(c.name, func(t *testing.T) {
			h, err := history.FromEvents(history.Header{Tests: c.tests}, script(t, c.script))
			if err != nil {
				t.Fatal(err)
			}
			r := checker.Check(t.Context(), h, checker.Options{Require: c.require})
			if reasons := strings.Join(r.Reasons, "; "); r.Verdict != c.want || !strings.Contains(reasons, c.reason) || (reasons == "") != (c.reason == "") {
				t.Errorf("got %s (%s), want %s (%s)", r.Verdict, reasons, c.want, c.reason)
			}
		})
	}
}

func TestRunWarningsAreGivenOnce(t *testing.T) {
	r := checkEvents(t, history.Header{}, script(t, twoWrites+strings.Repeat("\n- step warning detail=interrupted", 2)))
	if r.Verdict != checker.Pass || len(r.Warnings) != 1 || r.Warnings[0] != "interrupted" {
		t.Errorf("%s, with warnings %q", r.Verdict, r.Warnings)
	}
}

func TestParseGuarantee(t *testing.T) {
	if g, err := checker.ParseGuarantee("Sync-Reads"); g != checker.SyncReads || err != nil {
		t.Errorf("got %q, %v", g, err)
	}
	if _, err := checker.ParseGuarantee("serializability"); err == nil || !strings.Contains(err.Error(), "monotonic-reads") {
		t.Errorf("the error does not list the choices: %v", err)
	}
}
