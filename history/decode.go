package history

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// UnmarshalJSON reads a line of a history.
func (e *Event) UnmarshalJSON(data []byte) error {
	var d decoder
	*e = Event{}
	return d.decode(bytes.Clone(data), e)
}

// decoder turns lines into events. Their strings are parts of the lines, and their lists
// are valid until reset.
type decoder struct {
	scanner
	parts []Event
	names []string

	field      string
	hasProcess bool
	// problem is the line's first field with a value of the wrong sort. It is held back until
	// the type is known, since an unknown type may give a field's name another meaning.
	problem error
}

func (d *decoder) reset() { d.parts, d.names = d.parts[:0], d.names[:0] }

// decode fills e, which must be zero.
func (d *decoder) decode(line []byte, e *Event) error {
	d.start(line)
	d.hasProcess, d.problem = false, nil
	if d.peek() != '{' {
		return fmt.Errorf("want a JSON object, got %s", excerpt(d.line))
	}
	d.object(e)
	switch err := d.finish(); {
	case err != nil:
		return err
	case e.Type != "" && !e.Type.isKnown():
		if e.F != 0 && d.hasProcess {
			return fmt.Errorf("unknown type %s for an operation: use invoke, ok, fail or info", excerpt(string(e.Type)))
		}
		*e = Event{Type: e.Type}
		return nil
	case d.problem == nil && e.Type.isOperation() && !d.hasProcess:
		return errors.New(`"process" is missing`)
	}
	return d.problem
}

// excerpt quotes the start of some input for a message.
func excerpt(text string) string {
	const limit = 40
	if len(text) > limit {
		return strconv.Quote(text[:limit]) + "..."
	}
	return strconv.Quote(text)
}

func (d *decoder) object(e *Event) {
	for d.bracket(); d.more(); {
		key, _ := d.value()
		if !d.member(key, e) && !d.member(strings.ToLower(key), e) {
			d.value()
		}
	}
}

// member reads the value of a field, or returns false if Event has no such field.
func (d *decoder) member(key string, e *Event) bool {
	d.field = key
	switch key {
	case "type":
		e.Type = parseType(d.text().Value)
	case "process":
		process := integer[int32](d)
		e.Process, d.hasProcess = int(process.Value), d.hasProcess || process.Set
	case "time":
		e.Time = d.duration()
	case "f":
		e.F = d.function()
	case "path":
		e.Path = d.text().Value
	case "value":
		d.valueOrPair(e)
	case "expect":
		e.Expect = integer[int32](d)
	case "from":
		e.From = d.text()
	case "ephemeral":
		e.Ephemeral = d.boolean()
	case "sequential":
		e.Sequential = d.boolean()
	case "watch":
		e.Watch = d.boolean()
	case "token":
		e.Token = integer[int64](d)
	case "audit":
		e.Audit = int(integer[int32](d).Value)
	case "ops":
		e.Ops = d.multiParts()
	case "session":
		e.Session = SessionID(d.long())
	case "server":
		e.Server = int(integer[int16](d).Value)
	case "xid":
		e.Xid = integer[int32](d).Value
	case "zxid":
		e.Zxid = Zxid(d.long())
	case "version":
		e.Version = integer[int32](d)
	case "mzxid":
		e.Mzxid = Zxid(d.long())
	case "owner":
		e.Owner = SessionID(d.long())
	case "created":
		e.Created = d.text().Value
	case "children":
		e.Children = d.texts()
	case "error":
		name, _ := d.value()
		e.Error = parseError(name)
	case "event":
		e.Event = strings.ToLower(d.text().Value)
	case "name":
		e.Name, _ = d.value()
	case "detail":
		e.Detail, _ = d.value()
	case "peer":
		e.Peer = int(integer[int16](d).Value)
	case "servers":
		e.Servers = nil
		for inList := d.list(); inList && d.more(); {
			e.Servers = append(e.Servers, int(integer[int16](d).Value))
		}
	case "fault":
		e.Fault = int(integer[int32](d).Value)
	case "waited":
		e.Waited = d.duration()
	case "timeout":
		e.Timeout = d.duration()
	default:
		return false
	}
	return true
}
