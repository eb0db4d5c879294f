package history

import (
	"errors"
	"fmt"
	"io"
	"strings"
)

// ednReader reads EDN one form at a time, along with what else Clojure prints into a history
// (records, #object, regular expressions). It evaluates nothing: a form is its text, with
// tags and comments dropped and single spaces between items, so equal values have equal text.
type ednReader struct {
	in io.ByteScanner
	// line counts the newlines read.
	line int
	// text and nodes hold the current form. Each node is followed by those within it.
	text  []byte
	nodes []ednNode
}

type ednNode struct {
	start, end int32 // in text
	after      int32 // the first node that is not within this one
}

// form is a node of the reader's current form, and is valid until the next is read. The zero
// form is nil.
type form struct {
	reader *ednReader
	index  int32
}

func (f form) String() string {
	if f.reader == nil {
		return "nil"
	}
	node := f.reader.nodes[f.index]
	return borrow(f.reader.text[node.start:node.end])
}

// items yields what a collection holds.
func (f form) items(yield func(form) bool) {
	if f.reader == nil {
		return
	}
	nodes := f.reader.nodes
	for i := f.index + 1; i < nodes[f.index].after && yield(form{f.reader, i}); {
		i = nodes[i].after
	}
}

// pair takes apart a vector or list of two.
func (f form) pair() (first, second form, ok bool) {
	n := 0
	for item := range f.items {
		first, second = second, item
		n++
	}
	return first, second, n == 2 && f.String()[0] == '['
}

// peek skips white space and comments, and returns the next byte.
func (r *ednReader) peek() (byte, error) {
	for inComment := false; ; {
		c, err := r.in.ReadByte()
		switch {
		case err != nil:
			return 0, err
		case c == '\n':
			r.line++
			inComment = false
		case c == ';' || c == '\r':
			inComment = c == ';'
		case !inComment && !isEDNSpace(c):
			return c, r.in.UnreadByte()
		}
	}
}

func isEDNSpace(c byte) bool { return c == ' ' || c == ',' || '\t' <= c && c <= '\r' }

// skip takes the byte that peek gave.
func (r *ednReader) skip() { _, _ = r.in.ReadByte() }

// read returns the next form, or the zero form if that was a discarded one. Input that ends
// too soon gives io.EOF.
func (r *ednReader) read() (form, error) {
	r.text, r.nodes = r.text[:0], r.nodes[:0]
	if err := r.form(1); err != nil || len(r.nodes) == 0 {
		return form{}, err
	}
	return form{r, 0}, nil
}

func (r *ednReader) form(depth int) error {
	if depth > MaxNesting {
		return fmt.Errorf("nested deeper than the limit of %d levels", MaxNesting)
	}
	c, err := r.peek()
	if err != nil {
		return err
	}
	r.skip()
	index, start := len(r.nodes), len(r.text)
	r.nodes = append(r.nodes, ednNode{})
	switch c {
	case '{':
		err = r.collection("{", '}', '}', depth)
	case '[':
		err = r.collection("[", ']', ']', depth)
	case '(':
		err = r.collection("[", ')', ']', depth) // Clojure's lists equal its vectors
	case '}', ']', ')':
		return fmt.Errorf("unexpected %q", c)
	case '"':
		err = r.quoted()
	case '#':
		var isPrefix bool
		if isPrefix, err = r.dispatch(depth); isPrefix || err != nil {
			return r.prefixed(index, start, depth, err)
		}
	default:
		err = r.atom(c)
	}
	r.nodes[index] = ednNode{int32(start), int32(len(r.text)), int32(len(r.nodes))}
	return err
}

// dispatch reads what begins with #, and says whether that only stands before another form.
func (r *ednReader) dispatch(depth int) (isPrefix bool, err error) {
	c, err := r.in.ReadByte()
	if err != nil {
		return false, err
	}
	switch c {
	case '{':
		return false, r.collection("#{", '}', '}', depth)
	case '"':
		return false, r.quoted()
	case '#', '\'':
		r.text = append(r.text, '#')
		return false, r.atom(c)
	case '_':
		r.text = append(r.text, c)
		return true, nil
	}
	return true, errors.Join(r.in.UnreadByte(), r.atom('#'))
}

// prefixed drops the tag or #_ at text[start:] and reads the form after it, which #_ discards.
func (r *ednReader) prefixed(index, start, depth int, err error) error {
	if err != nil {
		return err
	}
	discard := r.text[start] == '_'
	r.text, r.nodes = r.text[:start], r.nodes[:index]
	err = r.form(depth + 1)
	if discard {
		r.text, r.nodes = r.text[:start], r.nodes[:index]
	}
	return err
}

func (r *ednReader) collection(opening string, closer, written byte, depth int) error {
	r.text = append(r.text, opening...)
	for items := 0; len(r.text) <= MaxLineLength; {
		c, err := r.peek()
		if err != nil {
			return err
		}
		if c == closer {
			r.skip()
			r.text = append(r.text, written)
			if opening == "{" && items%2 != 0 {
				return errors.New("a map has a key without a value")
			}
			return nil
		}
		length, nodes := len(r.text), len(r.nodes)
		if items > 0 {
			r.text = append(r.text, ' ')
		}
		if err := r.form(depth + 1); err != nil {
			return err
		}
		if len(r.nodes) > nodes {
			items++
		} else {
			r.text = r.text[:length]
		}
	}
	return errTooLong
}

func (r *ednReader) quoted() error {
	r.text = append(r.text, '"')
	for escaped := false; len(r.text) <= MaxLineLength; {
		c, err := r.in.ReadByte()
		if err != nil {
			return err
		}
		r.text = append(r.text, c)
		if c == '"' && !escaped {
			return nil
		}
		if c == '\n' {
			r.line++
		}
		escaped = c == '\\' && !escaped
	}
	return errTooLong
}

// atom reads a number, keyword, symbol or character.
func (r *ednReader) atom(first byte) error {
	r.text = append(r.text, first)
	// The byte after a character's backslash stands for itself.
	for literal := first == '\\'; len(r.text) <= MaxLineLength; literal = false {
		c, err := r.in.ReadByte()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if !literal && (isEDNSpace(c) || ednDelimiters[c]) {
			return r.in.UnreadByte()
		}
		if c == '\n' {
			r.line++
		}
		r.text = append(r.text, c)
	}
	return errTooLong
}

var ednDelimiters = [256]bool{'(': true, ')': true, '[': true, ']': true, '{': true, '}': true, '"': true, ';': true}

var ednEscapes = strings.NewReplacer(`"`, `\"`, `\`, `\\`, "\n", `\n`, "\r", `\r`, "\t", `\t`)

func ednString(s string) string { return `"` + ednEscapes.Replace(s) + `"` }
