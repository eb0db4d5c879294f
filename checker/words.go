package checker

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// seconds writes a moment of the run, finely enough to tell early moments apart.
func seconds(t time.Duration) string {
	if t < time.Millisecond {
		return strconv.FormatFloat(t.Seconds(), 'f', -1, 64) + " s"
	}
	return fmt.Sprintf("%.3f s", t.Seconds())
}

// shown writes a value or a path for a sentence: bare if it is one plain word, and never long.
func shown(text string) string {
	const longest = 80
	if len(text) > longest {
		return fmt.Sprintf("%.*q…", longest, text)
	}
	if text == "" || strings.ContainsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}

// serverList is such as "server 2" or "servers 1, 2 and 3".
func serverList(ids []int) string {
	words := make([]string, len(ids))
	for i, id := range ids {
		words[i] = strconv.Itoa(id)
	}
	if last := len(ids) - 1; last > 0 {
		return "servers " + strings.Join(words[:last], ", ") + " and " + words[last]
	}
	return "server " + strings.Join(words, "")
}

func sortedSet(ids []int) []int { return slices.Compact(slices.Sorted(slices.Values(ids))) }
