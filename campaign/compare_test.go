package campaign

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/zkcheck/zkcheck/checker"
	"github.com/zkcheck/zkcheck/ensemble/ensembletest"
	"github.com/zkcheck/zkcheck/history"
	"github.com/zkcheck/zkcheck/internal/backends"
	"github.com/zkcheck/zkcheck/report"
	"github.com/zkcheck/zkcheck/workload"
)

func TestCompareReads(t *testing.T) {
	ensembletest.Need(t, backends.Local, ensembletest.Release)
	const partition = 1500 * time.Millisecond
	spec := CompareSpec{Release: ensembletest.Release, Backend: backends.Local, Partition: partition, Out: t.TempDir()}
	c, dir, err := CompareReads(t.Context(), spec, nil)
	if err != nil {
		t.Fatal(err)
	}
	if c.Verdict != checker.Pass || len(c.Strategies) != 4 {
		t.Fatalf("%+v", c)
	}
	plain, barrier, waitForAll := c.Strategies[0], c.Strategies[2], c.Strategies[3]
	if plain.StaleReads == 0 || plain.WorstStaleness.Versions < 2 || plain.WriteAvailability == 0 {
		t.Errorf("plain reads should be stale while writes go on: %+v", plain)
	}
	if barrier.Reads == 0 || barrier.StaleReads != 0 || barrier.ReadAvailability > 0.67 {
		t.Errorf("barrier reads should be fresh, and stop on the follower: %+v", barrier)
	}
	if waitForAll.StaleReads != 0 || waitForAll.WriteAvailability != 0 || waitForAll.WriteLatency.Max < partition/2 {
		t.Errorf("wait-for-all writers should stall: %+v", waitForAll)
	}
	for _, file := range []string{report.ResultFile, report.PageFile, filepath.Join(plain.Dir, HistoryFile)} {
		if info, err := os.Stat(filepath.Join(dir, file)); err != nil || info.Size() == 0 {
			t.Errorf("%s is missing or empty: %v", file, err)
		}
	}
}

func TestCompareReadsRefusesBadOptions(t *testing.T) {
	for want, spec := range map[string]CompareSpec{"at least 500ms": {Partition: time.Millisecond}, "odd": {Servers: 4}} {
		if _, _, err := CompareReads(t.Context(), spec, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

// strategyHistory is a second of two servers. Server 2 is cut off from 100 to 600 ms, and
// shows the write of 200 ms only at 620 ms. With a barrier, the first read begins before that
// write is acknowledged.
func strategyHistory(t *testing.T, withBarrier bool) *history.History {
	const node, old, fresh = workload.DefaultRoot + workload.StrategyNode, 1, 2
	var events []history.Event
	fault := func(at time.Duration, stage string) {
		events = append(events, history.Event{Type: history.FaultNote, Time: at * time.Millisecond, Event: stage, Fault: 1})
	}
	op := func(at time.Duration, process, server int, f history.Func, zxid history.Zxid) {
		e := history.Event{Type: history.Invoke, Time: at * time.Millisecond, Process: process, Server: server, F: f, Path: node}
		if f == history.Write {
			e.Value = history.Some(strconv.Itoa(int(zxid)))
		}
		events = append(events, e)
		e.Type, e.Time, e.Zxid, e.Mzxid = history.OK, e.Time+2*time.Millisecond, zxid, zxid
		events = append(events, e)
	}
	fault(100, history.Started)
	if withBarrier {
		op(190, 1, 2, history.Sync, old)
	}
	op(200, 0, 1, history.Write, fresh)
	op(210, 2, 1, history.Exists, fresh)
	op(220, 3, 2, history.Exists, old)
	op(300, 1, 2, history.Read, old)
	fault(600, history.Healed)
	op(620, 3, 2, history.Exists, fresh)
	h, err := history.FromEvents(history.Header{}, events)
	if err != nil {
		t.Fatal(err)
	}
	return h
}

func TestMeasureStrategy(t *testing.T) {
	const ms = time.Millisecond
	all := func(d time.Duration) report.Percentiles { return report.Percentiles{P50: d, P99: d, Max: d} }
	plain := report.ReadStrategy{
		Reads: 1, StaleReads: 1, WorstStaleness: report.Staleness{Time: 98 * ms, Versions: 1},
		ReadLatency: all(2 * ms), WriteLatency: all(2 * ms), Visibility: all(420 * ms),
		ReadAvailability: 0.25, WriteAvailability: 0.25,
	}
	barrier := plain
	barrier.StaleReads, barrier.WorstStaleness = 0, report.Staleness{}
	waitForAll := barrier
	barrier.ReadLatency = all(112 * ms)
	waitForAll.WriteLatency = all(422 * ms)
	waitForAll.WriteAvailability = 0

	for name, want := range map[string]report.ReadStrategy{"plain": plain, "barrier": barrier, "wait-for-all": waitForAll} {
		got, err := measureStrategy(strategyHistory(t, name == "barrier"), workload.Strategy{WaitsForAll: name == "wait-for-all"}, 2)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestLatencyCountsTheRequestsThatAStallHeldBack(t *testing.T) {
	const quick, stall = 10 * time.Millisecond, 2 * time.Second
	all := append(slices.Repeat([]errand{{span: span{0, quick}}}, 200), errand{span: span{0, stall}})
	// The stall stands for 100 requests, one every 20 ms, among 300.
	want := report.Percentiles{P50: quick, P99: stall - 60*time.Millisecond, Max: stall}
	if got := latency(all); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
