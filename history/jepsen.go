package history

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
)

// registerPath names the one register of a Jepsen history that has no keys.
const registerPath = "/register"

var (
	errKeyed       = errors.New("the values are [key value] tuples: check a keyed history with --independent")
	errNotAHistory = errors.New("not a history: " + headerRule + ", unless the file is Jepsen's history.edn or jepsen.log")
	errLogCutShort = errors.New("the operation is cut short: want a process, :type, :f and value")
)

// jepsenOp is the fields of one of Jepsen's operations, as EDN text.
type jepsenOp struct {
	process, kind, f, time string
	value                  form
}

// jepsenImporter turns Jepsen's register operations into a History.
type jepsenImporter struct {
	*builder
	in          *input
	independent bool
	// position is the last operation's Line. It runs ahead of the file where several share a line.
	position Line
}

func newJepsenImporter(in *input, o LoadOptions) *jepsenImporter {
	header := Header{
		Format: FormatName, Version: FormatVersion, Jepsen: true, Fresh: true, Tests: []string{"linearizability"},
	}
	return &jepsenImporter{builder: newBuilder(header), in: in, independent: o.Independent}
}

// loadEDN reads history.edn: maps, one after another or within a vector or list.
func loadEDN(in *input, o LoadOptions) (*History, error) {
	j := newJepsenImporter(in, o)
	r := &ednReader{in: in, line: in.skipped + 1}
	var closer byte
	for {
		c, err := r.peek()
		line := r.line
		switch {
		case errors.Is(err, io.EOF):
			if closer != 0 {
				j.warn("the history ends without its closing %q, as after a crash", closer)
			}
			return j.finish(), nil
		case err != nil:
		case closer == 0 && j.position == 0 && (c == '[' || c == '('):
			r.skip()
			closer = map[byte]byte{'[': ']', '(': ')'}[c]
		case closer != 0 && c == closer:
			r.skip()
			closer = 0
		default:
			err = j.readMap(r)
		}
		if errors.Is(err, io.EOF) {
			// Were it more than the last line, a lost brace or quote could hide all the rest.
			if r.line == line && j.position > 0 {
				j.warn(tornWarning, line)
				return j.finish(), nil
			}
			err = errors.New("the EDN that begins here is never closed")
		}
		if err != nil {
			return nil, &LineError{line, err}
		}
	}
}

func (j *jepsenImporter) readMap(r *ednReader) error {
	line := r.line
	entries, err := r.read()
	if err != nil || entries == (form{}) {
		return err
	}
	if entries.String()[0] != '{' {
		return fmt.Errorf("want a map such as {:process 0, :type :invoke, :f :read}, not %s", excerpt(entries.String()))
	}
	var (
		op  jepsenOp
		key string
	)
	for item := range entries.items {
		switch key {
		case "":
			key = item.String()
			continue
		case ":process":
			op.process = item.String()
		case ":type":
			op.kind = item.String()
		case ":f":
			op.f = item.String()
		case ":time":
			op.time = item.String()
		case ":value":
			op.value = item
		}
		key = ""
	}
	if op.process == "" || op.kind == "" {
		return fmt.Errorf("an operation needs :process and :type, but this is %s", excerpt(entries.String()))
	}
	return j.add(op, line)
}

// loadLog reads the operations in jepsen.log or history.txt, and passes over the other lines.
func loadLog(in *input, o LoadOptions) (*History, error) {
	j := newJepsenImporter(in, o)
	var r ednReader
	for line, last := in.skipped+1, false; !last; line++ {
		content, err := in.readLine()
		if last = errors.Is(err, io.EOF); err == nil || last {
			err = j.readLogLine(&r, content, line)
		}
		if last && errors.Is(err, errLogCutShort) {
			j.warn(tornWarning, line)
		} else if err != nil {
			return nil, &LineError{line, err}
		}
	}
	if j.position == 0 {
		return nil, &LineError{in.skipped + 1, errNotAHistory}
	}
	return j.finish(), nil
}

