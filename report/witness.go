package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/zkcheck/zkcheck/checker"
	"github.com/zkcheck/zkcheck/history"
)

const (
	maxWitnessBoxes = 40
	maxValueLength  = 80
	maxPathLength   = 200
	maxParts        = 8
)

// A witness is a finding's own events, laid out with a lane per session and time running down.
type witness struct {
	Lanes []lane
	Boxes []*box
	// Broken is the label of the arrow, which runs from the box marked Before to the one marked After.
	Broken  string
	Omitted int
}

type lane struct{ Name, Session string }

// A box is one operation or note. It covers the rows from Row up to EndRow, a row for each
// event, so that boxes overlap exactly when their operations did.
type box struct {
	Lane, Row, EndRow     int
	Who, Action, Result   string
	Where                 string
	Start, End            time.Duration
	Before, After, Unsure bool

	first, last history.Event
}

func newWitness(f checker.Finding) *witness {
	w := &witness{Boxes: pairEvents(f)}
	if f.Broken != nil {
		w.Broken = f.Broken.Label
	}
	if len(w.Boxes) > maxWitnessBoxes {
		w.Omitted = len(w.Boxes) - maxWitnessBoxes
		excess := w.Omitted
		w.Boxes = slices.DeleteFunc(w.Boxes, func(b *box) bool {
			if excess == 0 || b.Before || b.After {
				return false
			}
			excess--
			return true
		})
	}
	var keys []string
	for _, b := range w.Boxes {
		key := fmt.Sprint("process ", b.last.Process)
		b.Who = cmp.Or(f.Names[b.last.Process], key)
		if !byClient(b.last) {
			key = cmp.Or(server(b.last.Server), "the run")
			b.Who = key
		}
		if !slices.Contains(keys, key) {
			keys, w.Lanes = append(keys, key), append(w.Lanes, lane{Name: b.Who})
		}
		b.Lane = slices.Index(keys, key) + 1
		if b.last.Session != 0 {
			w.Lanes[b.Lane-1].Session = "session " + b.last.Session.String()
		}
		b.describe()
	}
	return w
}

func pairEvents(f checker.Finding) []*box {
	var boxes []*box
	open := map[int]*box{}
	for i, e := range f.Witness {
		b := open[e.Process]
		if b != nil && completes(e) {
			delete(open, e.Process)
		} else {
			b = &box{first: e, Row: i + 2}
			boxes = append(boxes, b)
		}
		if e.Type == history.Invoke {
			open[e.Process] = b
		}
		b.last, b.EndRow = e, i+3
		if f.Broken != nil {
			b.Before, b.After = b.Before || f.Broken.Before == i, b.After || f.Broken.After == i
		}
	}
	return boxes
}

func completes(e history.Event) bool {
	return e.Type == history.OK || e.Type == history.Fail || e.Type == history.Info
}

func byClient(e history.Event) bool {
	return e.F != 0 || e.Type == history.WatchNote || e.Type == history.SessionNote || e.Type == history.LockNote
}

func (b *box) describe() {
	e := b.last
	b.Start, b.End = b.first.Time, e.Time
	b.Where = join(" · ", server(cmp.Or(e.Server, b.first.Server)), zxid("zxid ", e.Zxid))
	switch e.Type {
	case history.Invoke:
		b.Action, b.Result, b.Unsure = call(e), "no reply: outcome unknown", true
	case history.Info:
		b.Action, b.Result, b.Unsure = call(b.first), join(": ", errorName(e.Error), "outcome unknown"), true
	case history.Fail:
		b.Action, b.Result = call(b.first), join(": ", cmp.Or(when(refused(e.Error), "refused"), "failed"), errorName(e.Error))
	case history.OK:
		b.Action, b.Result = call(b.first), reply(e)
	case history.AuditNote:
		b.Action, b.Result = fmt.Sprint("audit ", e.Audit), e.Event+" after "+length(e.Waited)
	default:
		b.Action, b.Result = join(" ", string(e.Type), clip(e.Path, maxPathLength)), join(", ", e.Event, optional("token ", e.Token), e.Detail)
	}
	if b.barrier() && !b.After && refused(e.Error) {
		b.Action, b.Result = "write barrier", "ordered by the leader"
	}
}

// barrier says whether this is the write that an audit makes only to bring its server up to date.
func (b *box) barrier() bool { return b.last.F == history.Write && b.last.Audit > 0 }

// refused says whether the leader ordered the update and turned it down.
func refused(e history.Error) bool {
	return history.NoNode <= e && e <= history.NoChildrenForEphemerals
}

