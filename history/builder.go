package history

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// FromEvents makes the History that Save and then Load would give: events[i] is on line i+2.
func FromEvents(header Header, events []Event) (*History, error) {
	header.Format, header.Version = FormatName, FormatVersion
	b := newBuilder(header)
	for i := range events {
		if err := b.add(&events[i], Line(i+2)); err != nil {
			return nil, fmt.Errorf("event %d: %w", i, err)
		}
	}
	return b.finish(), nil
}

// builder joins events into a History. It keeps no reference into an event.
type builder struct {
	h *History
	// progress is the share of the input that has been read, or zero if that is not known.
	progress float64

	// open maps a process to the index of its operation in flight, plus one.
	open     map[int32]int
	sessions map[Session]int32
	// valueless holds the paths to which no data at all may have been written.
	valueless map[Symbol]bool
	// blankReads are the returns of the reads that were taken to have found no node.
	blankReads []Line
	words      Table
	parts      slab[Op]
	children   slab[Symbol]
	childPath  []byte

	lastTime     time.Duration
	timeReversed Line
	// failureDoubted keeps that warning to one.
	failureDoubted bool
}

// noSession is the Session of an operation that has not named one yet.
const noSession = -1

func newBuilder(header Header) *builder {
	return &builder{
		h:         &History{Header: header, Jepsen: header.Jepsen, Details: make([]Detail, 1)},
		open:      map[int32]int{},
		sessions:  map[Session]int32{},
		valueless: map[Symbol]bool{},
	}
}

func (b *builder) add(e *Event, line Line) error {
	switch {
	case e.Type == Invoke:
		return b.invoke(e, line)
	case e.Type.isOperation():
		return b.complete(e, line)
	case e.Type == "":
		return errors.New(`"type" is missing`)
	case e.Type.isKnown():
		return b.note(e, line)
	}
	return nil
}

func (b *builder) finish() *History {
	for i := range b.h.Ops {
		if op := &b.h.Ops[i]; op.Session == noSession {
			op.Session = b.session(0, op.Process)
		}
	}
	b.restoreNullReads()
	if b.timeReversed != 0 && !b.h.Jepsen {
		b.warn("line %d: time runs backwards; the order of the lines was taken as the real order", b.timeReversed)
	}
	return b.h
}

func (b *builder) warn(format string, args ...any) {
	b.h.Warnings = append(b.h.Warnings, fmt.Sprintf(format, args...))
}

func (b *builder) invoke(e *Event, line Line) error {
	process := int32(e.Process)
	if busy := b.open[process]; busy != 0 {
		return fmt.Errorf(`process %d invokes again before its %s has completed: end that with "info", or use another process`,
			process, b.describe(&b.h.Ops[busy-1]))
	}
	if e.F == Check {
		return errors.New(`"check" is only a part of a multi`)
	}
	op := extend(&b.h.Ops, b.progress)
	op.Start, op.End, op.Call, op.Return = e.Time, e.Time, line, Never
	op.Process, op.Session = process, noSession
	b.open[process] = len(b.h.Ops)
	b.place(op, e, line)
	return b.begin(op, e)
}

func (b *builder) complete(e *Event, line Line) error {
	process := int32(e.Process)
	index := b.open[process]
	if index == 0 {
		return fmt.Errorf("process %d has %q but no invoke in flight", process, e.Type)
	}
	b.open[process] = 0
	op := &b.h.Ops[index-1]
	op.End, op.Return = e.Time, line
	op.Outcome = Outcome(slices.Index(outcomeTypes[:], e.Type))
	b.place(op, e, line)
	if err := b.end(op, e); err != nil {
		return err
	}
	return b.reconcile(op)
}

