package report

import (
	"fmt"
	"io"
	"regexp"
	"strings"
)

// Besides CommonMark's syntax, this covers GitHub's tables, maths, mentions and bare links.
var markdownEscaper = strings.NewReplacer(
	"&", "&amp;", "<", "&lt;", ">", "&gt;", `\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`,
	"|", `\|`, "#", `\#`, "~", `\~`, "$", `\$`, "@", `\@`, "://", `\://`, "www.", `www\.`,
)

// listMarker matches what would begin a list or a rule at the start of a line.
var listMarker = regexp.MustCompile(`^(\d+)([.)](?: |$))|^([-+=])`)

func markdownText(s string) string { return markdownEscaper.Replace(printable(s)) }

func markdownLine(s string) string {
	return listMarker.ReplaceAllString(strings.TrimSpace(markdownText(s)), `$1\$2$3`)
}

func markdownCell(c cell) string {
	text := markdownText(c.Text)
	if c.Tone == bad && text != "" {
		text = "**" + text + "**"
	}
	if c.Link != "" {
		text = "[" + text + "](<" + c.Link + ">)"
	}
	return text
}

func (d document) markdown(w io.Writer) error {
	var b strings.Builder
	fmt.Fprintf(&b, "# zkcheck: %s\n\n%s\n", markdownText(d.Banner.Word), markdownLine(d.Banner.Sentence))
	for _, n := range d.Banner.Notices {
		fmt.Fprintf(&b, "\n> **%s:** %s\n", markdownText(n.Label), markdownText(n.Value))
	}
	b.WriteString("\n")
	for _, f := range d.Facts {
		fmt.Fprintf(&b, "- **%s:** %s\n", markdownText(f.Label), markdownText(f.Value))
	}
	for _, block := range d.Blocks {
		block.markdown(&b)
	}
	_, err := io.WriteString(w, b.String())
	return err
}

func (b block) markdown(w *strings.Builder) {
	part := func(before, text, after string) {
		if text != "" {
			w.WriteString("\n" + before + text + after + "\n")
		}
	}
	part("## ", markdownText(b.Heading), "")
	part("### ", markdownText(b.Subheading), "")
	part("**", markdownText(b.Label), "**")
	part("", markdownLine(b.Text), "")
	items := make([]string, len(b.Items))
	for i, item := range b.Items {
		items[i] = "- " + markdownLine(item)
	}
	part("", strings.Join(items, "\n"), "")
	if b.Table != nil {
		part("", b.Table.markdown(), "")
	}
	fence := "```"
	for strings.Contains(b.Code, fence) {
		fence += fence
	}
	part(fence+"\n", strings.Join(printableLines(b.Code), "\n"), "\n"+fence)
	if b.Link != nil {
		part("", markdownCell(*b.Link), "")
	}
}

func (t *table) markdown() string {
	header, rule := "|", "|"
	for _, c := range t.Columns {
		header += " " + markdownText(c.Title) + " |"
		if c.Numeric {
			rule += " ---: |"
		} else {
			rule += " --- |"
		}
	}
	lines := []string{header, rule}
	for _, row := range t.Rows {
		line := "|"
		for _, c := range row {
			line += " " + markdownCell(c) + " |"
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}
