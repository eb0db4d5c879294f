package history

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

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
