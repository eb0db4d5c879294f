package report

import (
	"maps"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/zkcheck/zkcheck/history"
	"github.com/zkcheck/zkcheck/internal/simulate"
)

func simulated(tb testing.TB, c simulate.Config) *history.History {
	tb.Helper()
	h, err := history.FromEvents(simulate.Header(), simulate.Events(c))
	must(tb, err)
	return h
}

// naiveStaleReads compares each read with each write, by version.
func naiveStaleReads(h *history.History) map[int]Staleness {
	stale := map[int]Staleness{}
	for i, read := range h.Ops {
		if read.F != history.Read || read.Outcome != history.Succeeded || read.Version == history.NoVersion {
			continue
		}
		for _, write := range h.Ops {
			if write.F == history.Write && write.Outcome == history.Succeeded && write.Path == read.Path && write.Version > read.Version && write.Return < read.Call {
				stale[i] = Staleness{max(stale[i].Time, read.Start-write.End), max(stale[i].Versions, int(write.Version-read.Version))}
			}
		}
	}
	return stale
}

func TestStaleReadsAgreeWithTheDefinition(t *testing.T) {
	for seed := range int64(10) {
		for _, hints := range []simulate.Hints{simulate.AllHints, simulate.VersionsOnly} {
			for _, lag := range []int{0, 8} {
				h := simulated(t, simulate.Config{Seed: seed, Operations: 600, Clients: 6, Keys: 2, Hints: hints, Lag: lag})
				got := maps.Collect(StaleReads(h))
				maps.DeleteFunc(got, func(i int, _ Staleness) bool { return h.Ops[i].Error == history.NoNode })
				if diff := cmp.Diff(naiveStaleReads(h), got); diff != "" || (len(got) == 0) != (lag == 0) {
					t.Fatalf("seed %d, hints %d, lag %d: %d stale reads (-want +got):\n%s", seed, hints, lag, len(got), diff)
				}
			}
		}
	}
}

func TestPercentiles(t *testing.T) {
	var samples []time.Duration
	for n := range time.Duration(200) {
		samples = append(samples, 200-n)
	}
	if got := NewPercentiles(samples); got != (Percentiles{100, 198, 200}) || NewPercentiles(nil) != (Percentiles{}) {
		t.Errorf("got %+v", got)
	}
}
