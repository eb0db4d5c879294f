package history

import (
	"bufio"
	"encoding/json"
	"io"
	"strconv"
	"unicode/utf8"
)

// Save writes a whole history, with the events' own times.
func Save(w io.Writer, header Header, events []Event) error {
	out := bufio.NewWriter(w)
	if err := writeHeader(out, header); err != nil {
		return err
	}
	for i := range events {
		if _, err := out.Write(appendLine(out.AvailableBuffer(), &events[i])); err != nil {
			return err
		}
	}
	return out.Flush()
}

func writeHeader(w io.Writer, header Header) error {
	header.Format, header.Version = FormatName, FormatVersion
	return json.NewEncoder(w).Encode(header)
}

// MarshalJSON returns e as a line of a history, without the newline.
func (e Event) MarshalJSON() ([]byte, error) { return appendEvent(nil, &e), nil }

func appendLine(b []byte, e *Event) []byte { return append(appendEvent(b, e), '\n') }

// appendEvent writes every field with a comma before it, then turns the first into a brace.
func appendEvent(b []byte, e *Event) []byte {
	start := len(b)
	b = appendText(b, `,"type":`, string(e.Type))
	if e.Process != 0 || e.Type.isOperation() || e.Session != 0 {
		b = strconv.AppendInt(append(b, `,"process":`...), int64(e.Process), 10)
	}
	if e.Time != 0 || e.Type != "" {
		b = strconv.AppendInt(append(b, `,"time":`...), int64(e.Time), 10)
	}
	b = appendText(b, `,"f":`, e.F.String())
	b = appendText(b, `,"event":`, e.Event)
	b = appendText(b, `,"path":`, e.Path)
	b = appendOptionalText(b, `,"value":`, e.Value)
	b = appendOptionalInt(b, `,"expect":`, e.Expect)
	b = appendOptionalText(b, `,"from":`, e.From)
	b = appendIf(b, `,"ephemeral":true`, e.Ephemeral)
	b = appendIf(b, `,"sequential":true`, e.Sequential)
	b = appendIf(b, `,"watch":true`, e.Watch)
	b = appendOptionalInt(b, `,"token":`, e.Token)
	b = appendInt(b, `,"audit":`, int64(e.Audit))
	for i := range e.Ops {
		b = appendEvent(appendListStep(b, `,"ops":[`, i), &e.Ops[i])
	}
	b = appendIf(b, "]", len(e.Ops) > 0)

	b = appendHex(b, `,"session":`, uint64(e.Session))
	b = appendInt(b, `,"server":`, int64(e.Server))
	b = appendInt(b, `,"xid":`, int64(e.Xid))
	b = appendHex(b, `,"zxid":`, uint64(e.Zxid))
	b = appendOptionalInt(b, `,"version":`, e.Version)
	b = appendHex(b, `,"mzxid":`, uint64(e.Mzxid))
	b = appendHex(b, `,"owner":`, uint64(e.Owner))
	b = appendText(b, `,"created":`, e.Created)
	for i, name := range e.Children {
		b = appendQuoted(appendListStep(b, `,"children":[`, i), name)
	}
	b = appendIf(b, "]", len(e.Children) > 0)
	b = appendText(b, `,"error":`, e.Error.String())

	b = appendText(b, `,"name":`, e.Name)
	b = appendText(b, `,"detail":`, e.Detail)
	b = appendInt(b, `,"peer":`, int64(e.Peer))
	for i, id := range e.Servers {
		b = strconv.AppendInt(appendListStep(b, `,"servers":[`, i), int64(id), 10)
	}
	b = appendIf(b, "]", len(e.Servers) > 0)
	b = appendInt(b, `,"fault":`, int64(e.Fault))
	b = appendInt(b, `,"waited":`, int64(e.Waited))
	b = appendInt(b, `,"timeout":`, int64(e.Timeout))

	if len(b) == start {
		return append(b, "{}"...)
	}
	b[start] = '{'
	return append(b, '}')
}

func appendIf(b []byte, text string, wanted bool) []byte {
	if !wanted {
		return b
	}
	return append(b, text...)
}

// appendListStep writes what comes before a list's item number i.
func appendListStep(b []byte, opening string, i int) []byte {
	if i == 0 {
		return append(b, opening...)
	}
	return append(b, ',')
}

func appendInt(b []byte, key string, n int64) []byte {
	return appendOptionalInt(b, key, Optional[int64]{n, n != 0})
}

func appendOptionalInt[T int32 | int64](b []byte, key string, n Optional[T]) []byte {
	if !n.Set {
		return b
	}
	return strconv.AppendInt(append(b, key...), int64(n.Value), 10)
}

func appendHex(b []byte, key string, n uint64) []byte {
	if n == 0 {
		return b
	}
	b = append(append(b, key...), `"0x`...)
	return append(strconv.AppendUint(b, n, 16), '"')
}

func appendText(b []byte, key, s string) []byte {
	return appendOptionalText(b, key, Optional[string]{s, s != ""})
}

func appendOptionalText(b []byte, key string, s Optional[string]) []byte {
	if !s.Set {
		return b
	}
	return appendQuoted(append(b, key...), s.Value)
}

func appendQuoted(b []byte, s string) []byte {
	for i := range len(s) {
		if c := s[i]; c < ' ' || c == '"' || c == '\\' || c >= utf8.RuneSelf {
			quoted, _ := json.Marshal(s) // every string can be marshalled
			return append(b, quoted...)
		}
	}
	return append(append(append(b, '"'), s...), '"')
}
