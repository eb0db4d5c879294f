package report

import "github.com/zkcheck/zkcheck/checker"

// A document is a report's wording and structure, free of any format. Its strings are plain
// text: each renderer escapes all of them, so nothing else in this package has to.
type document struct {
	Banner banner
	Facts  []Fact
	Blocks []block
}

// Fact is one labelled line at the head of a report.
type Fact struct {
	Label string `json:"label"`
	Value string `json:"value"`
}

// A banner is the verdict, with one sentence on what it means.
type banner struct {
	Word     string
	Tone     tone
	Sentence string
	// Notices qualify the verdict: why it is inconclusive, or that the run is a control.
	Notices []Fact
}

// A block has any of these parts, which are shown in this order.
type block struct {
	Heading    string
	Subheading string
	Tone       tone
	Label      string
	Text       string
	Items      []string
	Chart      *barChart
	Table      *table
	Code       string
	Link       *cell
	// Long marks a block that the terminal leaves to the files.
	Long bool
}

type table struct {
	Columns []column
	Rows    [][]cell
}

type column struct {
	Title   string
	Numeric bool
}

type cell struct {
	Text string
	Tone tone
	// Link is a URL, already escaped.
	Link string
}

// A barChart is drawn by the HTML page alone, so it only repeats figures from a table.
type barChart struct {
	Panels []barPanel
}

type barPanel struct {
	Title, Note string
	Bars        []bar
}

type bar struct {
	Label, Text string
	Percent     float64
}

// A tone colours text that already says the same in words.
type tone string

const (
	good      tone = "good"
	bad       tone = "bad"
	undecided tone = "undecided"
	allowed   tone = "allowed"
	quiet     tone = "quiet"
)

func verdictTone(v checker.Verdict) tone {
	switch v {
	case checker.Pass:
		return good
	case checker.Fail:
		return bad
	default:
		return undecided
	}
}

func columns(titles ...string) []column {
	all := make([]column, len(titles))
	for i, title := range titles {
		all[i].Title = title
	}
	return all
}

func (t *table) add(row ...cell) { t.Rows = append(t.Rows, row) }

// addFact leaves out a fact that has no value.
func addFact(facts []Fact, label, value string) []Fact {
	if value == "" {
		return facts
	}
	return append(facts, Fact{label, value})
}

func addFacts(facts []Fact, label string, values []string) []Fact {
	for _, value := range values {
		facts = addFact(facts, label, value)
	}
	return facts
}
