package history

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Input past these limits is refused.
const (
	MaxLineLength = 16 << 20 // bytes
	MaxNesting    = 10_000   // levels of brackets; for JSON, the decoder's own limit
	MaxMultiParts = 1 << 16
)

var (
	errTooLong      = fmt.Errorf("longer than the limit of %d MiB", MaxLineLength>>20)
	errTooManyLines = fmt.Errorf("a history can have at most %d lines", Never-1)
)

const tornWarning = "line %d: the last line is torn, as by a crash, and was left out"

// LoadOptions say how to read a history.
type LoadOptions struct {
	// Independent says that a Jepsen history is keyed: each value is a [key value] tuple.
	Independent bool
}

// LineError is damage to a history, with its place.
type LineError struct {
	Line int
	Err  error
}

func (e *LineError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }

func (e *LineError) Unwrap() error { return e.Err }

// LoadFile is Load for a file.
func LoadFile(path string, o LoadOptions) (*History, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	h, err := Load(file, o)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return h, nil
}

// Load reads a history in zkcheck's format, or a Jepsen register history as EDN or as a log.
// Any of them may be gzipped. An end that a crash tore off is dropped, with a warning; other
// damage is a *LineError.
func Load(r io.Reader, o LoadOptions) (*History, error) {
	in, err := openInput(r)
	if err != nil {
		return nil, err
	}
	h, err := in.load(o)
	if err != nil {
		return nil, err
	}
	if in.truncated {
		h.Warnings = append(h.Warnings, "the gzip stream is cut short; what it holds was read")
	}
	return h, nil
}

// load tells the formats apart by how they begin.
func (in *input) load(o LoadOptions) (*History, error) {
	for {
		c, err := in.ReadByte()
		if errors.Is(err, io.EOF) {
			return nil, errors.New("the history is empty")
		}
		if err != nil {
			return nil, err
		}
		if c == '\n' {
			in.skipped++
		} else if !isEDNSpace(c) {
			break
		}
	}
	if err := in.UnreadByte(); err != nil {
		return nil, err
	}
	start, _ := in.Peek(256) // an error comes again when the text is read
	switch {
	case jsonStart.Match(start) && o.Independent:
		return nil, errors.New("--independent is for Jepsen's histories, and this one is JSON")
	case jsonStart.Match(start):
		return loadJSONL(in)
	case ednStart.Match(start):
		return loadEDN(in, o)
	}
	return loadLog(in, o)
}

var (
	jsonStart = regexp.MustCompile(`^(\[\s*)?\{\s*"`)
	ednStart  = regexp.MustCompile(`^([{;]|#[\w.]+\s*[{_]|#_|[\[(][\s,]*([{;#\])]|$))`)
)

// input is a history's text, as UTF-8.
type input struct {
	*bufio.Reader
	size, consumed int64 // of the file as stored; size is zero if it is not known
	skipped        int   // blank lines at the start
	truncated      bool
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func openInput(r io.Reader) (*input, error) {
	in := &input{}
	if file, ok := r.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			in.size = info.Size()
		}
	}
	stored := bufio.NewReaderSize(readerFunc(func(p []byte) (int, error) {
		n, err := r.Read(p)
		in.consumed += int64(n)
		return n, err
	}), chunkSize)
	var text io.Reader = stored
	magic, err := stored.Peek(2)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if bytes.Equal(magic, []byte{0x1f, 0x8b}) {
		unzipped, err := gzip.NewReader(stored)
		if err != nil {
			return nil, fmt.Errorf("damaged gzip header: %w", err)
		}
		text = readerFunc(func(p []byte) (int, error) {
			n, err := unzipped.Read(p)
			if errors.Is(err, io.ErrUnexpectedEOF) {
				in.truncated, err = true, io.EOF
			}
			return n, err
		})
	}
	in.Reader = bufio.NewReader(transform.NewReader(text, unicode.BOMOverride(transform.Nop)))
	return in, nil
}

// progress is the share of the input that has been read, or zero if that is not known.
func (in *input) progress() float64 {
	if in.size == 0 {
		return 0
	}
	return float64(in.consumed) / float64(in.size)
}

// readLine returns the next line without its newline. With io.EOF, the line had none.
func (in *input) readLine() (string, error) {
	var line []byte
	for {
		part, err := in.ReadSlice('\n')
		line = append(line, bytes.TrimSuffix(part, []byte("\n"))...)
		if len(line) > MaxLineLength {
			return "", errTooLong
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return borrow(line), err
		}
	}
}
