package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/zkcheck/zkcheck/checker"
	"github.com/zkcheck/zkcheck/history"
)

const (
	brokenHeading  = "Promised and broken"
	allowedHeading = "Allowed, but may surprise you"
	controlNotice  = "This run breaks one of ZooKeeper's assumptions on purpose, to prove that the checks can fire. A violation here is expected, and is no bug in ZooKeeper."
)

// A runReport is the wording of one run, from which every format is drawn.
type runReport struct {
	Result   *checker.Result
	Banner   banner
	Facts    []Fact
	Findings []*finding
	Groups   []findingGroup
	Command  string
}

type findingGroup struct {
	Heading  string
	Tone     tone
	Findings []*finding
}

type finding struct {
	checker.Finding
	Number int
	// Scope says which guarantees this breaks, where, and how often.
	Scope string
	Tone  tone
	// Evidence is nil where only the result is at hand.
	Evidence *evidence
}

func describeRun(r *checker.Result) *runReport {
	run := &runReport{Result: r, Banner: runBanner(r), Facts: append(runFacts(r.Run), statsFacts(r.Stats)...)}
	if r.Run != nil {
		run.Command = r.Run.Command
	}
	groups := []findingGroup{{Heading: brokenHeading, Tone: bad}, {Heading: "Required and broken", Tone: bad}, {Heading: allowedHeading, Tone: allowed}}
	for i, f := range r.Findings {
		described := &finding{Finding: f, Number: i + 1, Scope: scope(f)}
		run.Findings = append(run.Findings, described)
		group := &groups[0]
		if f.Allowed {
			group = &groups[2]
		} else if !slices.ContainsFunc(r.Guarantees, func(g checker.GuaranteeResult) bool { return g.Promised && breaks(f, g.Name) }) {
			group = &groups[1]
		}
		described.Tone = group.Tone
		group.Findings = append(group.Findings, described)
	}
	run.Groups = slices.DeleteFunc(groups, func(g findingGroup) bool { return len(g.Findings) == 0 })
	return run
}

func breaks(f checker.Finding, name checker.Guarantee) bool {
	return f.Guarantee == name || slices.Contains(f.Also, name)
}

func scope(f checker.Finding) string {
	broken := list(append([]checker.Guarantee{f.Guarantee}, f.Also...))
	lead := "Breaks " + broken + "."
	if f.Allowed {
		lead = "Concerns " + broken + "; ZooKeeper allows it."
	}
	times := cmp.Or(when(f.Count > 1, count(f.Count, "time")), "once")
	seen := join(" ", "Seen", times, prefixed("on ", numbered("server", f.Servers))) + "."
	if f.Confirmed {
		seen += " Porcupine confirms the witness."
	}
	return lead + " " + seen
}

func runBanner(r *checker.Result) banner {
	guarantees := r.Guarantees
	if len(r.Findings) > 0 {
		// The sentence leads with the guarantee that best names the first cause.
		if i := slices.IndexFunc(guarantees, func(g checker.GuaranteeResult) bool { return g.Name == r.Findings[0].Guarantee }); i > 0 {
			guarantees = slices.Concat(guarantees[i:i+1], guarantees[:i], guarantees[i+1:])
		}
	}
	b := newBanner(r.Verdict, guaranteesSentence(r.Verdict, guarantees), r.Reasons, r.Warnings)
	if r.Run != nil && r.Run.Control {
		b.Notices = slices.Insert(b.Notices, 0, Fact{"Control run", controlNotice})
	}
	return b
}

func newBanner(v checker.Verdict, sentence string, reasons, warnings []string) banner {
	return banner{
		Word: strings.ToUpper(string(v)), Tone: verdictTone(v), Sentence: sentence,
		Notices: addFacts(addFacts(nil, "Undecided", reasons), "Warning", warnings),
	}
}

func guaranteesSentence(v checker.Verdict, guarantees []checker.GuaranteeResult) string {
	var held int
	var broken, surprising []checker.Guarantee
	kind := "promised guarantee"
	for _, g := range guarantees {
		if g.Required && !g.Promised {
			kind = "required guarantee"
		}
		switch {
		case g.Status == checker.Held && counts(g):
			held++
		case g.Status == checker.Violated && counts(g):
			broken = append(broken, g.Name)
		case g.Status == checker.Violated:
			surprising = append(surprising, g.Name)
		}
	}
	switch {
	case v == checker.Fail:
		return fmt.Sprintf("%s broken: %s.", count(len(broken), kind), list(broken))
	case v != checker.Pass:
		return "No " + kind + " was seen to break, but this is not a pass."
	case len(surprising) > 0:
		return fmt.Sprintf("%s held. ZooKeeper does not promise %s, which did not hold.", count(held, kind), list(surprising))
	default:
		return count(held, kind) + " held."
	}
}

// counts says whether g bears on the verdict.
func counts(g checker.GuaranteeResult) bool { return g.Promised || g.Required }

