// Package simulate makes register histories of an imagined ZooKeeper ensemble, for tests
// and benchmarks. The same Config always gives the same history.
package simulate

import (
	"bufio"
	"encoding/json"
	"io"
	"iter"
	"slices"

	"github.com/zkcheck/zkcheck/history"
)

// Hints is how much of the order of updates the completions give away.
type Hints int

// The levels of hints.
const (
	AllHints     Hints = iota // session, server, zxid, mzxid and version
	VersionsOnly              // version
	NoHints                   // only the required fields
)

// Config describes a history. Shares are from 0 to 1.
type Config struct {
	Seed int64
	// Operations counts all of them, the first create of each key included.
	Operations int
	// Clients and Keys are at least 1.
	Clients, Keys int
	Hints         Hints
	// Lag is how many transactions a follower may be behind. With none, an undamaged
	// history is linearizable.
	Lag int
	// Syncs is the share of operations that are a sync, and CAS the share of updates that
	// are conditional on the version that their client last saw.
	Syncs, CAS float64
	// Unknown is the share of updates whose reply is lost. They land at once, late or never.
	Unknown float64
	// Damage is the share of operations that break ZooKeeper's promises: a read is served
	// from before what its session has seen, or an acknowledged write is dropped.
	Damage float64
}

// Header is the first line of every simulated history.
func Header() history.Header {
	return history.Header{Format: history.FormatName, Version: history.FormatVersion, Fresh: true}
}

// Stream yields the history's events in order, in memory that does not grow with it.
func Stream(c Config) iter.Seq[history.Event] {
	return func(yield func(history.Event) bool) { newEnsemble(c).run(yield) }
}

// Events returns the whole history.
func Events(c Config) []history.Event {
	return slices.AppendSeq(make([]history.Event, 0, 2*c.Operations), Stream(c))
}

// Write writes the history as a history.jsonl file.
func Write(w io.Writer, c Config) error {
	buffered := bufio.NewWriterSize(w, 1<<16)
	lines := json.NewEncoder(buffered)
	if err := lines.Encode(Header()); err != nil {
		return err
	}
	for event := range Stream(c) {
		if err := lines.Encode(&event); err != nil {
			return err
		}
	}
	return buffered.Flush()
}
