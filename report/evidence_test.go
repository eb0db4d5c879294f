package report

import (
	"strings"
	"testing"
	"time"

	"github.com/zkcheck/zkcheck/checker"
	"github.com/zkcheck/zkcheck/history"
)

func TestLogExcerptFindsTheTellingLineInANoisyLog(t *testing.T) {
	s := newSample(t, "")
	noise := strings.Repeat("2027-01-02T13:00:01.000Z WARN Cannot open channel\r\n2027-01-02T13:00:01.000Z INFO Refusing session request\r\n", 5000)
	s.log = noise + "2027-01-02T13:00:01.100Z ERROR " + strings.Repeat("x", 1<<20) + "\n" + s.log + noise
	markdown := readFile(t, s.write(t), MarkdownFile)
	wantText(t, markdown, "1.501 s  WARN Truncating log", "1.100 s  ERROR xxx")
	if len(markdown) > 20_000 || strings.Contains(markdown, "long after") {
		t.Errorf("the excerpt holds too much:\n%s", clip(markdown, 6000))
	}
}

func TestAbridgeKeepsWhatIsNearTheWitness(t *testing.T) {
	entries := make([]entry, 1000)
	for i := range entries {
		entries[i] = entry{At: time.Duration(i), Kind: "role"}
	}
	entries[10].Kind, entries[999].Kind = "client", "client"
	kinds := map[string]int{}
	kept := abridge(entries)
	for _, e := range kept {
		kinds[e.Kind]++
	}
	if kinds["client"] != 2 || kinds["gap"] != 1 || len(kept) > maxEntries+1 || kept[11].At != 11 {
		t.Errorf("kept %v", kept)
	}
}

func TestLongWitnessKeepsItsBrokenOrder(t *testing.T) {
	f := checker.Finding{Broken: &checker.Order{Before: 1, After: 399}}
	for range 200 {
		f.Witness = append(f.Witness, history.Event{Type: history.Invoke, F: history.Sync}, history.Event{Type: history.OK, F: history.Sync})
	}
	w := newWitness(f)
	if len(w.Boxes) != maxWitnessBoxes || w.Omitted != 200-maxWitnessBoxes || !w.Boxes[0].Before || !w.Boxes[len(w.Boxes)-1].After {
		t.Errorf("got %d boxes and %d omitted", len(w.Boxes), w.Omitted)
	}
}

func TestWitnessWording(t *testing.T) {
	type event = history.Event
	for want, events := range map[string][]event{
		`create /q/n = "v" (ephemeral, sequential) → acknowledged as /q/n01`: {
			{Type: history.Invoke, F: history.Create, Path: "/q/n", Value: history.Some("v"), Ephemeral: true, Sequential: true},
			{Type: history.OK, F: history.Create, Created: "/q/n01"}},
		`multi [check /a if at version 2; delete /b] → no reply: outcome unknown`: {
			{Type: history.Invoke, F: history.Multi, Ops: []event{{F: history.Check, Path: "/a", Expect: history.Some[int32](2)}, {F: history.Delete, Path: "/b"}}}},
		`read /a (with a watch) → no such node`: {
			{Type: history.Invoke, F: history.Read, Path: "/a", Watch: true}, {Type: history.OK, F: history.Read, Error: history.NoNode}},
		`children /q → 2 nodes listed: a, b`: {
			{Type: history.Invoke, F: history.Children, Path: "/q"}, {Type: history.OK, F: history.Children, Children: []string{"a", "b"}}},
		`watch /a → changed`:              {{Type: history.WatchNote, Path: "/a", Event: history.NodeChanged}},
		`audit 2 → unserved after 30.0 s`: {{Type: history.AuditNote, Audit: 2, Server: 1, Event: history.Unserved, Waited: 30 * time.Second}},
	} {
		b := newWitness(checker.Finding{Witness: events}).Boxes[0]
		if got := b.Action + " → " + b.Result; got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestTreesMarkTheOddServerOut(t *testing.T) {
	row := treeTable([]checker.NodeViews{{Path: "/a", Servers: map[int]checker.NodeState{1: {}, 2: {}, 3: {Exists: true}}}}).Rows[0]
	if row[2].Tone == bad || row[3].Tone == bad || !strings.HasPrefix(row[4].Text, "≠") {
		t.Errorf("got %v", row)
	}
}

func TestAWarningIsNoStep(t *testing.T) {
	var notes []history.Note
	for _, event := range []string{history.Started, history.Warned, history.Unreached} {
		notes = append(notes, history.Note{Event: history.Event{Type: history.StepNote, Event: event}})
	}
	if steps := newChronicle(notes).steps; len(steps) != 2 || steps[1].number != 1 {
		t.Errorf("got steps %+v", steps)
	}
}
