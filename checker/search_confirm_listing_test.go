package checker

import (
	"strconv"
	"strings"
	"testing"

	"github.com/zkcheck/zkcheck/history"
)

// Each child in a listing is a concurrent read, and a search over all of them would not end.
func TestPorcupinesPageOfAStaleListingShowsOnlyTheMissingChild(t *testing.T) {
	var others []string
	for i := range 60 {
		others = append(others, "other"+strconv.Itoa(i))
	}
	var page strings.Builder
	err := Visualize(&page, Finding{Confirmed: true, Witness: []history.Event{
		{Type: history.Invoke, F: history.Create, Path: "/d/missed", Value: history.Some("v")},
		{Type: history.OK, F: history.Create, Path: "/d/missed", Value: history.Some("v")},
		{Type: history.Invoke, Process: 1, F: history.Children, Path: "/d"},
		{Type: history.OK, Process: 1, F: history.Children, Path: "/d", Children: others},
	}})
	if text := page.String(); err != nil || !strings.Contains(text, "/d/missed holds") || strings.Contains(text, "/d/other") {
		t.Errorf("error %v, or the page shows other nodes than /d/missed", err)
	}
}
