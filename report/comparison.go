package report

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"github.com/zkcheck/zkcheck/checker"
	"github.com/zkcheck/zkcheck/history"
)

// ReadComparison is the result.json of compare-reads: what each way to a fresh read costs
// under the same partition.
type ReadComparison struct {
	Verdict  checker.Verdict `json:"verdict"`
	Reasons  []string        `json:"reasons,omitempty"`
	Warnings []string        `json:"warnings,omitempty"`
	// Guarantees are merged over the strategies' histories, if those were checked.
	Guarantees []checker.GuaranteeResult `json:"guarantees,omitempty"`
	Run        *history.Run              `json:"run,omitempty"`
	// Partition is how long the follower was cut off under each strategy.
	Partition  time.Duration  `json:"partition"`
	Strategies []ReadStrategy `json:"strategies"`
}

// ReadStrategy is one strategy's measurements.
type ReadStrategy struct {
	Name  string `json:"name"`
	About string `json:"about,omitempty"`
	// Dir is the strategy's run folder relative to the comparison's, if it has one.
	Dir        string `json:"dir,omitempty"`
	Reads      int    `json:"reads"`
	StaleReads int    `json:"staleReads"`
	// WorstStaleness holds the maximum of each measure, which may come from different reads.
	WorstStaleness Staleness   `json:"worstStaleness"`
	ReadLatency    Percentiles `json:"readLatency"`
	WriteLatency   Percentiles `json:"writeLatency"`
	// ReadAvailability and WriteAvailability are from 0 to 1, during the partition.
	ReadAvailability  float64 `json:"readAvailability"`
	WriteAvailability float64 `json:"writeAvailability"`
	// Visibility is the lag from a write's acknowledgement until every server shows it.
	Visibility Percentiles `json:"visibility"`
}

// Percentiles sum up a set of durations.
type Percentiles struct {
	P50 time.Duration `json:"p50"`
	P99 time.Duration `json:"p99"`
	Max time.Duration `json:"max"`
}

// NewPercentiles sorts samples and sums them up by nearest rank. No samples give zeros.
func NewPercentiles(samples []time.Duration) Percentiles {
	if len(samples) == 0 {
		return Percentiles{}
	}
	slices.Sort(samples)
	rank := func(percent int) time.Duration { return samples[(len(samples)*percent+99)/100-1] }
	return Percentiles{rank(50), rank(99), rank(100)}
}

// WriteComparison writes result.json, report.html and report.md into dir.
func WriteComparison(dir string, c *ReadComparison) error {
	result := file{ResultFile, func(w io.Writer) error {
		return encodeJSON(w, storedComparison{comparisonFormat, c})
	}}
	return writeFiles(dir, append(c.document(dir).files(), result)...)
}

// ComparisonTerminal writes the comparison's table.
func ComparisonTerminal(w io.Writer, c *ReadComparison, color bool) error {
	return c.document("").terminal(w, color)
}

// A measure is a row of the comparison's table and, if it has a size, a panel of its chart.
type measure struct {
	title string
	text  func(ReadStrategy) string
	size  func(ReadStrategy) float64
	// full is the size of a full bar, or zero for the largest size.
	full float64
}

func durationMeasure(title string, charted bool, of func(ReadStrategy) time.Duration) measure {
	m := measure{title: title, text: func(s ReadStrategy) string { return length(of(s)) }}
	if charted {
		m.size = func(s ReadStrategy) float64 { return float64(of(s)) }
	}
	return m
}

func shareMeasure(title string, of func(ReadStrategy) float64) measure {
	return measure{title, func(s ReadStrategy) string { return fmt.Sprintf("%.0f%%", 100*of(s)) }, of, 1}
}

var measures = []measure{
	{title: "Reads", text: func(s ReadStrategy) string { return number(s.Reads) }},
	{title: "Stale reads", text: func(s ReadStrategy) string { return number(s.StaleReads) }, size: func(s ReadStrategy) float64 { return float64(s.StaleReads) }},
	durationMeasure("Worst staleness, time", true, func(s ReadStrategy) time.Duration { return s.WorstStaleness.Time }),
	{title: "Worst staleness, versions", text: func(s ReadStrategy) string { return number(s.WorstStaleness.Versions) }},
	durationMeasure("Read latency, p50", true, func(s ReadStrategy) time.Duration { return s.ReadLatency.P50 }),
	durationMeasure("Read latency, p99", true, func(s ReadStrategy) time.Duration { return s.ReadLatency.P99 }),
	durationMeasure("Write latency, p50", true, func(s ReadStrategy) time.Duration { return s.WriteLatency.P50 }),
	durationMeasure("Write latency, p99", true, func(s ReadStrategy) time.Duration { return s.WriteLatency.P99 }),
	shareMeasure("Read availability in the partition", func(s ReadStrategy) float64 { return s.ReadAvailability }),
	shareMeasure("Write availability in the partition", func(s ReadStrategy) float64 { return s.WriteAvailability }),
	durationMeasure("Lag until on all servers, p50", false, func(s ReadStrategy) time.Duration { return s.Visibility.P50 }),
	durationMeasure("Lag until on all servers, p99", false, func(s ReadStrategy) time.Duration { return s.Visibility.P99 }),
	durationMeasure("Lag until on all servers, worst", true, func(s ReadStrategy) time.Duration { return s.Visibility.Max }),
}

func (c *ReadComparison) document(dir string) document {
	figures := &table{Columns: columns("Measure")}
	legend := &table{Columns: columns("Strategy", "What it does")}
	var stale, fresh []string
	for _, s := range c.Strategies {
		figures.Columns = append(figures.Columns, column{s.Name, true})
		legend.add(cell{Text: s.Name, Link: runLink(dir, s.Dir)}, cell{Text: s.About})
		if s.StaleReads > 0 {
			stale = append(stale, s.Name)
		} else if s.Reads > 0 {
			fresh = append(fresh, s.Name)
		}
	}
	chart := &barChart{}
	for _, m := range measures {
		row := []cell{{Text: m.title}}
		for _, s := range c.Strategies {
			row = append(row, cell{Text: m.text(s)})
		}
		figures.add(row...)
		if m.size != nil {
			chart.Panels = append(chart.Panels, m.panel(c.Strategies))
		}
	}
	sentence := join(". ", prefixed("Stale reads under: ", list(stale)), prefixed("No stale read under: ", list(fresh)))
	return document{
		Banner: newBanner(c.Verdict, cmp.Or(sentence, "No read completed")+".", c.Reasons, c.Warnings),
		Facts:  addFact(runFacts(c.Run), "Partition", "one follower cut off for "+length(c.Partition)+" under each strategy"),
		Blocks: []block{{Heading: "Strategies", Table: legend}, {Heading: "What fresh reads cost", Chart: chart, Table: figures}},
	}
}

func (m measure) panel(strategies []ReadStrategy) barPanel {
	full := max(m.full, math.SmallestNonzeroFloat64)
	for _, s := range strategies {
		full = max(full, m.size(s))
	}
	p := barPanel{Title: m.title, Note: "shorter is better"}
	if m.full > 0 {
		p.Note = "longer is better"
	}
	for _, s := range strategies {
		p.Bars = append(p.Bars, bar{s.Name, m.text(s), math.Round(1000*m.size(s)/full) / 10})
	}
	return p
}