// reconcile holds an operation's error against its outcome, so that a client's slip in
// recording is not taken for the servers' fault.
func (b *builder) reconcile(op *Op) error {
	isRead := op.F == Read || op.F == Exists || op.F == Children
	switch {
	case op.Outcome == Succeeded && op.Error == 0:
		if op.Version == NoVersion && op.Mzxid == 0 && b.sawNothing(op) {
			if op.Error, op.Value = NoNode, 0; op.F == Read && !b.h.Header.Fresh && !b.h.Jepsen {
				b.blankReads = append(b.blankReads, op.Return)
			}
		}
	case op.Outcome == Succeeded && (!isRead || op.Error != NoNode):
		return fmt.Errorf(`the %s is "ok", yet has an error (%s): end it with "fail", or with "info" if it may have taken effect`,
			b.describe(op), op.Error)
	case op.Outcome == Failed && (op.Error == ConnectionLoss || op.Error == Timeout) && !isRead && op.F != Sync && !b.failureDoubted:
		b.failureDoubted = true
		b.warn(`line %d: an update that ends in %s may still take effect, so it should be "info"; its "fail" was taken at its word`,
			op.Return, op.Error)
	}
	return nil
}

// place takes who made a call and where, from either of its lines.
func (b *builder) place(op *Op, e *Event, line Line) {
	if e.Session != 0 && (op.Session == noSession || b.h.Sessions[op.Session].ID != e.Session) {
		op.Session = b.session(e.Session, op.Process)
	}
	op.Server = cmp.Or(int16(e.Server), op.Server)
	op.Audit = cmp.Or(int32(e.Audit), op.Audit)
	if e.Time != 0 {
		if e.Time < b.lastTime && b.lastTime != 0 && b.timeReversed == 0 {
			b.timeReversed = line
		}
		b.lastTime = e.Time
	}
}

func (b *builder) session(id SessionID, process int32) int32 {
	key := Session{ID: id}
	if id == 0 {
		key.Process = process
	}
	index, known := b.sessions[key]
	if !known {
		index = int32(len(b.h.Sessions))
		b.sessions[key] = index
		b.h.Sessions = append(b.h.Sessions, Session{ID: id, Process: process})
	}
	return index
}

// begin takes the invoke of an operation or of a Multi's part.
func (b *builder) begin(op *Op, e *Event) error {
	op.F, op.Version, op.Expect = e.F, NoVersion, NoVersion
	switch {
	case e.F == 0:
		return errors.New(`"f" is missing`)
	case e.Path != "":
		op.Path = b.h.Paths.intern(e.Path)
	case e.F != Multi && e.F != Sync && e.F != Close:
		return fmt.Errorf(`"path" is missing from a %s`, e.F)
	}
	if err := b.arguments(op, e); err != nil {
		return err
	}
	if e.F.writesValue() && !e.Value.Set {
		b.valueless[op.Path] = true
	}
	return b.beginParts(op, e)
}

func (b *builder) beginParts(op *Op, e *Event) error {
	if op.F != Multi || len(e.Ops) == 0 {
		return nil
	}
	parts := b.parts.take(len(e.Ops))
	b.detail(op).Ops = parts
	for i := range parts {
		if f := e.Ops[i].F; f != Create && f != Write && f != Delete && f != Check {
			return fmt.Errorf(`part %d of the multi: "f" must be create, write, delete or check`, i+1)
		}
		if err := b.begin(&parts[i], &e.Ops[i]); err != nil {
			return fmt.Errorf("part %d of the multi: %w", i+1, err)
		}
	}
	return nil
}

// arguments takes those that e gives, and leaves the others.
func (b *builder) arguments(op *Op, e *Event) error {
	if op.F.writesValue() {
		b.setValue(&op.Value, e.Value)
	}
	if e.Expect.Set {
		op.Expect = e.Expect.Value
	}
	if e.Ephemeral {
		op.Flags |= FlagEphemeral
	}
	if e.Sequential {
		op.Flags |= FlagSequential
	}
	if e.Watch {
		op.Flags |= FlagWatch
	}
	if e.Token.Set {
		b.detail(op).Token = e.Token
	}
	if e.Xid != 0 {
		b.detail(op).Xid = e.Xid
	}
	if e.From.Set {
		if op.F != CAS {
			return fmt.Errorf(`a %s takes neither "from" nor a pair as its "value": only a cas does`, op.F)
		}
		b.setValue(&b.detail(op).From, e.From)
	}
	return nil
}

func (b *builder) setValue(symbol *Symbol, value Optional[string]) {
	if value.Set && (*symbol == 0 || b.h.Values.String(*symbol) != value.Value) {
		*symbol = b.h.Values.intern(value.Value)
	}
}

