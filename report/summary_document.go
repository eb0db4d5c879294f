package report

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/zkcheck/zkcheck/checker"
)

// maxListed bounds the lists of runs that a night's campaign would make endless.
const maxListed = 20

// A summaryReport words a Summary. It links only to files that exist below dir.
type summaryReport struct {
	*Summary
	dir string
}

func (s *Summary) document(dir string) document {
	r := summaryReport{s, dir}
	d := document{Banner: newBanner(s.Verdict, r.sentence(), s.Reasons, s.Warnings), Facts: r.facts()}
	switch s.Kind {
	case Verify:
		d.Blocks = slices.Concat(r.tests(), r.testFindings())
	case Hunt:
		d.Blocks = slices.Concat(r.causes(), r.shrunk(), r.coverage(), r.runs("What was tried"))
	default:
		d.Blocks = slices.Concat(r.causes(), r.matrix(), r.runs("Runs"))
	}
	for _, b := range guaranteeBlocks(s.Guarantees) {
		b.Long = s.Kind == Verify
		d.Blocks = append(d.Blocks, b)
	}
	if s.Command != "" {
		d.Blocks = append(d.Blocks, block{Heading: "Reproduce", Code: s.Command, Long: true})
	}
	return d
}

func (r summaryReport) sentence() string {
	marked := map[Mark][]string{}
	var failing []string
	for _, row := range r.Rows {
		marked[row.Mark] = append(marked[row.Mark], row.name())
		if row.fails() {
			failing = append(failing, row.name())
		}
	}
	if !r.compared() {
		return guaranteesSentence(r.Verdict, r.Guarantees)
	}
	sentence := "No new violation."
	if len(failing) > 0 {
		sentence = "New violations in " + list(failing) + "."
	} else if r.Verdict != checker.Pass {
		sentence = "No new violation was seen, but this is not a pass."
	}
	return join(". ", strings.TrimSuffix(sentence, "."), prefixed("Perhaps new: ", list(marked[Unclear])),
		prefixed("Shared with the baseline: ", list(marked[Shared])), prefixed("Fixed: ", list(marked[Fixed]))) + "."
}

func (r summaryReport) facts() []Fact {
	var builds, baselines []string
	var all tally
	note := func(names []string, o *Outcome) []string {
		if o == nil || slices.Contains(names, o.Build) {
			return names
		}
		return append(names, o.Build)
	}
	for _, row := range r.Rows {
		all.add(row, r.silentControl(&row))
		// A row without a baseline among rows that have one mixes both builds.
		if row.Baseline != nil || len(baselines) == 0 {
			builds, baselines = note(builds, row.Outcome), note(baselines, row.Baseline)
		}
	}
	facts := addFacts(addFacts(nil, "ZooKeeper", builds), "Baseline", baselines)
	facts = append(facts, r.Facts...)
	if r.Shards != nil {
		facts = addFact(facts, "Holds", fmt.Sprintf("%s of %d", cmp.Or(numbered("shard", r.Shards.Present), "none"), r.Shards.Total))
	}
	facts = addFact(facts, "Runs", all.cell().Text)
	if r.Duration > 0 {
		facts = addFact(facts, "Took", length(r.Duration))
	}
	return facts
}

// fileLink points to the first of the named files that exists below dir.
func fileLink(dir string, names ...string) string {
	for _, name := range names {
		if dir == "" || !filepath.IsLocal(name) {
			continue
		}
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return (&url.URL{Path: name}).String()
		}
	}
	return ""
}

// runLink points to the report of a run below dir, or to its result if only that was kept.
func runLink(dir, run string) string {
	if run == "" {
		return ""
	}
	return fileLink(dir, path.Join(run, PageFile), path.Join(run, ResultFile))
}

func (r summaryReport) runLink(o *Outcome) string {
	if o == nil {
		return ""
	}
	return runLink(r.dir, o.Dir)
}

func (r summaryReport) outcomeCell(o *Outcome, control bool) cell {
	if o == nil {
		return cell{Text: "not run", Tone: quiet}
	}
	c := cell{Text: string(o.Verdict), Tone: verdictTone(o.Verdict), Link: r.runLink(o)}
	switch {
	case control && o.failed():
		c.Text, c.Tone = "fired, as it should", good
	case control && r.Kind != Campaign:
		c.Text, c.Tone = "did not fire", undecided
	case len(o.Causes) > 0:
		c.Text += ": " + string(o.Causes[0].Guarantee)
	case o.passed() && o.violated(checker.SyncReads):
		c.Text += ", stale after sync (allowed)"
	}
	return c
}

