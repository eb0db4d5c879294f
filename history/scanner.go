package history

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// errCutShort is a line that is good JSON as far as it goes.
var errCutShort = errors.New("the JSON is cut short: each event must be whole, on one line")

// Bytes that are not UTF-8 are kept, since replacing them could make distinct values equal.
var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// scanner walks one line of JSON without allocating: the strings that it returns are parts of
// the line. After an error every value is null and every list ends, and finish reports it.
type scanner struct {
	tokens jsontext.Decoder
	source bytes.Buffer
	line   string
	// plain says that no string in the line has an escape.
	plain bool
	err   error
}

// start begins a line, which must not change while its strings are in use.
func (s *scanner) start(line []byte) {
	s.source, s.line, s.err = *bytes.NewBuffer(line), borrow(line), nil
	s.plain = bytes.IndexByte(line, '\\') < 0
	s.tokens.Reset(&s.source, lenient...)
}

// finish says what is wrong with the syntax of a line whose one value has been read.
func (s *scanner) finish() error {
	switch {
	case errors.Is(s.err, io.ErrUnexpectedEOF):
		return errCutShort
	case s.err != nil:
		return fmt.Errorf("bad JSON: %s", strings.TrimPrefix(s.err.Error(), "jsontext: "))
	case strings.TrimLeft(s.line[s.tokens.InputOffset():], " \t\r\n") != "":
		return errors.New("text follows the JSON object: each event needs a line of its own, ended by LF or CRLF")
	}
	return nil
}

func (s *scanner) peek() jsontext.Kind {
	if s.err != nil {
		return jsontext.KindInvalid
	}
	return s.tokens.PeekKind()
}

// bracket steps past the bracket that peek gave.
func (s *scanner) bracket() { _, s.err = s.tokens.ReadToken() }

// more says whether the current object or array has another item, and leaves it if not.
func (s *scanner) more() bool {
	if next := s.peek(); next != '}' && next != ']' {
		return s.err == nil
	}
	s.bracket()
	return false
}

// value reads a name or value, and returns a string's content or the source of anything else.
func (s *scanner) value() (string, jsontext.Kind) {
	var raw jsontext.Value
	if s.err == nil {
		raw, s.err = s.tokens.ReadValue()
	}
	kind := raw.Kind()
	if s.err != nil || kind == jsontext.KindNull {
		return "", jsontext.KindNull
	}
	end := int(s.tokens.InputOffset())
	text := s.line[end-len(raw) : end]
	if kind != jsontext.KindString {
		return text, kind
	}
	if s.plain || strings.IndexByte(text, '\\') < 0 {
		return text[1 : len(text)-1], kind
	}
	unescaped, _ := jsontext.AppendUnquote(nil, raw) // it only objects to what lenient allows
	return borrow(unescaped), kind
}
