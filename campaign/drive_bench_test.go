package campaign

import (
	"errors"
	"io"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/zkcheck/zkcheck/ensemble/ensembletest"
	"github.com/zkcheck/zkcheck/history"
	"github.com/zkcheck/zkcheck/workload"
)

// driver performs one read or write as one of DefaultClients clients.
type driver func(client int, path, value string, write bool) error

const driveKeys = 5

func driveKey(n int) string { return "/k" + strconv.Itoa(n%driveKeys) }

func bareDriver(b *testing.B) driver {
	e := ensembletest.Start(b, ensembletest.Options{Direct: true})
	conns := make([]*zk.Conn, DefaultClients)
	for i := range conns {
		conn, _, err := zk.Connect([]string{e.ClientAddr(1 + i%DefaultServers)}, time.Minute, zk.WithLogger(log.New(io.Discard, "", 0)))
		if err != nil {
			b.Fatal(err)
		}
		b.Cleanup(conn.Close)
		if _, err := conn.Create(driveKey(i), nil, 0, zk.WorldACL(zk.PermAll)); err != nil && !errors.Is(err, zk.ErrNodeExists) {
			b.Fatal(err)
		}
		conns[i] = conn
	}
	return func(client int, path, value string, write bool) (err error) {
		if write {
			_, err = conns[client].Set(path, []byte(value), -1)
		} else {
			_, _, err = conns[client].Get(path)
		}
		return err
	}
}

func recordedDriver(b *testing.B) driver {
	e := ensembletest.Start(b, ensembletest.Options{})
	file, err := os.Create(filepath.Join(b.TempDir(), HistoryFile))
	if err != nil {
		b.Fatal(err)
	}
	recorder := history.NewRecorder(file, history.Header{})
	e.Watch(recorder.Record)
	pool := workload.NewPool(e, recorder, workload.Options{})
	b.Cleanup(func() { pool.Close(); recorder.Close(); file.Close() })
	sessions := make([]*workload.Session, DefaultClients)
	for i := range sessions {
		if sessions[i], err = pool.Open(b.Context(), workload.SessionOptions{Server: 1 + i%DefaultServers}); err != nil {
			b.Fatal(err)
		}
		sessions[i].Do(b.Context(), history.Event{F: history.Create, Path: driveKey(i)})
	}
	ctx := b.Context()
	return func(client int, path, value string, write bool) error {
		op := history.Event{F: history.Read, Path: path}
		if write {
			op.F, op.Value = history.Write, history.Some(value)
		}
		if done := sessions[client].Do(ctx, op); done.Type != history.OK {
			return errors.New(done.Error.String())
		}
		return nil
	}
}

// drive runs all clients for a while, half reads and half writes, and counts the operations.
func drive(b *testing.B, do driver, length time.Duration) int64 {
	var operations atomic.Int64
	var clients sync.WaitGroup
	end := time.Now().Add(length)
	for client := range DefaultClients {
		clients.Go(func() {
			for n := client; time.Now().Before(end); n++ {
				if err := do(client, driveKey(n), strconv.Itoa(n), n%2 == 0); err != nil {
					b.Error(err)
					return
				}
				operations.Add(1)
			}
		})
	}
	clients.Wait()
	return operations.Load()
}

// BenchmarkDriveRate compares recorded clients on an ensemble with relays with a bare client
// loop on one without. They take turns, so that both meet the same disk and the same neighbours.
func BenchmarkDriveRate(b *testing.B) {
	const warmUp, turn = 3 * time.Second, 500 * time.Millisecond
	bare, recorded := bareDriver(b), recordedDriver(b)
	drive(b, bare, warmUp)
	drive(b, recorded, warmUp)
	var bareOperations, recordedOperations float64
	for b.Loop() {
		bareOperations += float64(drive(b, bare, turn))
		recordedOperations += float64(drive(b, recorded, turn))
	}
	seconds := float64(b.N) * turn.Seconds()
	b.ReportMetric(bareOperations/seconds, "bare-ops/s")
	b.ReportMetric(recordedOperations/seconds, "recorded-ops/s")
	b.ReportMetric(100*recordedOperations/bareOperations, "%-of-bare")
}
