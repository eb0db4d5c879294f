package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// These keep a report small enough to attach, however much went wrong.
const (
	maxExplained  = 25 // findings that get evidence
	maxEntries    = 90
	maxLineLength = 400
	// A scenario of up to so many steps is told whole.
	maxWholeScenario = 40
	// runUp is how much is told of the time before a witness and its faults began.
	runUp = time.Second
)

// evidence is what the history and the servers' logs add to a finding.
type evidence struct {
	Witness *witness
	Trees   *table
	Faults  *table
	Entries []entry
	Logs    []*logExcerpt
	// Porcupine is the file name of Porcupine's page.
	Porcupine string

	// servers are those that showed the symptom, and the leaders that synced them meanwhile.
	servers []int
	// witnessed covers the witness, and told also what led to it.
	witnessed, told period
}

// explain adds evidence to the findings.
func (r *runReport) explain(dir string, c *chronicle) {
	explained := r.Findings[:min(len(r.Findings), maxExplained)]
	scripted := r.Result.Run != nil && r.Result.Run.Scenario != "" && len(c.steps) <= maxWholeScenario
	for _, f := range explained {
		f.Evidence = newEvidence(f, c, scripted)
	}
	if run := r.Result.Run; run != nil {
		r.Banner.Notices = addFacts(r.Banner.Notices, "Warning", excerptLogs(dir, run.Started, explained))
	}
}

func newEvidence(f *finding, c *chronicle, scripted bool) *evidence {
	e := &evidence{Witness: newWitness(f.Finding), Trees: treeTable(f.Trees), witnessed: period{f.Time, f.Time}}
	if f.Confirmed {
		e.Porcupine = fmt.Sprintf("porcupine-%d.html", f.Number)
	}
	// A witness may open with a node's creation, long before the order that broke.
	for _, b := range e.Witness.Boxes {
		if b.Before || b.After || f.Broken == nil || !f.Allowed {
			e.witnessed.from = min(e.witnessed.from, b.Start)
		}
	}
	e.servers = slices.Clone(f.Servers)
	for _, s := range c.syncs {
		if e.witnessed.holds(s.start) && slices.Contains(f.Servers, s.learner) {
			e.servers = append(e.servers, s.leader)
		}
	}
	faults := c.inForce(e.witnessed)
	e.Faults = faultTable(faults)
	e.told = e.witnessed
	for _, fault := range faults {
		e.told.from = min(e.told.from, fault.start)
	}
	e.told.from -= runUp
	if scripted {
		e.told = period{-forever, forever}
	}
	if e.Entries = c.entries(e.told); len(e.Entries) > 0 {
		e.Entries = abridge(append(e.Entries, e.witnessEntries(f.Tone)...))
	}
	return e
}

func (e *evidence) witnessEntries(t tone) []entry {
	var entries []entry
	for _, b := range e.Witness.Boxes {
		if !e.told.holds(b.End) || b.barrier() && !b.After {
			continue
		}
		at := b.End
		if b.Unsure {
			at = b.Start
		}
		on := when(!strings.HasSuffix(b.Who, server(b.last.Server)), prefixed(" on ", server(b.last.Server)))
		entries = append(entries, entry{at, "client", "witness", fmt.Sprintf("%s%s: %s → %s", b.Who, on, b.Action, b.Result), tone(when(b.After, string(t)))})
	}
	return entries
}

// abridge sorts entries and, if they are too many, keeps the witness and what lies nearest to it.
func abridge(entries []entry) []entry {
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(a.At, b.At) })
	distance := make([]int, len(entries))
	for i := range distance {
		distance[i] = len(entries)
	}
	for anchor, e := range entries {
		if e.Kind == "client" {
			for i := range distance {
				distance[i] = min(distance[i], max(i-anchor, anchor-i))
			}
		}
	}
	if len(entries) <= maxEntries {
		return entries
	}
	reach := slices.Sorted(slices.Values(distance))[maxEntries]
	var kept []entry
	for i := 0; i < len(entries); {
		if distance[i] < reach {
			kept = append(kept, entries[i])
			i++
			continue
		}
		first := i
		for i < len(entries) && distance[i] >= reach {
			i++
		}
		kept = append(kept, entry{entries[first].At, "gap", "…", count(i-first, "event") + " left out: see the timeline", quiet})
	}
	return kept
}

func faultTable(faults []*fault) *table {
	if len(faults) == 0 {
		return nil
	}
	t := &table{Columns: []column{{"From", true}, {"Until", true}, {Title: "Fault"}, {Title: "Evidence that it took effect"}}}
	for _, f := range faults[:min(len(faults), maxListed)] {
		until, proof := "the end", cell{Text: "none recorded", Tone: quiet}
		if f.end != forever {
			until = moment(f.end)
		}
		if f.evidence != "" {
			proof = cell{Text: clip(f.evidence, maxLineLength)}
		}
		t.add(cell{Text: moment(f.start)}, cell{Text: until}, cell{Text: clip(f.text(), maxLineLength)}, proof)
	}
	if more := len(faults) - maxListed; more > 0 {
		t.add(cell{}, cell{}, cell{Text: "and " + number(more) + " more", Tone: quiet}, cell{})
	}
	return t
}

// blocks is the evidence for formats that cannot draw.
func (e *evidence) blocks() []block {
	var blocks []block
	if len(e.Witness.Boxes) > 0 {
		blocks = append(blocks, block{Label: "Witness", Text: prefixed("The broken order: ", e.Witness.Broken), Table: e.Witness.table()})
	}
	if e.Porcupine != "" {
		blocks = append(blocks, block{Link: &cell{Text: porcupineLabel, Link: e.Porcupine}})
	}
	if e.Trees != nil {
		blocks = append(blocks, block{Label: treesLabel, Table: e.Trees})
	}
	if len(e.Entries) > 0 {
		t := &table{Columns: []column{{"Time", true}, {Title: "Kind"}, {Title: "What happened"}}}
		for _, entry := range e.Entries {
			t.add(cell{Text: moment(entry.At)}, cell{Text: entry.Label}, cell{Text: entry.Text, Tone: entry.Tone})
		}
		blocks = append(blocks, block{Label: entriesLabel, Table: t})
	}
	if e.Faults != nil {
		blocks = append(blocks, block{Label: faultsLabel, Table: e.Faults})
	}
	for _, log := range e.Logs {
		if log.Involved {
			blocks = append(blocks, block{Label: log.Label(), Code: log.text()})
		}
	}
	return blocks
}

// The headings of the evidence.
const (
	porcupineLabel = "Porcupine's view of this witness"
	treesLabel     = "The servers' trees, side by side"
	entriesLabel   = "What led there"
	faultsLabel    = "Faults in force"
)
