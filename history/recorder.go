package history

import (
	"io"
	"sync"
	"sync/atomic"
	"time"
)

const (
	flushInterval = 100 * time.Millisecond
	// maxBacklog is how much may wait in memory before a slow disk slows the callers.
	maxBacklog = 8 << 20
)

// Recorder streams a history to a writer. What has been written is always a prefix of what
// was recorded, so a crash cannot keep a read and lose the invoke of the write that it saw.
type Recorder struct {
	zero       time.Time
	operations atomic.Int64
	stop       chan struct{}
	flusher    sync.WaitGroup

	mu      sync.Mutex
	backlog []byte
	closed  bool

	// writing is taken before mu, and keeps batches in order.
	writing sync.Mutex
	w       io.Writer
	spare   []byte
	err     error
}

// NewRecorder writes the header and starts recording. Time zero is header.Run.Started if
// that is set, and otherwise now. The caller must call Close, which does not close w.
func NewRecorder(w io.Writer, header Header) *Recorder {
	r := &Recorder{zero: time.Now(), stop: make(chan struct{}), w: w, err: writeHeader(w, header)}
	if header.Run != nil && !header.Run.Started.IsZero() {
		// This stays on the monotonic clock even if Started has no monotonic reading.
		r.zero = r.zero.Add(header.Run.Started.Sub(r.zero))
	}
	r.flusher.Go(func() {
		ticker := time.NewTicker(flushInterval)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				_ = r.Flush() // Close reports the error
			case <-r.stop:
				return
			}
		}
	})
	return r
}

// Record sets e.Time and appends e. It is safe for concurrent use, and does nothing after
// Close. Record an invoke before sending its request, and a completion after the reply.
func (r *Recorder) Record(e *Event) {
	r.mu.Lock()
	if r.closed {
		r.mu.Unlock()
		return
	}
	e.Time = time.Since(r.zero)
	r.backlog = appendLine(r.backlog, e)
	full := len(r.backlog) > maxBacklog
	r.mu.Unlock()

	if e.Type != Invoke && e.Type.isOperation() {
		r.operations.Add(1)
	}
	if full {
		_ = r.Flush()
	}
}

// Operations returns the number of completions recorded so far.
func (r *Recorder) Operations() int64 { return r.operations.Load() }

// Close stops recording, and flushes.
func (r *Recorder) Close() error {
	r.mu.Lock()
	if !r.closed {
		r.closed = true
		close(r.stop)
	}
	r.mu.Unlock()
	r.flusher.Wait()
	return r.Flush()
}

// Flush writes all that has been recorded, and returns the first error that writing met.
func (r *Recorder) Flush() error {
	r.writing.Lock()
	defer r.writing.Unlock()
	r.mu.Lock()
	r.backlog, r.spare = r.spare[:0], r.backlog
	r.mu.Unlock()
	// Writing on after an error would leave a hole.
	if r.err == nil && len(r.spare) > 0 {
		_, r.err = r.w.Write(r.spare)
	}
	return r.err
}
