package report

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/zkcheck/zkcheck/checker"
	"github.com/zkcheck/zkcheck/history"
	"github.com/zkcheck/zkcheck/internal/simulate"
)

const maxPageBytes = 5_000_000

// addTurmoil spreads rounds of faults, elections and samples on five servers over h's duration.
func addTurmoil(h *history.History, rounds int) {
	whole, words := extent(h), strings.Repeat("long words ", 30)
	for round := range rounds {
		id, z := 1+round%5, history.Zxid(round+1)<<32
		for _, e := range []history.Event{
			{Type: history.StepNote, Event: history.Started, Detail: words},
			{Type: history.FaultNote, Event: history.Healed, Fault: round},
			{Type: history.FaultNote, Event: history.Started, Fault: round + 1, Name: "kill", Servers: []int{id}, Detail: words},
			{Type: history.ZabNote, Name: "DIFF", Server: 1 + id%5, Peer: id, Zxid: z},
			{Type: history.RoleNote, Event: history.Leader, Server: id, Zxid: z},
			{Type: history.StatusNote, Server: id, Zxid: z},
		} {
			e.Time = whole.from + (whole.to-whole.from)/time.Duration(rounds)*time.Duration(round)
			h.Notes = append(h.Notes, history.Note{Event: e})
		}
	}
}

func TestPageSizeIsBounded(t *testing.T) {
	s := newSample(t, "")
	s.history.Ops[3].End, s.result.Findings[0].Time = 10*time.Hour, 10*time.Hour
	addTurmoil(s.history, 20_000)
	for i := range 200 {
		f := s.result.Findings[0]
		f.Title = fmt.Sprint("finding number ", i)
		s.result.Findings = append(s.result.Findings, f)
	}
	page := readFile(t, s.write(t), PageFile)
	if len(page) > maxPageBytes {
		t.Errorf("the page has %d bytes", len(page))
	}
	wantText(t, page, "finding number 199", "only the first are drawn")
}

func TestTimelineCountsEveryOperation(t *testing.T) {
	h := simulated(t, simulate.Config{Seed: 1, Operations: 5000, Clients: 8, Keys: 3, Lag: 5, Unknown: 0.02})
	for _, origin := range []time.Duration{0, -time.Hour, 1.8e18} {
		for i := range h.Ops {
			h.Ops[i].Start += origin
			h.Ops[i].End += origin
		}
		line, total := newTimeline(h, &chronicle{}, nil), 0
		for b := range line.OK {
			total += int(line.OK[b] + line.NotOK[b])
		}
		if total != len(h.Ops) || len(line.OK) > maxBuckets+1 {
			t.Errorf("origin %s: %d of %d operations in %d buckets", origin, total, len(h.Ops), len(line.OK))
		}
	}
}

// BenchmarkMillionOperations sets building a report against loading and checking its history,
// and measures the page's size and the time that Chromium takes to open it.
func BenchmarkMillionOperations(b *testing.B) {
	var file bytes.Buffer
	must(b, simulate.Write(&file, simulate.Config{Seed: 1, Operations: 1_000_000, Clients: 20, Keys: 10, Lag: 20, Unknown: 0.001, Damage: 0.0001}))
	dir := b.TempDir()
	var loading, checking, building time.Duration
	for b.Loop() {
		began := time.Now()
		h, err := history.Load(bytes.NewReader(file.Bytes()), history.LoadOptions{})
		must(b, err)
		loaded := time.Now()
		r := checker.Check(b.Context(), h, checker.Options{})
		loading, checking = loading+loaded.Sub(began), checking+time.Since(loaded)
		addTurmoil(h, 500)
		began = time.Now()
		must(b, WriteRun(dir, h, r))
		building += time.Since(began)
	}
	b.ReportMetric(building.Seconds()/float64(b.N), "build-s")
	b.ReportMetric(float64(building)/float64(checking), "build/check")
	b.ReportMetric(float64(building)/float64(loading+checking), "build/(load+check)")
	b.ReportMetric(float64(len(readFile(b, dir, PageFile)))/1e6, "page-MB")
	page := openPage(b, startBrowser(b), dir)
	b.ReportMetric(page.MustEval(`() => new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now() / 1000))))`).Num(), "open-s")
}