// end takes the completion of an operation or of a Multi's part.
func (b *builder) end(op *Op, e *Event) error {
	path, created := b.h.Paths.String(op.Path), e.Created
	otherPath := e.Path != "" && e.Path != path
	if otherPath && op.Flags&FlagSequential != 0 && strings.HasPrefix(e.Path, path) {
		created, otherPath = cmp.Or(created, e.Path), false
	}
	if otherPath || e.F != 0 && e.F != op.F {
		return fmt.Errorf("this completes a %s of %s, but the invoke was a %s",
			cmp.Or(e.F, op.F), excerpt(cmp.Or(e.Path, path)), b.describe(op))
	}
	if err := b.arguments(op, e); err != nil {
		return err
	}
	if !op.F.writesValue() {
		b.setValue(&op.Value, e.Value)
	}
	// ZooKeeper's clients give -1 for a zxid that they do not know.
	op.Zxid, op.Mzxid, op.Error = max(e.Zxid, 0), max(e.Mzxid, 0), e.Error
	if e.Version.Set {
		op.Version = e.Version.Value
	}
	if e.Owner != 0 {
		b.detail(op).Owner = e.Owner
	}
	if created != "" {
		b.detail(op).Created = b.h.Paths.intern(created)
	}
	for _, name := range e.Children {
		if name == "" || strings.IndexByte(name, '/') >= 0 {
			return fmt.Errorf(`"children" must hold names, not %s`, excerpt(name))
		}
	}
	if len(e.Children) > 0 {
		b.detail(op).Children = b.listing(path, e.Children)
	}
	return b.endParts(op, e)
}

func (b *builder) endParts(op *Op, e *Event) error {
	if op.F != Multi || len(e.Ops) == 0 {
		return nil
	}
	if len(b.h.Details[op.Detail].Ops) == 0 {
		if err := b.beginParts(op, e); err != nil {
			return err
		}
	}
	parts := b.h.Details[op.Detail].Ops
	if len(parts) != len(e.Ops) {
		return fmt.Errorf("this completes a multi of %d parts, but the invoke had %d", len(e.Ops), len(parts))
	}
	for i := range parts {
		if err := b.end(&parts[i], &e.Ops[i]); err != nil {
			return fmt.Errorf("part %d of the multi: %w", i+1, err)
		}
	}
	return nil
}

func (b *builder) listing(parent string, names []string) []Symbol {
	symbols := b.children.take(len(names))
	b.childPath = append(b.childPath[:0], childPrefix(parent)...)
	prefixLength := len(b.childPath)
	for i, name := range names {
		b.childPath = append(b.childPath[:prefixLength], name...)
		symbols[i] = b.h.Paths.intern(borrow(b.childPath))
	}
	return symbols
}

// detail returns op's own Detail, which is valid until the next call.
func (b *builder) detail(op *Op) *Detail {
	if op.Detail == 0 {
		op.Detail = int32(len(b.h.Details))
		return extend(&b.h.Details, b.progress)
	}
	return &b.h.Details[op.Detail]
}

func (b *builder) note(e *Event, line Line) error {
	note := extend(&b.h.Notes, b.progress)
	*note = Note{Event: *e, Line: line}
	note.Ops, note.Children, note.Servers = nil, nil, slices.Clone(e.Servers)
	for _, text := range [...]*string{
		&note.Path, &note.Value.Value, &note.From.Value, &note.Created, &note.Event.Event, &note.Name, &note.Detail,
	} {
		if *text != "" {
			*text = b.words.String(b.words.intern(*text))
		}
	}
	if e.Type == WatchNote {
		if note.Event.Event = parseWatchEvent(e.Event); note.Event.Event == "" || e.Path == "" {
			return errors.New(`a watch event needs a "path", and an "event" of created, deleted, changed or children`)
		}
	}
	return nil
}

func (b *builder) describe(op *Op) string {
	text := op.F.String()
	if op.Path != 0 {
		text += " of " + excerpt(b.h.Paths.String(op.Path))
	}
	if op.Call != 0 {
		text += fmt.Sprintf(" (line %d)", op.Call)
	}
	return text
}
