package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

var english = message.NewPrinter(language.English)

func number(n int) string { return english.Sprintf("%d", n) }

// count gives "1 run" or "1,200 runs".
func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}

// moment is a time within a run.
func moment(t time.Duration) string { return fmt.Sprintf("%.3f s", t.Seconds()) }

// length is a duration, to about three digits.
func length(d time.Duration) string {
	switch {
	case d >= 2*time.Minute:
		return d.Round(time.Second).String()
	case d >= time.Second:
		return fmt.Sprintf("%.1f s", d.Seconds())
	case d >= 10*time.Millisecond:
		return fmt.Sprintf("%d ms", d.Round(time.Millisecond).Milliseconds())
	case d == 0:
		return "0"
	default:
		return fmt.Sprintf("%.2f ms", d.Seconds()*1000)
	}
}

// list gives "a", "a and b" or "a, b and c".
func list[S ~string](items []S) string {
	var b strings.Builder
	for i, item := range items {
		switch {
		case i == 0:
		case i == len(items)-1:
			b.WriteString(" and ")
		default:
			b.WriteString(", ")
		}
		b.WriteString(string(item))
	}
	return b.String()
}

// numbered gives "server 2" or "servers 2 and 3", and nothing for no ids.
func numbered(noun string, ids []int) string {
	if len(ids) == 0 {
		return ""
	}
	if len(ids) > 1 {
		noun += "s"
	}
	names := make([]string, len(ids))
	for i, id := range ids {
		names[i] = strconv.Itoa(id)
	}
	return noun + " " + list(names)
}

// join skips empty parts.
func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(s string) bool { return s == "" }), separator)
}

// prefixed gives nothing for an empty value.
func prefixed(prefix, value string) string { return when(value != "", prefix+value) }

// clip cuts s to at most limit characters.
func clip(s string, limit int) string {
	if utf8.RuneCountInString(s) <= limit {
		return s
	}
	return string([]rune(s)[:limit-1]) + "…"
}

// printable spells out what a terminal or a browser would act on instead of showing:
// escapes, line breaks and changes of writing direction.
func printable(s string) string {
	var b strings.Builder
	for _, r := range s {
		if unicode.IsGraphic(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}

// printableLines is printable for text whose line breaks are meant.
func printableLines(s string) []string {
	lines := strings.Split(strings.TrimRight(s, "\n"), "\n")
	for i, line := range lines {
		lines[i] = printable(line)
	}
	return lines
}

// when gives text if the condition holds, and otherwise nothing.
func when(condition bool, text string) string {
	if !condition {
		return ""
	}
	return text
}
