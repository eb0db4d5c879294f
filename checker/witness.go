package checker

import (
	"cmp"
	"fmt"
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
	ops, notes []int32
	sentences  []string
	names      map[history.Session]string
	// before and after are the lines that Broken refers to.
	before, after    history.Line
	moments          map[string]time.Duration
	precise, blurred bool
}

// explained completes a Finding from one instance of its symptom.
func explained(h *history.History, f Finding, s *symptom, v instance) Finding {
	w := &witness{h: h, Finding: f, moments: map[string]time.Duration{}}
	if s.explain(w, v); w.blurred {
		w = &witness{h: h, Finding: f, moments: map[string]time.Duration{}, precise: true}
		s.explain(w, v)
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

// finish lays the witness out as a history in file order.
func (w *witness) finish() Finding {
	type placed struct {
		line  history.Line
		event history.Event
	}
	var events []placed
	w.Names = map[int]string{}
	slices.Sort(w.ops)
	for _, op := range slices.Compact(w.ops) {
		o := &w.h.Ops[op]
		invoke, completion := w.h.Events(int(op))
		events = append(events, placed{o.Call, invoke})
		if completion.Type != "" {
			events = append(events, placed{o.Return, completion})
		}
		w.Names[invoke.Process] = cmp.Or(w.Names[invoke.Process], w.name(w.h.Sessions[o.Session]))
	}
	slices.Sort(w.notes)
	for _, note := range slices.Compact(w.notes) {
		n := &w.h.Notes[note]
		events = append(events, placed{n.Line, n.Event})
		if n.Type == history.WatchNote || n.Type == history.SessionNote || n.Type == history.LockNote {
			w.Names[n.Process] = cmp.Or(w.Names[n.Process], w.name(sessionOf(n)))
		}
	}
	slices.SortStableFunc(events, func(a, b placed) int { return cmp.Compare(a.line, b.line) })
	before, after := -1, -1
	for i, p := range events {
		w.Witness = append(w.Witness, p.event)
		w.Time = max(w.Time, p.event.Time)
		switch p.line {
		case w.before:
			before = i
		case w.after:
			after = i
		}
	}
	if before < 0 || after < 0 {
		w.Broken = nil
	} else if w.Broken != nil {
		w.Broken.Before, w.Broken.After = before, after
	}
	w.Story = strings.Join(w.sentences, " ")
	return w.Finding
}
