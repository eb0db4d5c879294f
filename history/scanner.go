package history

import (
	"encoding/json"
	"math/bits"
)

// scanner walks one line of JSON without allocating: the strings that it returns are parts
// of the line. It only notices that syntax is broken, and leaves saying how to encoding/json.
type scanner struct {
	line    string
	pos     int
	depth   int
	broken  bool
	tooDeep bool
}

// kind is what a JSON value is.
type kind uint8

const (
	kindNull kind = iota
	kindString
	kindLiteral   // a number, true or false
	kindComposite // an object or array
)

func (s *scanner) fail() { s.broken, s.pos = true, len(s.line) }

// peek skips white space and returns the next byte, or zero at the end.
func (s *scanner) peek() byte {
	for ; s.pos < len(s.line); s.pos++ {
		if c := s.line[s.pos]; c > ' ' || c != ' ' && c != '\t' && c != '\r' && c != '\n' {
			return c
		}
	}
	return 0
}

// open enters the object or array whose bracket peek gave, and says whether it has an item.
func (s *scanner) open(closer byte) bool {
	s.pos++
	if s.depth++; s.depth > MaxNesting {
		s.tooDeep = true
		s.fail()
		return false
	}
	if s.peek() == closer {
		return s.more(closer)
	}
	return true
}

// more steps past a comma and returns true, or past the closer and returns false.
func (s *scanner) more(closer byte) bool {
	switch s.peek() {
	case ',':
		s.pos++
		return true
	case closer:
		s.pos++
		s.depth--
	default:
		s.fail()
	}
	return false
}

// key reads a member's name and colon.
func (s *scanner) key() string {
	if s.peek() == '"' {
		name := s.quoted()
		if s.peek() == ':' {
			s.pos++
			return name
		}
	}
	s.fail()
	return ""
}

// value reads any value, and returns a string's content or the source of anything else.
func (s *scanner) value() (string, kind) {
	first := s.peek()
	start := s.pos
	switch first {
	case '"':
		return s.quoted(), kindString
	case '{':
		for more := s.open('}'); more; more = s.more('}') {
			s.key()
			s.value()
		}
		return s.line[start:s.pos], kindComposite
	case '[':
		for more := s.open(']'); more; more = s.more(']') {
			s.value()
		}
		return s.line[start:s.pos], kindComposite
	}
	for s.pos < len(s.line) && isLiteralByte(s.line[s.pos]) {
		s.pos++
	}
	text := s.line[start:s.pos]
	if text == "null" {
		return "", kindNull
	}
	if _, n := leadingNatural(text); (n == 0 || n < len(text)) && text != "true" && text != "false" &&
		!json.Valid([]byte(text)) {
		s.fail()
	}
	return text, kindLiteral
}

func isLiteralByte(c byte) bool {
	return c-'0' < 10 || (c|0x20)-'a' < 26 || c == '-' || c == '+' || c == '.'
}

// natural reads the next value if it is a plain run of digits, as nearly all numbers are.
func (s *scanner) natural() (int64, bool) {
	s.peek()
	rest := s.line[s.pos:]
	value, n := leadingNatural(rest)
	if n == 0 || n < len(rest) && isLiteralByte(rest[n]) {
		return 0, false
	}
	s.pos += n
	return value, true
}

// leadingNatural returns the number that text begins with and its length, which is zero if
// there is none, or it has a leading zero or overflows.
func leadingNatural(text string) (value int64, length int) {
	for ; length < len(text) && text[length]-'0' < 10; length++ {
		value = value*10 + int64(text[length]-'0')
	}
	if length > 19 || value < 0 || length > 1 && text[0] == '0' {
		return 0, 0
	}
	return value, length
}

// quoted reads the string whose opening quote peek gave.
func (s *scanner) quoted() string {
	line, start := s.line, s.pos+1
	i := start
	for ; i+8 <= len(line); i += 8 {
		if found := specialBytes(line[i : i+8]); found != 0 {
			i += bits.TrailingZeros64(found) / 8
			break
		}
	}
	for escaped := false; i < len(line) && line[i] >= ' '; i++ {
		switch line[i] {
		case '"':
			s.pos = i + 1
			if escaped {
				return s.unescape(line[start-1 : s.pos])
			}
			return line[start:i]
		case '\\':
			escaped = true
			i++
		}
	}
	s.fail()
	return ""
}

// specialBytes looks at eight bytes at once. Its lowest set bit is in the first quote,
// backslash or control character.
func specialBytes(s string) uint64 {
	const each = 0x0101010101010101
	word := uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
	return (((word ^ each*'"') - each) | ((word ^ each*'\\') - each) | (word - each*' ')) &^ word & (each * 0x80)
}

func (s *scanner) unescape(quoted string) string {
	var text string
	if json.Unmarshal([]byte(quoted), &text) != nil {
		s.fail()
	}
	return text
}
