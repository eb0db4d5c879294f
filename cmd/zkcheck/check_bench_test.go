package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/zkcheck/zkcheck/history"
	"github.com/zkcheck/zkcheck/internal/simulate"
)

// These time the whole zkcheck process, each beside its baseline:
//
//	go test ./cmd/zkcheck -run '^$' -bench Check -benchtime 1x
//
// -short leaves out the histories of ten million operations, which take 2.7 GB of disk.

// BenchmarkCheckContended reports how many times faster than Porcupine one hot key is checked.
func BenchmarkCheckContended(b *testing.B) {
	const porcupineLimit = 10 * time.Second
	zkcheck, porcupine := buildProgram(b, "."), buildProgram(b, "./testdata/porcupine")
	for name, hints := range map[string]simulate.Hints{"hints": simulate.AllHints, "no-hints": simulate.NoHints} {
		b.Run(name, func(b *testing.B) {
			path := simulatedFile(b, simulate.Config{Operations: 10_000, Clients: 20, Keys: 1, Hints: hints})
			ours := benchmarkCheck(b, zkcheck, path, 0, "--require", "linearizability")

			ctx, cancel := context.WithTimeout(b.Context(), porcupineLimit)
			defer cancel()
			theirs := measureProcess(b, exec.CommandContext(ctx, porcupine, path))
			unit := "x-porcupine"
			if ctx.Err() != nil {
				unit = "x-porcupine-at-least"
			} else if theirs.exitCode != 0 {
				b.Fatalf("the baseline exited with %d", theirs.exitCode)
			}
			b.ReportMetric(theirs.elapsed.Seconds()/ours.elapsed.Seconds(), unit)
			b.ReportMetric(theirs.peakMB, "porcupine-peak-MB")
		})
	}
}

// BenchmarkCheckLarge reports the time as a share of what encoding/json takes to decode a
// million operations, and how many times longer ten million take.
func BenchmarkCheckLarge(b *testing.B) {
	zkcheck := buildProgram(b, ".")
	for _, c := range []struct {
		name     string
		config   simulate.Config
		exitCode int
	}{
		{"clean", simulate.Config{Lag: 3, CAS: 0.3, Unknown: 0.001}, 0},
		{"violations", simulate.Config{Lag: 3, CAS: 0.3, Unknown: 0.001, Damage: 0.1}, 1},
		{"no-hints", simulate.Config{Hints: simulate.NoHints, Unknown: 0.001}, 0},
	} {
		c.config.Clients, c.config.Keys = 20, 5
		var million processCost
		b.Run(c.name+"/1M", func(b *testing.B) {
			c.config.Operations = 1_000_000
			path := simulatedFile(b, c.config)
			million = benchmarkCheck(b, zkcheck, path, c.exitCode)
			reportShareOfJSON(b, path, million)
		})
		b.Run(c.name+"/10M", func(b *testing.B) {
			if testing.Short() {
				b.Skip("left out by -short")
			}
			c.config.Operations = 10_000_000
			cost := benchmarkCheck(b, zkcheck, simulatedFile(b, c.config), c.exitCode)
			if million.elapsed > 0 {
				b.ReportMetric(cost.elapsed.Seconds()/million.elapsed.Seconds(), "x-1M")
				b.ReportMetric(cost.cpu.Seconds()/million.cpu.Seconds(), "cpu-x-1M")
			}
		})
	}
}

// BenchmarkCheckReal does the same for a passing run's history.jsonl.
func BenchmarkCheckReal(b *testing.B) {
	path := os.Getenv("ZKCHECK_BENCH_HISTORY")
	if path == "" {
		b.Skip("set ZKCHECK_BENCH_HISTORY to the history.jsonl of a long run")
	}
	reportShareOfJSON(b, path, benchmarkCheck(b, buildProgram(b, "."), path, 0))
}

func buildProgram(b *testing.B, pkg string) string {
	binary := filepath.Join(b.TempDir(), "program")
	if out, err := exec.Command("go", "build", "-o", binary, pkg).CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	return binary
}

func simulatedFile(b *testing.B, c simulate.Config) string {
	file, err := os.Create(filepath.Join(b.TempDir(), "history.jsonl"))
	if err != nil {
		b.Fatal(err)
	}
	// Without the sync, the kernel would write the file out during the measurement.
	if err := errors.Join(simulate.Write(file, c), file.Sync(), file.Close()); err != nil {
		b.Fatal(err)
	}
	return file.Name()
}

type processCost struct {
	elapsed, cpu time.Duration
	peakMB       float64
	exitCode     int
}

// measureProcess relies on this process staying small: Linux counts a parent's peak as its child's.
func measureProcess(b *testing.B, cmd *exec.Cmd) processCost {
	cmd.Stderr = os.Stderr
	start := time.Now()
	if err := cmd.Run(); cmd.ProcessState == nil {
		b.Fatal(err)
	}
	state := cmd.ProcessState
	peak := float64(state.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS != "darwin" {
		peak *= 1024
	}
	return processCost{time.Since(start), state.UserTime() + state.SystemTime(), peak / 1e6, state.ExitCode()}
}

// benchmarkCheck returns the mean times of a check, which must reach the expected verdict.
func benchmarkCheck(b *testing.B, zkcheck, path string, exitCode int, flags ...string) processCost {
	var (
		peakMB float64
		cpu    time.Duration
	)
	for b.Loop() {
		cost := measureProcess(b, exec.Command(zkcheck, append([]string{"check", path}, flags...)...))
		if cost.exitCode != exitCode {
			b.Fatalf("got exit code %d, want %d", cost.exitCode, exitCode)
		}
		peakMB, cpu = max(peakMB, cost.peakMB), cpu+cost.cpu
	}
	b.ReportMetric(peakMB, "peak-MB")
	b.ReportMetric(cpu.Seconds()/float64(b.N), "cpu-s/op")
	return processCost{elapsed: b.Elapsed() / time.Duration(b.N), cpu: cpu / time.Duration(b.N)}
}

// plainEvent is how a simple program would declare a line.
type plainEvent struct {
	Type     string       `json:"type"`
	Process  int          `json:"process"`
	Time     int64        `json:"time"`
	F        string       `json:"f"`
	Path     string       `json:"path"`
	Value    string       `json:"value"`
	Expect   int32        `json:"expect"`
	Session  string       `json:"session"`
	Server   int          `json:"server"`
	Zxid     string       `json:"zxid"`
	Version  int32        `json:"version"`
	Mzxid    string       `json:"mzxid"`
	Error    string       `json:"error"`
	Ops      []plainEvent `json:"ops"`
	Children []string     `json:"children"`
}

func reportShareOfJSON(b *testing.B, path string, check processCost) {
	file, err := os.Open(path)
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	start, startCPU, operations := time.Now(), ownCPU(b), 0
	lines := bufio.NewScanner(file)
	lines.Buffer(make([]byte, 1<<16), history.MaxLineLength)
	for lines.Scan() {
		var e plainEvent
		if err := json.Unmarshal(lines.Bytes(), &e); err != nil {
			b.Fatal(err)
		}
		if e.Type == string(history.Invoke) {
			operations++
		}
	}
	if err := lines.Err(); err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(check.elapsed.Seconds()/time.Since(start).Seconds(), "share-of-json")
	b.ReportMetric(check.cpu.Seconds()/(ownCPU(b)-startCPU).Seconds(), "cpu-share-of-json")
	b.ReportMetric(float64(operations), "operations")
}

// ownCPU is steadier than the clock on a busy machine.
func ownCPU(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
