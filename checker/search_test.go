package checker_test

import (
	"bytes"
	"context"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/zkcheck/zkcheck/checker"
	"github.com/zkcheck/zkcheck/history"
)

var jepsenHeader = history.Header{Jepsen: true, Fresh: true}

// hardHistory has many writes at once, each value twice, and then reads that no order explains.
func hardHistory(t *testing.T) *history.History {
	const writes = 60
	var invokes, completions []history.Event
	for i := range writes {
		e := did(i, history.Write, "/register", strconv.Itoa(i/2))
		completions = append(completions, e)
		e.Type = history.Invoke
		invokes = append(invokes, e)
	}
	var reads []history.Event
	for i := range writes / 2 {
		reads = append(reads, did(0, history.Read, "/register", strconv.Itoa(i)))
	}
	events := slices.Concat(invokes, completions, inTurn(reads...))
	h, err := history.FromEvents(jepsenHeader, events)
	if err != nil {
		t.Fatal(err)
	}
	return h
}

func TestSearchThatRunsOutIsUnknown(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for reason, test := range map[string]struct {
		ctx     context.Context
		options checker.Options
	}{
		"within 20ms":    {t.Context(), checker.Options{Timeout: 20 * time.Millisecond}},
		"4 MB of memory": {t.Context(), checker.Options{Timeout: time.Hour, MemoryBudget: 4 << 20}},
		"interrupted":    {cancelled, checker.Options{}},
	} {
		r := checker.Check(test.ctx, hardHistory(t), test.options)
		if row := rowOf(r, checker.Linearizability); r.Verdict != checker.Inconclusive || !strings.Contains(row.Reason, reason) {
			t.Errorf("got %s, %s (%s), want it unknown with %q", r.Verdict, row.Status, row.Reason, reason)
		}
	}
}

// Searched whole, 40,000 operations would take 200 MB.
func TestLongSearchIsCutIntoPieces(t *testing.T) {
	var ops []history.Event
	for i := range 20_000 {
		value := strconv.Itoa(i % 5)
		ops = append(ops, did(0, history.Write, "/register", value), did(1, history.Read, "/register", value))
	}
	check := func() *checker.Result {
		h, err := history.FromEvents(jepsenHeader, inTurn(ops...))
		if err != nil {
			t.Fatal(err)
		}
		return checker.Check(t.Context(), h, checker.Options{MemoryBudget: 8 << 20})
	}
	if r := check(); r.Verdict != checker.Pass {
		t.Errorf("got %s: %q", r.Verdict, r.Reasons)
	}
	ops[30_001].Value = ops[29_999].Value
	r := check()
	if r.Verdict != checker.Fail || len(r.Findings[0].Witness) != 6 || !r.Findings[0].Confirmed {
		t.Errorf("want a confirmed witness of two writes and a read, got %s: %q %q", r.Verdict, r.Reasons, stories(r))
	}
}

func TestVisualizeKeepsMarkupAsText(t *testing.T) {
	const path, markup = "/<b>", "</script><img src=x>"
	r := checkEvents(t, history.Header{}, inTurn(
		did(0, history.Write, path, markup), did(0, history.Write, path, "new"), did(1, history.Read, path, markup)))
	var page bytes.Buffer
	if err := checker.Visualize(&page, r.Findings[0]); err != nil {
		t.Fatal(err)
	}
	if strings.Contains(page.String(), "<img") {
		t.Error("a value can end the page's script")
	}
	// The page's script sets states as markup, so they are escaped once for HTML and once for JSON.
	const state = `"StateDescription":"/\u0026lt;b\u0026gt; holds \u0026#34;\u0026lt;/script\u0026gt;\u0026lt;img src=x\u0026gt;\u0026#34;"`
	if !strings.Contains(page.String(), state) {
		t.Errorf("the page lacks %s", state)
	}
}
