package checker_test

import (
	"fmt"
	"testing"

	"github.com/zkcheck/zkcheck/checker"
	"github.com/zkcheck/zkcheck/history"
	"github.com/zkcheck/zkcheck/internal/simulate"
)

func simulated(t testing.TB, c simulate.Config, fresh bool) *history.History {
	t.Helper()
	h, err := history.FromEvents(history.Header{Fresh: fresh}, simulate.Events(c))
	if err != nil {
		t.Fatal(err)
	}
	return h
}

func BenchmarkCheckByValues(b *testing.B) {
	for _, bench := range []struct {
		name   string
		config simulate.Config
		want   checker.Verdict
	}{
		{"linearizable", simulate.Config{Keys: 1}, checker.Pass},
		{"stale", simulate.Config{Keys: 8, Lag: 50, Syncs: 0.02, Unknown: 0.001}, checker.Pass},
		{"compare-and-set", simulate.Config{Keys: 8, Lag: 50, CAS: 0.3, Unknown: 0.001}, checker.Pass},
		{"damaged", simulate.Config{Keys: 8, Lag: 50, CAS: 0.3, Damage: 0.1}, checker.Fail},
	} {
		for hints, name := range map[simulate.Hints]string{simulate.NoHints: "values", simulate.VersionsOnly: "versions"} {
			b.Run(fmt.Sprintf("%s/%s", bench.name, name), func(b *testing.B) {
				c := bench.config
				c.Operations, c.Clients, c.Hints = 1_000_000, 20, hints
				h := simulated(b, c, true)
				b.ReportAllocs()
				for b.Loop() {
					if r := checker.Check(b.Context(), h, checker.Options{}); r.Verdict != bench.want {
						b.Fatalf("%s: %v", r.Verdict, r.Reasons)
					}
				}
			})
		}
	}
}
