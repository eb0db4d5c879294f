package report

import (
	"encoding/xml"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/zkcheck/zkcheck/checker"
	"github.com/zkcheck/zkcheck/history"
)

// markup would end a script, a table cell, a code fence and a line, and recolour a terminal.
const markup = "</script><img id=injected src=x> ]]> | [link](http://example.invalid) *em*\n```\n# heading\x1b[31m\u202e"

func terminalText(t *testing.T, r *checker.Result, color bool) string {
	t.Helper()
	var b strings.Builder
	must(t, Terminal(&b, r, color))
	return b.String()
}

func TestTextFormats(t *testing.T) {
	s := newSample(t, "")
	dir := s.write(t)
	golden(t, "run.txt", terminalText(t, s.result, false))
	golden(t, "run.md", readFile(t, dir, MarkdownFile))
	golden(t, "run.xml", readFile(t, dir, JUnitFile))
}

func TestColorChangesNoText(t *testing.T) {
	r := newSample(t, "").result
	plain, colored := terminalText(t, r, false), terminalText(t, r, true)
	if colored == plain || regexp.MustCompile("\x1b\\[[0-9;]+m").ReplaceAllString(colored, "") != plain {
		t.Errorf("want the plain text with colours added, got:\n%s", colored)
	}
}

func TestMarkupStaysText(t *testing.T) {
	s := newSample(t, markup)
	dir := s.write(t)
	markdown, junit := readFile(t, dir, MarkdownFile), readFile(t, dir, JUnitFile)
	for name, text := range map[string]string{"terminal": terminalText(t, s.result, false), MarkdownFile: markdown, JUnitFile: junit, PageFile: readFile(t, dir, PageFile)} {
		if strings.ContainsAny(text, "\x1b\u202e") {
			t.Errorf("%s passes on a control character", name)
		}
	}
	var fence string
	for line := range strings.Lines(markdown) {
		switch {
		case line == fence:
			fence = ""
		case fence != "":
		case strings.HasPrefix(line, "```"):
			fence = line
		case regexp.MustCompile(`<img|\[link]|\*em\*|> \| \\\[|^# heading|http://`).MatchString(line):
			t.Errorf("live markup in Markdown: %s", line)
		}
	}
	if fence != "" {
		t.Error("a code fence is left open")
	}
	var parsed junitSuites
	must(t, xml.Unmarshal([]byte(junit), &parsed))
	wantText(t, parsed.Suite.Cases[1].Failure.Text, "</script><img id=injected src=x> ]]>")
}

func TestMarkdownLinesBeginNoList(t *testing.T) {
	for text, want := range map[string]string{"- a": `\- a`, "1. a": `1\. a`, "---": `\---`, "    a": "a", "1.5 s": "1.5 s"} {
		if got := markdownLine(text); got != want {
			t.Errorf("markdownLine(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestInconclusiveIsNeverGreen(t *testing.T) {
	r := &checker.Result{Verdict: checker.Inconclusive, Reasons: []string{"no operation completed"},
		Guarantees: []checker.GuaranteeResult{{Name: checker.Durability, Promised: true, Status: checker.Untested}}}
	dir := t.TempDir()
	must(t, WriteRun(dir, &history.History{}, r))
	wantText(t, readFile(t, dir, JUnitFile), `errors="1"`, "no operation completed")
	for _, text := range []string{terminalText(t, r, false), readFile(t, dir, MarkdownFile), readFile(t, dir, PageFile)} {
		wantText(t, text, "INCONCLUSIVE", "no operation completed")
	}
}

func TestControlsAndRequiredGuaranteesAreLabelled(t *testing.T) {
	r := newSample(t, "").result
	if text := terminalText(t, r, false); strings.Contains(text, "Control run") || strings.Contains(text, "Required") {
		t.Errorf("an ordinary run is labelled:\n%s", text)
	}
	r.Run.Control, r.Guarantees[4].Required, r.Findings[1].Allowed = true, true, false
	wantText(t, terminalText(t, r, false), "Control run", "Required and broken", "no, but required")
}

func TestResultOpensWhole(t *testing.T) {
	s := newSample(t, markup)
	got, err := ReadResult(filepath.Join(s.write(t), ResultFile))
	must(t, err)
	if diff := cmp.Diff(s.result, got); diff != "" {
		t.Errorf("(-written +read):\n%s", diff)
	}
}

func TestReadResultNamesWhatIsWrong(t *testing.T) {
	for content, want := range map[string]string{
		"\ufeff{\"format\":\"zkcheck-result\",\r\n\"version\":1,\"later\":true}": "",
		`{"format":"zkcheck-result","version":2}`:                                "upgrade zkcheck",
		`{"format":"zkcheck-summary","version":1}`:                               ErrOtherFormat.Error(),
		"\xff\xfe{\x00}\x00":                                                     "not a zkcheck result",
		`{"verdict":"pass"}`:                                                     "not a zkcheck result",
		`{"format":`:                                                             "unexpected end",
	} {
		path := filepath.Join(t.TempDir(), ResultFile)
		must(t, os.WriteFile(path, []byte(content), 0o644))
		if _, err := ReadResult(path); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got error %v, want %q", content, err, want)
		}
	}
}

func TestRebuildSummaryLeavesARunAlone(t *testing.T) {
	if err := RebuildSummary(newSample(t, "").write(t)); !errors.Is(err, ErrOtherFormat) {
		t.Errorf("got %v, want ErrOtherFormat", err)
	}
}

func TestOneUnwritableFileCostsNoOther(t *testing.T) {
	s, dir := newSample(t, ""), t.TempDir()
	must(t, os.MkdirAll(filepath.Join(dir, MarkdownFile, "in-the-way"), 0o755))
	if err := WriteRun(dir, s.history, s.result); err == nil || !strings.Contains(err.Error(), MarkdownFile) {
		t.Errorf("got %v, want an error that names %s", err, MarkdownFile)
	}
	wantText(t, readFile(t, dir, PageFile), "</html>")
}

func TestImpliedFailureSaysWhy(t *testing.T) {
	const reason = "it implies monotonic-reads, which was violated"
	r := &checker.Result{Verdict: checker.Fail, Guarantees: []checker.GuaranteeResult{
		{Name: checker.SequentialConsistency, Promised: true, Status: checker.Violated, Violations: 1, Reason: reason}}}
	dir := t.TempDir()
	must(t, WriteRun(dir, &history.History{}, r))
	wantText(t, readFile(t, dir, JUnitFile), reason)
}
