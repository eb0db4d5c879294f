package report

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	maxLogLines = 14 // for each server and finding
	logTime     = "2006-01-02T15:04:05.000Z"
	// A server may log the cause of a reply just after sending it.
	logGrace = 200 * time.Millisecond
)

// logClues are what ZooKeeper logs at the turning points of a recovery, most telling first.
// A line that has none is left out, unless it is a warning, an error or names a zxid of the witness.
var logClues = [][]string{
	{"Truncating log", "Sending TRUNC", "Sending DIFF", "Sending snapshot", "Getting a diff", "Getting a snapshot",
		"Synchronizing with", "Using committedLog", "Use txnlog", "Refusing session", "Got zxid", "Reading snapshot", "digest mismatch", "Digests are not matching",
		"out of order", "is less than our"},
	{"LEADING", "FOLLOWING", "OBSERVING", "Have quorum of supporters", "Snapshotting", "Snapshot loaded", "received NEWLEADER",
		"Set the current epoch", "New election", "Expiring session", "Shutdown called"},
}

// logChatter is logged by every election and connection, however it ends.
var logChatter = []string{"Notification", "QuorumCnxManager", "ELECTION TOOK", "request from old client"}

// A logExcerpt is the lines of one server's log that bear most on one finding.
type logExcerpt struct {
	Server int
	// Involved says that the server is one of the evidence's.
	Involved bool
	Lines    []logLine

	within period
	zxids  [][]byte
	// repeats counts each clue so far, so that one chatty message cannot crowd out the rest.
	repeats map[string]int
}

type logLine struct {
	At     time.Duration
	Number int
	Text   string
	// Decisive marks the most telling kind of line.
	Decisive bool
	rank     int
}

// Label names the excerpt.
func (x *logExcerpt) Label() string { return "From " + x.Path() }

// Path is the whole log's place in the run folder.
func (x *logExcerpt) Path() string { return fmt.Sprintf("servers/%d/server.log", x.Server) }

func (x *logExcerpt) text() string {
	var b strings.Builder
	for _, line := range x.Lines {
		fmt.Fprintf(&b, "%s  %s\n", moment(line.At), line.Text)
	}
	return b.String()
}

// excerptLogs reads each server's log once for all findings, and returns what it could not read.
func excerptLogs(dir string, started time.Time, findings []*finding) (problems []string) {
	if len(findings) == 0 {
		return nil
	}
	// A history from another client has no servers' folder.
	folders, _ := os.ReadDir(filepath.Join(dir, "servers"))
	var ids []int
	for _, folder := range folders {
		if id, err := strconv.Atoi(folder.Name()); err == nil {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	for _, id := range ids {
		excerpts := make([]*logExcerpt, len(findings))
		for i, f := range findings {
			excerpts[i] = newLogExcerpt(id, f)
		}
		if err := scanLog(filepath.Join(dir, excerpts[0].Path()), started, excerpts); err != nil {
			problems = append(problems, fmt.Sprintf("the log of server %d could not be read: %v", id, cmp.Or(errors.Unwrap(err), err)))
		}
		for i, x := range excerpts {
			if len(x.Lines) > 0 {
				findings[i].Evidence.Logs = append(findings[i].Evidence.Logs, x)
			}
		}
	}
	return problems
}

func newLogExcerpt(id int, f *finding) *logExcerpt {
	e := f.Evidence
	x := &logExcerpt{Server: id, Involved: len(e.servers) == 0 || slices.Contains(e.servers, id), repeats: map[string]int{},
		within: period{max(0, e.witnessed.from-logGrace), e.witnessed.to + logGrace}}
	for _, b := range e.Witness.Boxes {
		if b.last.Zxid != 0 {
			x.zxids = append(x.zxids, []byte(b.last.Zxid.String()))
		}
	}
	return x
}

func scanLog(path string, started time.Time, excerpts []*logExcerpt) error {
	log, err := os.Open(path)
	if err != nil {
		return err
	}
	defer log.Close()
	lines := bufio.NewReaderSize(log, 1<<16)
	for number := 1; ; number++ {
		line, more, err := lines.ReadLine()
		if at, text, ok := splitLogLine(line); ok {
			for _, x := range excerpts {
				x.offer(at.Sub(started), number, text)
			}
		}
		for more && err == nil {
			_, more, err = lines.ReadLine()
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// splitLogLine refuses lines without a time, such as those of a stack trace.
func splitLogLine(line []byte) (at time.Time, text []byte, ok bool) {
	if len(line) <= len(logTime) || line[len(logTime)-1] != 'Z' {
		return at, nil, false
	}
	at, err := time.Parse(time.RFC3339, string(line[:len(logTime)]))
	return at, bytes.TrimSpace(line[len(logTime):]), err == nil
}

// offer keeps the line if it ranks among the best so far. Of equals, the earlier stays: the
// first recovery after a write is the one that decides its fate.
func (x *logExcerpt) offer(at time.Duration, number int, text []byte) {
	if !x.within.holds(at) {
		return
	}
	clue, rank := x.clue(text)
	if clue == "" {
		return
	}
	decisive := rank == 0
	const freeRepeats = 3
	rank += x.repeats[clue] / freeRepeats
	x.repeats[clue]++
	if len(x.Lines) == maxLogLines {
		worst := 0
		for i, line := range x.Lines {
			if line.rank >= x.Lines[worst].rank {
				worst = i
			}
		}
		if x.Lines[worst].rank <= rank {
			return
		}
		x.Lines = slices.Delete(x.Lines, worst, worst+1)
	}
	x.Lines = append(x.Lines, logLine{at, number, clip(string(text), maxLineLength), decisive, rank})
}

// clue says why a line matters, and how much: the lower the rank, the more.
func (x *logExcerpt) clue(text []byte) (clue string, rank int) {
	// A follower's first proposal always surprises it: it "expected 0x1".
	if bytes.HasSuffix(text, []byte("expected 0x1")) || slices.ContainsFunc(logChatter, func(chatter string) bool { return bytes.Contains(text, []byte(chatter)) }) {
		return "", 0
	}
	for rank, clues := range logClues {
		for _, clue := range clues {
			if bytes.Contains(text, []byte(clue)) {
				return clue, rank
			}
		}
	}
	switch {
	case slices.ContainsFunc(x.zxids, func(z []byte) bool { return bytes.Contains(text, z) }):
		return "zxid", len(logClues) - 1
	case bytes.HasPrefix(text, []byte("ERROR")):
		return "ERROR", len(logClues) - 1
	case bytes.HasPrefix(text, []byte("WARN")):
		return "WARN", len(logClues)
	}
	return "", 0
}
