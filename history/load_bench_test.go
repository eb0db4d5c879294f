package history_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/zkcheck/zkcheck/history"
	"github.com/zkcheck/zkcheck/internal/simulate"
)

// BenchmarkLoad is for profiling. Those in cmd/zkcheck compare the whole command with baselines.
func BenchmarkLoad(b *testing.B) {
	path := os.Getenv("ZKCHECK_BENCH_HISTORY")
	if path == "" {
		path = filepath.Join(b.TempDir(), "history.jsonl")
		var text bytes.Buffer
		config := simulate.Config{Operations: 200_000, Clients: 20, Keys: 5, CAS: 0.3}
		if err := errors.Join(simulate.Write(&text, config), os.WriteFile(path, text.Bytes(), 0o600)); err != nil {
			b.Fatal(err)
		}
	}
	operations := 0
	for b.Loop() {
		h, err := history.LoadFile(path, history.LoadOptions{})
		if err != nil {
			b.Fatal(err)
		}
		operations += len(h.Ops)
	}
	b.ReportMetric(float64(b.Elapsed())/float64(operations), "ns/operation")
}