// When is the time that the box covers, or nothing in a history without times.
func (b *box) When() string {
	if moment(b.Start) == moment(b.End) {
		return when(b.End != 0, moment(b.End))
	}
	return strings.TrimSuffix(moment(b.Start), " s") + "–" + moment(b.End)
}

func call(e history.Event) string {
	words := []string{e.F.String(), clip(e.Path, maxPathLength)}
	if e.F != history.Read && e.Value.Set {
		words = append(words, "= "+quote(e.Value.Value))
	}
	if e.From.Set {
		words = append(words, "if it is "+quote(e.From.Value))
	}
	words = append(words, optional("if at version ", e.Expect), optional("with token ", e.Token))
	if flags := join(", ", when(e.Ephemeral, "ephemeral"), when(e.Sequential, "sequential"), when(e.Watch, "with a watch")); flags != "" {
		words = append(words, "("+flags+")")
	}
	if len(e.Ops) > 0 {
		words = append(words, "["+someOf(e.Ops, "; ", call)+"]")
	}
	return join(" ", words...)
}

func reply(e history.Event) string {
	switch {
	case e.Error == history.NoNode:
		return "no such node"
	case e.F == history.Children && len(e.Children) == 0:
		return "no children"
	case e.F == history.Children:
		return fmt.Sprintf("%s listed: %s", count(len(e.Children), "node"), someOf(e.Children, ", ", func(name string) string { return clip(name, maxValueLength) }))
	}
	result := "acknowledged"
	switch {
	case e.F == history.Read && e.Value.Set:
		result = "got " + quote(e.Value.Value)
	case e.F == history.Read:
		result = "got no data"
	case e.F == history.Exists:
		result = "it exists"
	case e.Created != "":
		result += " as " + clip(e.Created, maxPathLength)
	}
	return join(", ", result, optional("version ", e.Version))
}

func someOf[T string | history.Event](items []T, separator string, describe func(T) string) string {
	var shown []string
	for _, item := range items[:min(len(items), maxParts)] {
		shown = append(shown, describe(item))
	}
	return join(separator, append(shown, when(len(items) > maxParts, "…"))...)
}

func quote(value string) string { return strconv.Quote(clip(value, maxValueLength)) }

func optional[T int32 | int64](label string, o history.Optional[T]) string {
	return when(o.Set, fmt.Sprint(label, o.Value))
}

func errorName(e history.Error) string { return when(e != 0, e.String()) }

func server(id int) string { return when(id != 0, fmt.Sprint("server ", id)) }

func zxid(label string, z history.Zxid) string { return when(z != 0, label+z.String()) }

// table is the witness for formats that cannot draw.
func (w *witness) table() *table {
	t := &table{Columns: columns("Time", "Who", "Operation", "Result", "Where")}
	for _, b := range w.Boxes {
		result := cell{Text: b.Result}
		if b.After {
			result.Tone = bad
		}
		t.add(cell{Text: b.When()}, cell{Text: b.Who}, cell{Text: b.Action}, result, cell{Text: b.Where})
	}
	return t
}

// treeTable puts the servers' trees side by side, and marks each state that departs from
// what was acknowledged or, where that is open, from most servers.
func treeTable(nodes []checker.NodeViews) *table {
	if len(nodes) == 0 {
		return nil
	}
	var ids []int
	for _, node := range nodes {
		ids = slices.AppendSeq(ids, maps.Keys(node.Servers))
	}
	slices.Sort(ids)
	ids = slices.Compact(ids)
	t := &table{Columns: columns("Node", "Should be")}
	for _, id := range ids {
		t.Columns = append(t.Columns, column{Title: fmt.Sprint("Server ", id)})
	}
	for _, node := range nodes {
		row := []cell{{Text: clip(node.Path, maxPathLength)}, {Text: "the same everywhere", Tone: quiet}}
		if node.Expected != nil {
			row[1] = cell{Text: stateText(*node.Expected)}
		}
		votes := map[checker.NodeState]int{}
		for _, state := range node.Servers {
			votes[state]++
		}
		for _, id := range ids {
			state, audited := node.Servers[id]
			switch {
			case !audited:
				row = append(row, cell{Text: "not read", Tone: quiet})
			case node.Expected != nil && state != *node.Expected, node.Expected == nil && 2*votes[state] <= len(node.Servers):
				row = append(row, cell{Text: "≠ " + stateText(state), Tone: bad})
			default:
				row = append(row, cell{Text: stateText(state)})
			}
		}
		t.add(row...)
	}
	return t
}

func stateText(s checker.NodeState) string {
	if !s.Exists {
		return "absent"
	}
	return quote(s.Value) + when(s.Version != 0, fmt.Sprint(", version ", s.Version))
}
