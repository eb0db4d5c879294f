package checker

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/zkcheck/zkcheck/history"
)

// A witness gathers the operations, notes and sentences of one Finding.
type witness struct {
	Finding
	h          *history.History
	m          *model // nil unless the replay found it
	ops, notes []int32
	sentences  []string
	names      map[history.Session]string
	// before and after are the lines that Broken refers to.
	before, after    history.Line
	moments          map[string]time.Duration
	precise, blurred bool
	// byValuesAlone leaves the zxids out, so that the witness is judged as it was found.
	byValuesAlone bool
}

// explained completes a Finding from one instance of its symptom.
func explained(ctx context.Context, h *history.History, f Finding, s *symptom, v instance) Finding {
	w := &witness{h: h, Finding: f, moments: map[string]time.Duration{}}
	if s.explain(w, v); w.blurred {
		w = &witness{h: h, Finding: f, moments: map[string]time.Duration{}, precise: true}
		s.explain(w, v)
	}
	if f.Guarantee == Linearizability || slices.Contains(f.Also, Linearizability) {
		w.Confirmed = w.confirm(ctx)
	}
	return w.finish()
}

// add puts operations into the witness. It skips none and repeats.
func (w *witness) add(ops ...int32) {
	for _, op := range ops {
		if op != none {
			w.ops = append(w.ops, op)
		}
	}
}

// addNote puts a note into the witness and returns it.
func (w *witness) addNote(note int32) *history.Note {
	w.notes = append(w.notes, note)
	return &w.h.Notes[note]
}

// say adds a sentence to the story.
func (w *witness) say(format string, args ...any) {
	sentence := fmt.Sprintf(format, args...)
	first, size := utf8.DecodeRuneInString(sentence)
	w.sentences = append(w.sentences, string(unicode.ToUpper(first))+sentence[size:])
}

// clock writes a moment of the run. If it reads the same as another moment of the story,
// the story is told again with more digits.
func (w *witness) clock(t time.Duration) string {
	text := seconds(t)
	if w.precise && t >= time.Millisecond {
		text = fmt.Sprintf("%.6f s", t.Seconds())
	}
	if other, ok := w.moments[text]; ok && other != t {
		w.blurred = true
	}
	w.moments[text] = t
	return text
}

// broken says that the event on line after should have reflected the one on line before.
// It does nothing unless both are in the witness.
func (w *witness) broken(before, after history.Line, label string) {
	w.before, w.after, w.Broken = before, after, &Order{Label: label}
}

// who adds op to the witness and returns the name of its session.
func (w *witness) who(op int32) string {
	w.add(op)
	return w.name(w.h.Sessions[w.h.Ops[op].Session])
}

// sessionKey makes sessions comparable: one with an id may span several processes.
func sessionKey(s history.Session) history.Session {
	if s.ID != 0 {
		s.Process = 0
	}
	return s
}

func sessionOf(n *history.Note) history.Session {
	return sessionKey(history.Session{ID: n.Session, Process: int32(n.Process)})
}

// name returns what the history calls a session, or else the next free letter.
func (w *witness) name(s history.Session) string {
	s = sessionKey(s)
	if name, ok := w.names[s]; ok {
		return name
	}
	taken := map[string]bool{}
	for _, name := range w.names {
		taken[name] = true
	}
	name := ""
	for i := range w.h.Notes {
		if n := &w.h.Notes[i]; n.Type == history.SessionNote && n.Name != "" {
			if sessionOf(n) == s && !taken[n.Name] {
				name = n.Name
				break
			}
		}
	}
	for i := 0; name == "" || taken[name]; i++ {
		if name = string(rune('A' + i%26)); i >= 26 {
			name += fmt.Sprint(i / 26)
		}
	}
	if w.names == nil {
		w.names = map[history.Session]string{}
	}
	w.names[s] = name
	return name
}

// on returns " on follower 2" for the server that answered op, or "" if that is not known.
func (w *witness) on(op int32) string {
	o := &w.h.Ops[op]
	if o.Server == 0 {
		return ""
	}
	return " on " + w.server(int(o.Server), o.Call)
}

// server names a server by the role that it last reported before line.
func (w *witness) server(id int, line history.Line) string {
	role := "server"
	for i := 0; i < len(w.h.Notes) && w.h.Notes[i].Line < line; i++ {
		if n := &w.h.Notes[i].Event; n.Type == history.RoleNote && n.Server == id {
			role = "server"
			if n.Event == history.Leader || n.Event == history.Follower || n.Event == history.Observer {
				role = n.Event
			}
		}
	}
	return fmt.Sprintf("%s %d", role, id)
}

// layOut returns operations and notes as events in file order, with the line of each.
func layOut(h *history.History, ops, notes []int32) (events []history.Event, lines []history.Line) {
	byLine := map[history.Line]history.Event{}
	for _, op := range ops {
		invoke, completion := h.Events(int(op))
		if byLine[h.Ops[op].Call] = invoke; completion.Type != "" {
			byLine[h.Ops[op].Return] = completion
		}
	}
	for _, note := range notes {
		byLine[h.Notes[note].Line] = h.Notes[note].Event
	}
	lines = slices.Sorted(maps.Keys(byLine))
	for _, line := range lines {
		events = append(events, byLine[line])
	}
	return events, lines
}

func (w *witness) finish() Finding {
	w.Names = map[int]string{}
	for _, op := range w.ops {
		o := &w.h.Ops[op]
		w.Names[int(o.Process)] = cmp.Or(w.Names[int(o.Process)], w.name(w.h.Sessions[o.Session]))
	}
	for _, note := range w.notes {
		if n := &w.h.Notes[note]; n.Type != history.AuditNote {
			w.Names[n.Process] = cmp.Or(w.Names[n.Process], w.name(sessionOf(n)))
		}
	}
	var lines []history.Line
	w.Witness, lines = layOut(w.h, w.ops, w.notes)
	for i := range w.Witness {
		e := &w.Witness[i]
		if w.Time = max(w.Time, e.Time); w.byValuesAlone {
			e.Zxid, e.Mzxid = 0, 0
		}
	}
	before, after := slices.Index(lines, w.before), slices.Index(lines, w.after)
	if before < 0 || after < 0 || before == after {
		w.Broken = nil
	} else if w.Broken != nil {
		w.Broken.Before, w.Broken.After = before, after
	}
	w.Story = strings.Join(w.sentences, " ")
	return w.Finding
}
