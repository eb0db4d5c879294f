package report

import (
	"io"
	"strings"
	"unicode/utf8"
)

const (
	terminalWidth = 100
	indent        = "  "
	bold          = "1"
)

var ansiColors = map[tone]string{good: "32", bad: "1;31", undecided: "33", allowed: "36", quiet: "2"}

type terminalWriter struct {
	strings.Builder
	color bool
}

// terminal puts the verdict last, where the eye lands when a command ends.
func (d document) terminal(w io.Writer, color bool) error {
	t := &terminalWriter{color: color}
	labelWidth := 0
	for _, f := range d.Facts {
		labelWidth = max(labelWidth, width(printable(f.Label)))
	}
	for _, f := range d.Facts {
		label := printable(f.Label)
		t.line(t.paint(label, ansiColors[quiet]) + spaces(labelWidth-width(label)+2) + printable(f.Value))
	}
	for _, b := range d.Blocks {
		if !b.Long {
			t.block(b)
		}
	}
	t.line("")
	for _, n := range d.Banner.Notices {
		t.paragraph("", indent, n.Label+": "+n.Value, "")
	}
	t.line(t.paint(printable(d.Banner.Word), join(";", bold, ansiColors[d.Banner.Tone])) + ": " + printable(d.Banner.Sentence))
	_, err := io.WriteString(w, strings.TrimLeft(t.String(), "\n"))
	return err
}

func (t *terminalWriter) block(b block) {
	t.line("")
	if b.Heading != "" {
		t.paragraph("", "", b.Heading, join(";", bold, ansiColors[b.Tone]))
	}
	if b.Subheading != "" {
		t.paragraph(indent, indent, b.Subheading, bold)
	}
	if b.Label != "" {
		t.paragraph(indent, indent, b.Label+":", "")
	}
	t.paragraph(indent, indent, b.Text, "")
	for _, item := range b.Items {
		t.paragraph(indent+"- ", indent+indent, item, "")
	}
	if b.Table != nil {
		t.table(b.Table)
	}
	if b.Code != "" {
		for _, line := range printableLines(b.Code) {
			t.line(indent + indent + line)
		}
	}
}

func (t *terminalWriter) table(table *table) {
	header := make([]cell, len(table.Columns))
	for i, c := range table.Columns {
		header[i] = cell{Text: c.Title, Tone: quiet}
	}
	rows := append([][]cell{header}, table.Rows...)
	widths := make([]int, len(header))
	for _, row := range rows {
		for i, c := range row {
			widths[i] = max(widths[i], width(printable(c.Text)))
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for i, c := range row {
			text := printable(c.Text)
			painted, gap := t.paint(text, ansiColors[c.Tone]), spaces(widths[i]-width(text))
			if table.Columns[i].Numeric {
				line.WriteString(indent + gap + painted)
			} else {
				line.WriteString(indent + painted + gap)
			}
		}
		t.line(strings.TrimRight(line.String(), " "))
	}
}

// paragraph wraps text at spaces. The first line begins with first, and the others with rest.
func (t *terminalWriter) paragraph(first, rest, text, style string) {
	if text == "" {
		return
	}
	words := strings.Split(printable(text), " ")
	margin, start, used := first, 0, 0
	for i, word := range words {
		if i > start && len(margin)+used+width(word) > terminalWidth {
			t.line(margin + t.paint(strings.Join(words[start:i], " "), style))
			margin, start, used = rest, i, 0
		}
		used += width(word) + 1
	}
	t.line(margin + t.paint(strings.Join(words[start:], " "), style))
}

func (t *terminalWriter) line(s string) { t.WriteString(s + "\n") }

func (t *terminalWriter) paint(s, style string) string {
	if !t.color || style == "" || s == "" {
		return s
	}
	return "\x1b[" + style + "m" + s + "\x1b[0m"
}

func width(s string) int { return utf8.RuneCountInString(s) }

func spaces(n int) string { return strings.Repeat(" ", n) }
