package workload

import (
	"io"
	"syscall"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/zkcheck/zkcheck/ensemble/ensembletest"
	"github.com/zkcheck/zkcheck/history"
)

func processCPU(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkClientCost compares the CPU that this process spends on a recorded read with what
// it spends on a bare one. They take turns on the same server.
func BenchmarkClientCost(b *testing.B) {
	const turn = 200
	e := ensembletest.Start(b, ensembletest.Options{Direct: true})
	bare, _, err := zk.Connect([]string{e.ClientAddr(1)}, longSession, zk.WithLogger(silent{}))
	if err != nil {
		b.Fatal(err)
	}
	defer bare.Close()
	recorder := history.NewRecorder(io.Discard, history.Header{})
	defer recorder.Close()
	pool := NewPool(e, recorder, Options{})
	defer pool.Close()
	ctx := b.Context()
	s, err := pool.Open(ctx, SessionOptions{Server: 1})
	if err != nil || !succeeded(s.Do(ctx, pool.create(DefaultRoot))) {
		b.Fatal("set-up failed: ", err)
	}

	cost := func(read func() bool) time.Duration {
		before := processCPU(b)
		for range turn {
			if !read() {
				b.Fatal("a read failed")
			}
		}
		return processCPU(b) - before
	}
	var bareCPU, recordedCPU time.Duration
	for b.Loop() {
		bareCPU += cost(func() bool { _, _, err := bare.Get(DefaultRoot); return err == nil })
		recordedCPU += cost(func() bool { return succeeded(s.Do(ctx, read(DefaultRoot))) })
	}
	b.ReportMetric(float64(bareCPU)/float64(b.N*turn), "bare-cpu-ns/read")
	b.ReportMetric(float64(recordedCPU)/float64(b.N*turn), "recorded-cpu-ns/read")
	b.ReportMetric(float64(recordedCPU)/float64(bareCPU), "recorded/bare")
}