var upstreamIssue = regexp.MustCompile(`^ZOOKEEPER-\d+$`)

func issueCell(issue string) cell {
	if !upstreamIssue.MatchString(issue) {
		return cell{Text: issue}
	}
	return cell{Text: issue, Link: "https://issues.apache.org/jira/browse/" + issue}
}

var markTones = map[Mark]tone{New: bad, Shared: undecided, Unclear: undecided, Fixed: good}

func (r summaryReport) tests() []block {
	compared := r.compared()
	t := &table{Columns: columns("Test", "Outcome", "Upstream")}
	if compared {
		t.Columns = columns("Test", "Candidate", "Baseline", "Change", "Upstream")
	}
	for _, row := range r.Rows {
		cells := []cell{{Text: row.name()}, r.outcomeCell(row.Outcome, row.Control)}
		if compared {
			var baseline cell
			if row.Baseline != nil {
				baseline = r.outcomeCell(row.Baseline, row.Control)
			}
			cells = append(cells, baseline, cell{Text: string(row.Mark), Tone: markTones[row.Mark]})
		}
		t.add(append(cells, issueCell(row.Issue))...)
	}
	return []block{{Heading: "Tests", Table: t}}
}

func (r summaryReport) testFindings() []block {
	var blocks []block
	for _, row := range r.Rows {
		if row.Control || !row.Outcome.failed() || len(row.Outcome.Causes) == 0 {
			continue
		}
		cause := row.Outcome.Causes[0]
		b := r.causeBlock(cause, row.Outcome)
		b.Subheading = join(", ", row.name(), string(row.Mark)) + ": " + cause.Title
		for _, other := range row.Outcome.Causes[1:] {
			b.Items = append(b.Items, "Also: "+other.Title)
		}
		blocks = append(blocks, b)
	}
	return headed(brokenHeading, bad, blocks)
}

func (r summaryReport) causeBlock(c Cause, o *Outcome) block {
	b := block{Subheading: c.Title, Text: c.Story, Code: o.Command}
	if link := r.runLink(o); link != "" {
		b.Link = &cell{Text: "Open this run's report", Link: link}
	}
	return b
}

func headed(heading string, t tone, blocks []block) []block {
	if len(blocks) == 0 {
		return nil
	}
	return append([]block{{Heading: heading, Tone: t}}, blocks...)
}

// causes groups the findings of all runs by guarantee and symptom.
func (r summaryReport) causes() []block {
	type group struct {
		example Cause
		rows    []*Row
	}
	var groups []group
	for i := range r.Rows {
		row := &r.Rows[i]
		if row.Control || row.Outcome == nil {
			continue
		}
		for _, c := range row.Outcome.Causes {
			at := slices.IndexFunc(groups, func(g group) bool { return g.example.alike(c) })
			if at < 0 {
				groups = append(groups, group{c, []*Row{row}})
			} else if g := &groups[at]; g.rows[len(g.rows)-1] != row {
				g.rows = append(g.rows, row)
			}
		}
	}
	var blocks []block
	for _, g := range groups {
		b := r.causeBlock(g.example, g.rows[0].Outcome)
		b.Subheading = fmt.Sprintf("%s (%s), in %s", g.example.Guarantee, g.example.Kind, count(len(g.rows), "run"))
		t := &table{Columns: columns("Run", "Folder")}
		for _, row := range g.rows[:min(len(g.rows), maxListed)] {
			t.add(cell{Text: row.name()}, cell{Text: row.Outcome.Dir, Link: r.runLink(row.Outcome)})
		}
		if more := len(g.rows) - maxListed; more > 0 {
			t.add(cell{Text: "and " + number(more) + " more", Tone: quiet}, cell{})
		}
		blocks = append(blocks, b, block{Table: t})
	}
	return headed(brokenHeading, bad, blocks)
}

// A tally counts the outcomes of some rows.
type tally struct {
	passed, failed, undecided, fired, unreached int
	// worst is the run that most deserves a look.
	worst *Outcome
}

func (t *tally) add(row Row, silent bool) {
	switch o := row.Outcome; {
	case o == nil:
		t.unreached++
	case row.Control && o.failed():
		t.fired++
	case o.failed():
		if t.failed++; t.failed == 1 {
			t.worst = o
		}
	case o.passed() && !silent:
		t.passed++
	default:
		t.undecided++
		t.worst = cmp.Or(t.worst, o)
	}
}

