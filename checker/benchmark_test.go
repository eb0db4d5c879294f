package checker_test

import (
	"testing"

	"github.com/zkcheck/zkcheck/checker"
	"github.com/zkcheck/zkcheck/internal/simulate"
)

// BenchmarkCheckByZxids checks a million operations. No case should cost much more than the first.
func BenchmarkCheckByZxids(b *testing.B) {
	for _, bench := range []struct {
		name   string
		config simulate.Config
		want   checker.Verdict
	}{
		{"linearizable", simulate.Config{Clients: 20, Keys: 1}, checker.Pass},
		{"stale", simulate.Config{Clients: 20, Keys: 8, Lag: 50, Syncs: 0.02, CAS: 0.3}, checker.Pass},
		{"many-clients", simulate.Config{Clients: 2000, Keys: 8, Lag: 5000}, checker.Pass},
		{"many-unknown", simulate.Config{Clients: 20, Keys: 8, Lag: 50, CAS: 0.3, Unknown: 0.3}, checker.Pass},
		{"damaged", simulate.Config{Clients: 20, Keys: 8, Lag: 50, CAS: 0.3, Unknown: 0.05, Damage: 0.5}, checker.Fail},
	} {
		b.Run(bench.name, func(b *testing.B) {
			c := bench.config
			c.Operations, c.Hints = 1_000_000, simulate.AllHints
			h := simulated(b, c, true)
			b.ReportAllocs()
			for b.Loop() {
				if r := checker.Check(b.Context(), h, checker.Options{}); r.Verdict != bench.want {
					b.Fatalf("%s: %q", r.Verdict, stories(r))
				}
			}
		})
	}
}
