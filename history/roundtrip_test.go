package history

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// everyField is a history that uses each field of Event, in the form that Events gives back.
func everyField() []Event {
	var events []Event
	call := func(invoke Event, outcome Type, results func(*Event)) {
		invoke.Type, invoke.Session, invoke.Server = Invoke, 0xff00000000000001, 2
		completion := invoke
		completion.Type, completion.Ops = outcome, append([]Event(nil), invoke.Ops...)
		results(&completion)
		events = append(events, invoke, completion)
	}
	call(Event{F: Create, Path: "/q/n-", Value: Some(""), Ephemeral: true, Sequential: true}, OK,
		func(e *Event) { e.Created, e.Zxid = "/q/n-0000000001", 0x100000001 })
	call(Event{F: Read, Path: "/r", Watch: true, Audit: 1, Xid: 7}, OK,
		func(e *Event) { e.Value, e.Version, e.Mzxid, e.Owner = Some("é\"\\\n<"), Some[int32](0), 5, 9 })
	call(Event{F: Write, Path: "/r", Value: Some("v"), Expect: Some[int32](0), Process: 3}, Fail,
		func(e *Event) { e.Error = BadVersion })
	call(Event{F: CAS, Path: "/r", Value: Some("w"), From: Some("v")}, Info, func(e *Event) { e.Error = Timeout })
	call(Event{F: Children, Path: "/"}, OK, func(e *Event) { e.Children = []string{"q", "r"} })
	call(Event{F: Children, Path: "/q"}, OK, func(e *Event) { e.Children = []string{"n-0000000001"} })
	call(Event{F: Multi, Token: Some[int64](0), Ops: []Event{
		{F: Check, Path: "/q", Expect: Some[int32](4)},
		{F: Create, Path: "/q/n-", Sequential: true},
		{F: Write, Path: "/r", Value: Some("x")},
	}}, OK, func(e *Event) { e.Ops[1].Created, e.Ops[2].Version = "/q/n-0000000002", Some[int32](1) })
	call(Event{F: Close}, OK, func(*Event) {})
	return append(events,
		Event{Type: Invoke, Process: 1, Time: 5, F: Delete, Path: "/r"},
		Event{Type: FaultNote, Time: 6, Event: Started, Name: "kill", Detail: "a b", Servers: []int{1, 3}, Fault: 1},
		Event{Type: ZabNote, Time: 7, Server: 1, Peer: 2, Name: "DIFF", Zxid: 3},
		Event{Type: AuditNote, Time: 8, Event: Served, Audit: 1, Waited: 12},
		Event{Type: SessionNote, Time: 9, Session: 1, Event: Connected, Timeout: 4000})
}

// allEvents gives back a history's lines in order.
func allEvents(h *History) []Event {
	byLine := map[Line]Event{}
	for i, op := range h.Ops {
		byLine[op.Call], byLine[op.Return] = h.Events(i)
	}
	delete(byLine, Never)
	for _, note := range h.Notes {
		byLine[note.Line] = note.Event
	}
	var events []Event
	for _, line := range slices.Sorted(maps.Keys(byLine)) {
		events = append(events, byLine[line])
	}
	return events
}

func assertEqual[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("-want +got:\n%s", diff)
	}
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func TestSaveAndLoadKeepEveryField(t *testing.T) {
	header := Header{Format: FormatName, Version: 1, Fresh: true, Tests: []string{"watches"}, Run: &Run{Seed: 4}}
	var file bytes.Buffer
	must(t, Save(&file, header, everyField()))
	loaded, err := Load(&file, LoadOptions{})
	must(t, err)
	assertEqual(t, header, loaded.Header)
	assertEqual(t, everyField(), allEvents(loaded))

	built, err := FromEvents(header, everyField())
	must(t, err)
	assertEqual(t, loaded.Ops, built.Ops)
	assertEqual(t, loaded.Details, built.Details)
}

func TestEventsSurviveEncodingJSON(t *testing.T) {
	text, err := json.MarshalIndent(everyField(), "", "  ")
	must(t, err)
	var events []Event
	must(t, json.Unmarshal(text, &events))
	assertEqual(t, everyField(), events)
}