func (t *tally) cell() cell {
	var c cell
	for _, part := range []struct {
		n    int
		word string
		tone tone
	}{{t.failed, "failed", bad}, {t.undecided, "inconclusive", undecided}, {t.passed, "passed", good}, {t.fired, "fired as intended", good}, {t.unreached, "not reached", quiet}} {
		if part.n > 0 {
			c.Text, c.Tone = join(", ", c.Text, number(part.n)+" "+part.word), cmp.Or(c.Tone, part.tone)
		}
	}
	return c
}

// matrix has a row per workload and faults, and a column per release. A cell tallies its seeds.
func (r summaryReport) matrix() []block {
	type test struct{ workload, faults string }
	var tests []test
	var releases []string
	tallies := map[test]map[string]tally{}
	for _, row := range r.Rows {
		key := test{cmp.Or(row.Workload, row.Name), cmp.Or(join("+", row.Faults...), "none")}
		if tallies[key] == nil {
			tests, tallies[key] = append(tests, key), map[string]tally{}
		}
		if !slices.Contains(releases, row.Release) {
			releases = append(releases, row.Release)
		}
		t := tallies[key][row.Release]
		t.add(row, r.silentControl(&row))
		tallies[key][row.Release] = t
	}
	slices.SortFunc(tests, func(a, b test) int {
		return cmp.Or(cmp.Compare(a.workload, b.workload), cmp.Compare(a.faults, b.faults))
	})
	matrix := &table{Columns: columns(append([]string{"Workload", "Faults"}, releases...)...)}
	for _, key := range tests {
		cells := []cell{{Text: key.workload}, {Text: key.faults}}
		for _, release := range releases {
			t := tallies[key][release]
			c := t.cell()
			c.Link = r.runLink(t.worst)
			cells = append(cells, c)
		}
		matrix.add(cells...)
	}
	return []block{{Heading: "Matrix", Table: matrix}}
}

// runs lists the runs, the failed and the undecided first.
func (r summaryReport) runs(heading string) []block {
	const maxRuns = 2000
	urgency := func(row Row) int {
		switch {
		case row.Outcome == nil:
			return 3
		case row.Outcome.passed():
			return 2
		case row.Outcome.failed():
			return 0
		default:
			return 1
		}
	}
	rows := slices.SortedStableFunc(slices.Values(r.Rows), func(a, b Row) int { return urgency(a) - urgency(b) })
	b := block{Heading: heading, Long: true, Table: &table{Columns: []column{{Title: "Run"}, {Title: "Outcome"}, {"Operations", true}, {Title: "Notes"}}}}
	if len(rows) > maxRuns {
		b.Text = fmt.Sprintf("These are %s of %s; %s has them all.", number(maxRuns), count(len(rows), "run"), ResultFile)
		rows = rows[:maxRuns]
	}
	for _, row := range rows {
		operations, notes := "", row.About
		if o := row.Outcome; o != nil {
			operations, notes = number(o.Operations), join("; ", notes, join("; ", o.Reasons...))
		}
		b.Table.add(cell{Text: row.name()}, r.outcomeCell(row.Outcome, row.Control), cell{Text: operations}, cell{Text: notes})
	}
	return []block{b}
}

func (r summaryReport) shrunk() []block {
	var blocks []block
	for _, row := range r.Rows {
		s := row.Shrunk
		if s == nil {
			continue
		}
		b := block{Subheading: row.name(), Code: s.Command,
			Text: fmt.Sprintf("Shrunk from %s to %s, which reproduced the finding in %s of %s.", count(s.FromSteps, "step"), number(s.Steps), number(s.Reproduced), count(s.Replays, "replay"))}
		if link := fileLink(r.dir, s.File); link != "" {
			b.Link = &cell{Text: s.File, Link: link}
		}
		blocks = append(blocks, b, block{Code: s.Scenario, Long: true})
	}
	return headed("Shrunk scenarios", "", blocks)
}

func (r summaryReport) coverage() []block {
	if len(r.Coverage) == 0 {
		return nil
	}
	t := &table{Columns: []column{{Title: "Reached"}, {"Times", true}}}
	for _, c := range r.Coverage {
		t.add(cell{Text: c.Name}, cell{Text: number(c.Count)})
	}
	return []block{{Heading: "Coverage", Text: "Reached " + count(len(r.Coverage), "distinct state") + "."}, {Table: t, Long: true}}
}
