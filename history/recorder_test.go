package history

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestRecorderKeepsConcurrentEventsInTimeOrder(t *testing.T) {
	const clients, calls = 8, 2000
	var file bytes.Buffer
	r := NewRecorder(&file, Header{})
	var group sync.WaitGroup
	for process := range clients {
		group.Go(func() {
			// Values this long fill the backlog, so that callers flush too.
			e := Event{Process: process, F: Write, Path: "/r", Value: Some(strings.Repeat("v", 500))}
			for range calls {
				for _, e.Type = range []Type{Invoke, StatusNote, OK} {
					r.Record(&e)
				}
			}
		})
	}
	group.Wait()
	must(t, r.Close())
	r.Record(&Event{Type: OK})
	must(t, r.Close())

	h := load(t, file.String(), LoadOptions{})
	assertEqual(t, nil, h.Warnings)
	assertEqual(t, clients*calls, len(h.Ops))
	assertEqual(t, clients*calls, r.Operations())
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestRecorderFlushesByItselfAndStopsAtAnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		full := errors.New("disk full")
		writes := make(chan string, 10)
		r := NewRecorder(writerFunc(func(p []byte) (int, error) {
			writes <- string(p)
			if bytes.Contains(p, []byte("step")) {
				return 0, full
			}
			return len(p), nil
		}), Header{Run: &Run{Started: time.Now().Add(-time.Second)}})
		<-writes
		r.Record(&Event{Type: StepNote})
		assertEqual(t, `{"type":"step","time":1000000000}`+"\n", <-writes)

		r.Record(&Event{Type: StatusNote})
		assertEqual(t, true, errors.Is(r.Flush(), full))
		assertEqual(t, true, errors.Is(r.Close(), full))
		assertEqual(t, 0, len(writes))
	})
}

func recordRead(r *Recorder) {
	r.Record(&Event{
		Type: OK, Process: 3, F: Read, Path: "/zkcheck/register/0", Value: Some("R12345"),
		Session: 0x100000a1b2c0001, Server: 2, Zxid: 0x100003039, Version: Some[int32](12345), Mzxid: 0x100003038,
	})
}

func TestRecordDoesNotAllocate(t *testing.T) {
	r := NewRecorder(io.Discard, Header{})
	defer r.Close()
	assertEqual(t, 0, testing.AllocsPerRun(10_000, func() { recordRead(r) }))
}

func BenchmarkRecord(b *testing.B) {
	r := NewRecorder(io.Discard, Header{})
	defer r.Close()
	for b.Loop() {
		recordRead(r)
	}
}
