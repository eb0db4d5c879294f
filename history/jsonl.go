package history

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

const (
	// chunkSize lets a chunk and its events stay in one core's cache from reading to joining.
	chunkSize = 128 << 10
	// maxWorkers is about where joining, which is serial, becomes the limit.
	maxWorkers = 8
)

// chunker cuts text into runs of whole lines. Only the last may lack its newline.
type chunker struct {
	in   *input
	rest []byte
	done bool
}

// next reuses buf. An error belongs to the line after those that it returns.
func (c *chunker) next(buf []byte) ([]byte, error) {
	buf = append(buf[:0], c.rest...)
	for {
		start := len(buf)
		buf = slices.Grow(buf, chunkSize)
		var err error
		// io.ReadFull would not tell the end of the input from a reader's io.ErrUnexpectedEOF.
		for len(buf) < start+chunkSize && err == nil {
			var n int
			n, err = c.in.Read(buf[len(buf) : start+chunkSize])
			buf = buf[:len(buf)+n]
		}
		// Only the first line can be longer than one read.
		if len(buf) > MaxLineLength && bytes.IndexByte(buf[:MaxLineLength+1], '\n') < 0 {
			c.done = true
			return buf[:0], errTooLong
		}
		c.done = err != nil
		if errors.Is(err, io.EOF) {
			return buf, nil
		}
		if end := start + bytes.LastIndexByte(buf[start:], '\n') + 1; end > start {
			c.rest = append(c.rest[:0], buf[end:]...)
			return buf[:end], err
		}
		if err != nil {
			return buf[:0], err
		}
	}
}

// jsonlLoader reads zkcheck's own format. Each worker takes a chunk, decodes it while the
// others decode theirs, and joins its events to the history when its turn comes.
type jsonlLoader struct {
	reading sync.Mutex
	chunks  chunker
	// lastTurn is closed when every chunk taken so far has been joined.
	lastTurn chan struct{}
	failed   atomic.Bool

	// These belong to the worker whose turn it is.
	builder *builder
	lines   int
	err     error
}

// batch is a decoded chunk.
type batch struct {
	decoder
	events []Event
	// offsets gives each event's line within the chunk, from 1.
	offsets []int
	// written holds the hashes of the invokes' values, most of which are new.
	written []uint32
	lines   int
	// err is about the line after the first lines.
	err  error
	torn bool
}

func loadJSONL(in *input) (*History, error) {
	line, err := in.readLine()
	var header Header
	if err == nil || errors.Is(err, io.EOF) {
		header, err = parseHeader(line)
	}
	if err != nil {
		return nil, &LineError{in.skipped + 1, err}
	}
	l := &jsonlLoader{
		chunks: chunker{in: in}, lastTurn: make(chan struct{}), builder: newBuilder(header), lines: in.skipped + 1,
	}
	close(l.lastTurn)
	var workers sync.WaitGroup
	// The extra worker keeps the cores busy while one waits for its turn.
	for range min(runtime.GOMAXPROCS(0)+1, maxWorkers) {
		workers.Go(l.work)
	}
	workers.Wait()
	if l.err != nil {
		return nil, l.err
	}
	return l.builder.finish(), nil
}

const headerRule = `the first line must be the header {"format":"` + FormatName + `","version":1}`

func parseHeader(line string) (Header, error) {
	if strings.HasPrefix(line, "[") {
		return Header{}, errors.New("a history is one JSON object a line, not an array: convert it with jq -c '.[]'")
	}
	var s scanner
	s.start([]byte(line))
	s.value()
	if err := s.finish(); err != nil {
		return Header{}, fmt.Errorf("%s: %w", headerRule, err)
	}
	// A newer version may have changed the other fields, so its number comes before their errors.
	var loose struct {
		Header
		Version json.Number `json:"version"` // also takes "1" and 1.0
	}
	err := json.Unmarshal([]byte(line), &loose)
	version, _ := loose.Version.Float64()
	switch {
	case !strings.EqualFold(loose.Format, FormatName):
		return Header{}, fmt.Errorf("%s, not %s", headerRule, excerpt(strings.TrimSpace(line)))
	case version > FormatVersion:
		return Header{}, fmt.Errorf("format version %v is newer than this zkcheck reads (%d): upgrade zkcheck",
			version, FormatVersion)
	case err != nil:
		return Header{}, fmt.Errorf("bad header: %w", err)
	case version < 1:
		return Header{}, fmt.Errorf("no valid version: %s", headerRule)
	}
	loose.Header.Version = int(version)
	return loose.Header, nil
}

func (l *jsonlLoader) work() {
	var (
		buf []byte
		b   batch
	)
	for {
		l.reading.Lock()
		if l.chunks.done || l.failed.Load() {
			l.reading.Unlock()
			return
		}
		var readErr error
		buf, readErr = l.chunks.next(buf)
		progress := l.chunks.in.progress()
		previous, turn := l.lastTurn, make(chan struct{})
		l.lastTurn = turn
		l.reading.Unlock()

		b.decodeChunk(buf)
		if b.err == nil {
			b.err = readErr
		}
		<-previous
		if l.err == nil {
			l.builder.progress = progress
			l.err = l.join(&b)
			l.failed.Store(l.err != nil)
		}
		close(turn)
	}
}

func (b *batch) decodeChunk(text []byte) {
	b.reset()
	b.events, b.offsets, b.written = b.events[:0], b.offsets[:0], b.written[:0]
	b.lines, b.err, b.torn = 0, nil, false
	for ; len(text) > 0; b.lines++ {
		line, rest, whole := bytes.Cut(text, []byte("\n"))
		text = rest
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		if !whole {
			// A file system may leave zeros where a crash came before the data.
			line = bytes.TrimRight(line, "\x00")
		}
		n := len(b.events)
		b.events = append(b.events, Event{})
		if err := b.decode(line, &b.events[n]); err != nil {
			b.events = b.events[:n]
			if b.torn = !whole && (len(line) == 0 || errors.Is(err, errCutShort)); !b.torn {
				b.err = err
			}
			return
		}
		b.offsets = append(b.offsets, b.lines+1)
		if e := &b.events[n]; e.Value.Set && e.Type == Invoke {
			b.written = append(b.written, hashOf(e.Value.Value))
		}
	}
}

func (l *jsonlLoader) join(b *batch) error {
	if l.lines+b.lines >= int(Never) {
		return errTooManyLines
	}
	l.builder.h.Values.prefetch(b.written)
	for i := range b.events {
		line := l.lines + b.offsets[i]
		if err := l.builder.add(&b.events[i], Line(line)); err != nil {
			return &LineError{line, err}
		}
	}
	l.lines += b.lines
	if b.err != nil {
		return &LineError{l.lines + 1, b.err}
	}
	if b.torn {
		l.builder.warn(tornWarning, l.lines+1)
	}
	return nil
}
