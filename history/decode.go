package history

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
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

func (d *decoder) reject(want, got string) {
	if d.problem == nil {
		d.problem = fmt.Errorf("%q must be %s, not %s", d.field, want, excerpt(got))
	}
}

// text reads a string, or a number or boolean as it is written.
func (d *decoder) text() Optional[string] {
	text, kind := d.value()
	if kind == '{' || kind == '[' {
		d.reject("a string", text)
	}
	return Optional[string]{text, kind != jsontext.KindNull}
}

// valueOrPair also takes Jepsen's way to write a CAS: [from, to].
func (d *decoder) valueOrPair(e *Event) {
	if d.peek() != '[' {
		e.Value = d.text()
		return
	}
	d.bracket()
	start, items := d.tokens.InputOffset()-1, 0
	for d.more() {
		e.From, e.Value = e.Value, d.text()
		items++
	}
	if items != 2 || !e.From.Set && !e.Value.Set {
		d.reject("a string", d.line[start:d.tokens.InputOffset()])
	}
}

func (d *decoder) function() Func {
	name := d.text()
	f := parseFunc(name.Value)
	if f == 0 && name.Set {
		d.reject("one of "+strings.Join(funcNames[1:], ", "), name.Value)
	}
	return f
}

func (d *decoder) boolean() bool {
	text := d.text()
	if !text.Set {
		return false
	}
	value, err := strconv.ParseBool(text.Value)
	if err != nil {
		d.reject("true or false", text.Value)
	}
	return value
}

// integer reads a whole number that fits T, also when it is quoted or written like 3.0.
func integer[T int16 | int32 | int64](d *decoder) Optional[T] {
	text, kind := d.value()
	if kind == jsontext.KindNull {
		return Optional[T]{}
	}
	n, err := strconv.Atoi(text)
	if err != nil {
		float, err := strconv.ParseFloat(text, 64)
		if n = int(float); err != nil || float != math.Trunc(float) || math.Abs(float) > 1<<53 {
			d.reject("a whole number", text)
		}
	}
	if int(T(n)) != n {
		d.reject(fmt.Sprintf("within the range of %T", T(0)), text)
	}
	return Some(T(n))
}

// duration may round, since no verdict rests on the last nanosecond.
func (d *decoder) duration() time.Duration {
	text, kind := d.value()
	if n, err := strconv.Atoi(text); err == nil || kind == jsontext.KindNull {
		return time.Duration(n)
	}
	float, err := strconv.ParseFloat(text, 64)
	if err != nil || !(math.Abs(float) < math.MaxInt64) {
		d.reject("a number of nanoseconds", text)
	}
	return time.Duration(float)
}

// long reads a zxid or session id: hexadecimal after 0x, else decimal, signed or not.
func (d *decoder) long() uint64 {
	text, kind := d.value()
	if n, plain := plainHex(text); plain || kind == jsontext.KindNull {
		return n
	}
	digits, negative := strings.CutPrefix(strings.ToLower(text), "-")
	base := 10
	if rest, isHex := strings.CutPrefix(digits, "0x"); isHex {
		digits, base = rest, 16
	}
	n, err := strconv.ParseUint(digits, base, 64)
	if err != nil {
		d.reject(`a 64-bit number such as "0x100000003"`, text)
	}
	if negative {
		return -n
	}
	return n
}

// plainHex reads what Recorder writes, several times faster than strconv.
func plainHex(text string) (n uint64, ok bool) {
	if len(text) < 3 || len(text) > 18 || text[:2] != "0x" {
		return 0, false
	}
	var seen byte
	for i := 2; i < len(text); i++ {
		digit := hexDigits[text[i]]
		n, seen = n<<4|uint64(digit), seen|digit
	}
	return n, seen < 16
}

var hexDigits = func() (digits [256]byte) {
	for c := range digits {
		digits[c] = byte(strings.IndexByte("0123456789abcdef", byte(c)))
	}
	return digits
}()

// list enters an array, if that is what comes next.
func (d *decoder) list() bool {
	if d.peek() == '[' {
		d.bracket()
		return true
	}
	if text, kind := d.value(); kind != jsontext.KindNull {
		d.reject("an array", text)
	}
	return false
}

func (d *decoder) texts() []string {
	start := len(d.names)
	for inList := d.list(); inList && d.more(); {
		d.names = append(d.names, d.text().Value)
	}
	return tail(d.names, start)
}

func (d *decoder) multiParts() []Event {
	start := len(d.parts)
	for inList := d.list(); inList && d.more(); {
		if d.peek() != '{' || d.tokens.StackDepth() > 2 || len(d.parts)-start == MaxMultiParts {
			text, _ := d.value()
			d.field = "ops"
			d.reject(multiPartsRule, text)
			continue
		}
		// The depth check keeps parts from having parts, so this entry does not move.
		d.parts = append(d.parts, Event{})
		d.object(&d.parts[len(d.parts)-1])
	}
	return tail(d.parts, start)
}

var multiPartsRule = fmt.Sprintf("a flat array of at most %d objects", MaxMultiParts)

// tail returns list[start:], or nil if that is empty, such that appending to it copies.
func tail[T any](list []T, start int) []T {
	if start == len(list) {
		return nil
	}
	return list[start:len(list):len(list)]
}