func (j *jepsenImporter) readLogLine(r *ednReader, content string, line int) error {
	// A carriage return alone also ends an entry, or the value would be all that is read of the rest.
	for entry := range strings.SplitSeq(content, "\r") {
		op, value, isOp := splitLogLine(entry)
		if !isOp {
			continue
		}
		r.in = strings.NewReader(value)
		var err error
		if op.value, err = r.read(); errors.Is(err, io.EOF) {
			return errLogCutShort
		} else if err != nil {
			return err
		}
		if err := j.add(op, line); err != nil {
			return err
		}
	}
	return nil
}

// splitLogLine finds "3 :ok :read 1", alone or after the name of the logger that prints it.
func splitLogLine(line string) (op jepsenOp, value string, isOp bool) {
	for _, logger := range [...]string{"jepsen.util", "jepsen.print"} {
		if _, message, found := strings.Cut(line, logger); found {
			line = strings.TrimLeft(strings.TrimPrefix(message, ":"), " \t-")
			break
		}
	}
	for _, word := range [...]*string{&op.process, &op.kind, &op.f} {
		line = strings.TrimSpace(line)
		end := strings.IndexAny(line, " \t")
		if end < 0 {
			end = len(line)
		}
		*word, line = line[:end], line[end:]
	}
	return op, line, isInteger(op.process) && strings.HasPrefix(op.kind, ":")
}

func isInteger(text string) bool {
	digits := strings.TrimPrefix(text, "-")
	return digits != "" && strings.Trim(digits, "0123456789") == ""
}

func (j *jepsenImporter) add(op jepsenOp, line int) error {
	line = max(line, int(j.position)+1)
	if line >= int(Never) {
		return errTooManyLines
	}
	j.position = Line(line)
	if !isInteger(op.process) {
		return nil // the nemesis
	}
	process, err := strconv.ParseInt(op.process, 10, 32)
	if err != nil {
		return fmt.Errorf("process %s is out of range", excerpt(op.process))
	}
	e := Event{
		Process: int(process),
		Type:    parseType(strings.TrimPrefix(op.kind, ":")),
		F:       parseFunc(strings.TrimPrefix(op.f, ":")),
	}
	if op.time != "" {
		if nanoseconds, err := strconv.ParseInt(op.time, 10, 64); err == nil {
			e.Time = time.Duration(nanoseconds)
		}
	}
	if !e.Type.isOperation() {
		return fmt.Errorf(":type must be :invoke, :ok, :fail or :info, not %s", excerpt(op.kind))
	}
	if e.F != Read && e.F != Write && e.F != CAS {
		return fmt.Errorf(":f must be :read, :write or :cas, not %s: only register histories can be checked", excerpt(op.f))
	}
	// Other completions may hold an error in place of the value.
	if e.Type == Invoke || e.Type == OK && (e.F == Read || op.value.String() != "nil") {
		if err := j.setValues(&e, op.value); err != nil {
			return err
		}
	}
	j.progress = j.in.progress()
	return j.builder.add(&e, j.position)
}

func (j *jepsenImporter) setValues(e *Event, value form) error {
	e.Path = registerPath
	if j.independent {
		key, rest, isTuple := value.pair()
		if !isTuple {
			return fmt.Errorf("--independent needs [key value] tuples, but the value is %s", excerpt(value.String()))
		}
		e.Path, value = keyPath(key.String()), rest
	}
	if e.F == CAS {
		from, to, isPair := value.pair()
		if !isPair {
			return fmt.Errorf("the value of a :cas must be [from to], not %s", excerpt(value.String()))
		}
		e.From, value = registerValue(from), to
	}
	if _, _, isTuple := value.pair(); isTuple && !j.independent {
		return errKeyed
	}
	e.Value = registerValue(value)
	return nil
}

// keyPath gives each key a path of its own. The keys that ExportJepsen writes are paths already.
func keyPath(key string) string {
	if strings.HasPrefix(key, `"/`) {
		return key[1 : len(key)-1]
	}
	return "/" + key
}

func registerValue(value form) Optional[string] {
	if text := value.String(); text != "nil" {
		return Some(text)
	}
	return Optional[string]{}
}