// buildName is the most exact name of what was tested.
func buildName(run *history.Run) string {
	if run == nil {
		return ""
	}
	build := cmp.Or(run.Build, run.Release)
	if build == "" || run.ServerVersion == "" {
		return build + run.ServerVersion
	}
	return run.ServerVersion + ", from " + build
}

func runFacts(run *history.Run) []Fact {
	if run == nil {
		return nil
	}
	some := func(n int, noun string) string { return when(n > 0, count(n, noun)) }
	facts := addFact(nil, "ZooKeeper", buildName(run))
	facts = addFact(facts, "Ensemble", join(", ", some(run.Servers, "server"), some(run.Observers, "observer"), prefixed("backend ", run.Backend)))
	var settings []string
	for _, key := range slices.Sorted(maps.Keys(run.Settings)) {
		settings = append(settings, key+"="+run.Settings[key])
	}
	facts = addFact(facts, "Settings", join(", ", settings...))
	facts = addFact(facts, "Test", join(", ", prefixed("scenario ", run.Scenario), prefixed("workload ", run.Workload),
		some(run.Clients, "client"), prefixed("faults ", strings.Join(run.Faults, "+")), fmt.Sprint("seed ", run.Seed)))
	return addFact(facts, "Written for", run.Issue)
}

func statsFacts(s checker.Stats) []Fact {
	facts := []Fact{{"History", fmt.Sprintf("%s%s from %s: %s ok, %s failed, %s unknown",
		count(s.Operations, "operation"), when(s.Duration > 0, " in "+length(s.Duration)), count(s.Sessions, "session"), number(s.OK), number(s.Failed), number(s.Unknown))}}
	if s.Faults > 0 {
		facts = addFact(facts, "Faults", fmt.Sprintf("%s applied, %s confirmed to have taken effect", number(s.Faults), number(s.ConfirmedFaults)))
	}
	if s.Moves+s.RefusedMoves > 0 {
		facts = addFact(facts, "Moves", fmt.Sprintf("%s between servers, %s refused", count(s.Moves, "session move"), number(s.RefusedMoves)))
	}
	return facts
}

func statusCell(g checker.GuaranteeResult) cell {
	c := cell{Text: string(g.Status), Tone: undecided}
	switch {
	case g.Status == checker.Held:
		c.Tone = good
	case g.Status == checker.Untested:
		c.Tone = quiet
	case g.Status == checker.Violated && counts(g):
		c.Tone = bad
	case g.Status == checker.Violated:
		c = cell{Text: "violated (allowed)", Tone: allowed}
	}
	return c
}

func promise(g checker.GuaranteeResult) string {
	switch {
	case g.Promised:
		return "yes"
	case g.Required:
		return "no, but required"
	default:
		return "no"
	}
}

// guaranteeBlocks is the verdict table. Untested guarantees are only named, below it.
func guaranteeBlocks(guarantees []checker.GuaranteeResult) []block {
	t := &table{Columns: append(columns("Guarantee", "Promised", "Status"), column{"Checked", true}, column{"Violations", true})}
	var untested []checker.Guarantee
	var notes []string
	for _, g := range guarantees {
		if g.Status == checker.Untested {
			untested = append(untested, g.Name)
			continue
		}
		t.add(cell{Text: string(g.Name)}, cell{Text: promise(g)}, statusCell(g), cell{Text: number(g.Checked)}, cell{Text: number(g.Violations)})
		if g.Status == checker.Unknown && g.Reason != "" {
			notes = append(notes, fmt.Sprintf("%s is unknown: %s", g.Name, g.Reason))
		}
	}
	if len(untested) > 0 {
		notes = append(notes, "Untested: "+list(untested)+".")
	}
	var blocks []block
	if len(t.Rows) > 0 {
		blocks = append(blocks, block{Heading: "Guarantees", Table: t})
	}
	for _, note := range notes {
		blocks = append(blocks, block{Text: note})
	}
	return blocks
}

func (r *runReport) document() document {
	d := document{Banner: r.Banner, Facts: r.Facts, Blocks: guaranteeBlocks(r.Result.Guarantees)}
	for _, group := range r.Groups {
		d.Blocks = append(d.Blocks, block{Heading: group.Heading, Tone: group.Tone})
		for _, f := range group.Findings {
			d.Blocks = append(d.Blocks, f.blocks()...)
		}
	}
	if r.Command != "" {
		d.Blocks = append(d.Blocks, block{Heading: "Reproduce", Code: r.Command, Long: r.Result.Verdict == checker.Pass})
	}
	return d
}

func (f *finding) blocks() []block {
	blocks := []block{{Subheading: fmt.Sprintf("%d. %s", f.Number, f.Title), Text: f.Story}, {Text: f.Scope}}
	if f.Evidence != nil {
		blocks = append(blocks, f.Evidence.blocks()...)
	}
	return blocks
}
