// Package report turns a checker's findings into what people and CI systems read: terminal
// text, JSON, JUnit XML, Markdown and a self-contained HTML page.
package report

import (
	"errors"
	"io"
	"path/filepath"

	"github.com/zkcheck/zkcheck/checker"
	"github.com/zkcheck/zkcheck/history"
)

// The files that this package writes into a folder.
const (
	ResultFile   = "result.json"
	PageFile     = "report.html"
	MarkdownFile = "report.md"
	JUnitFile    = "junit.xml"
)

// Terminal writes the verdict table and the findings in words.
func Terminal(w io.Writer, r *checker.Result, color bool) error {
	return describeRun(r).document().terminal(w, color)
}

// JSON writes r in the form of result.json.
func JSON(w io.Writer, r *checker.Result) error {
	stored := *r
	stored.Format, stored.Version = resultFormat.Format, resultFormat.Version
	return encodeJSON(w, stored)
}

// ReadResult reads the result.json of one run.
func ReadResult(path string) (*checker.Result, error) {
	return readStored[checker.Result](path, resultFormat)
}

// WriteRun writes every report of one run into dir. It quotes the logs that it finds in
// dir/servers/ID/server.log.
func WriteRun(dir string, h *history.History, r *checker.Result) error {
	run, events := describeRun(r), newChronicle(h.Notes)
	run.explain(dir, events)
	files := []file{
		{ResultFile, func(w io.Writer) error { return JSON(w, r) }},
		{MarkdownFile, run.document().markdown},
		{JUnitFile, run.junit},
		{PageFile, runPage{run, newTimeline(h, events, run.Findings)}.html},
	}
	for _, f := range run.Findings {
		if f.Evidence != nil && f.Evidence.Porcupine != "" {
			files = append(files, file{f.Evidence.Porcupine, func(w io.Writer) error { return checker.Visualize(w, f.Finding) }})
		}
	}
	return writeFiles(dir, files...)
}

// RebuildSummary rewrites the reports of a summary or a read comparison from dir's result.json.
// If that is one run's result, the error is ErrOtherFormat.
func RebuildSummary(dir string) error {
	path := filepath.Join(dir, ResultFile)
	summary, err := ReadSummary(path)
	if err == nil {
		return writeFiles(dir, summary.document(dir).files()...)
	}
	if !errors.Is(err, ErrOtherFormat) {
		return err
	}
	comparison, err := readStored[ReadComparison](path, comparisonFormat)
	if err != nil {
		return err
	}
	return writeFiles(dir, comparison.document(dir).files()...)
}

func (d document) files() []file { return []file{{MarkdownFile, d.markdown}, {PageFile, d.html}} }
