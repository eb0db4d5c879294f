package history

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"
)

const (
	headerLine = `{"format":"zkcheck-history","version":1}` + "\n"
	writeLine  = `{"type":"invoke","process":0,"time":1,"f":"write","path":"/r","value":"7"}` + "\n"
	okLine     = `{"type":"ok","process":0,"time":2,"f":"write","path":"/r","value":"7","session":"0xffffffffffffff01","zxid":"0x1a","version":1}` + "\n"
	readLine   = `{"type":"invoke","process":0,"time":3,"f":"read","path":"/r"}` + "\n"
	sample     = headerLine + writeLine + okLine
)

func load(t *testing.T, text string, o LoadOptions) *History {
	t.Helper()
	h, err := Load(strings.NewReader(text), o)
	must(t, err)
	return h
}

func assertRefused(t *testing.T, text string, o LoadOptions, want string) {
	t.Helper()
	if _, err := Load(strings.NewReader(text), o); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("loading %s: got error %v, want %q", excerpt(text), err, want)
	}
}

func zipped(text string) string {
	var buf bytes.Buffer
	w := gzip.NewWriter(&buf)
	_, _ = io.WriteString(w, text)
	w.Close()
	return buf.String()
}

// savedForms gives text as editors and tools store it.
func savedForms(text string) map[string]string {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	return map[string]string{
		"BOM":              "\ufeff" + text,
		"UTF-16":           utf16,
		"CRLF":             strings.ReplaceAll(text, "\n", "\r\n"),
		"blank lines":      "\n \n" + strings.ReplaceAll(text, "\n", "\n\t\r\n"),
		"no final newline": strings.TrimSuffix(text, "\n"),
		"gzip":             zipped("\ufeff" + text),
		"two gzip members": zipped(text[:50]) + zipped(text[50:]),
	}
}

func TestSpellingsOfOneHistory(t *testing.T) {
	forms := savedForms(sample)
	for name, replacements := range map[string][]string{
		"spaces":           {`":`, `" : `, `,`, ` , `},
		"letter case":      {`"type":"ok"`, `"Type":"OK"`, `"write"`, `"Write"`, `0x1a`, `0X1A`},
		"key order":        {`"type":"ok",`, ``, `"0x1a",`, `"0x1a","type":"ok",`},
		"unknown fields":   {`}`, `,"x":{"type":[1,-2.5e3,null,"}\""]}}`},
		"null fields":      {`"path"`, `"error":null,"ops":null,"expect":null,"watch":null,"owner":null,"path"`},
		"escapes":          {`"/r"`, `"\/\u0072"`},
		"Java's longs":     {`"0xffffffffffffff01"`, `-255`, `"0x1a"`, `26`},
		"unsigned session": {`"0xffffffffffffff01"`, `18446744073709551361`},
		"loose numbers":    {`"time":2`, `"time":2.25`, `"process":0`, `"process":"0"`, `"0x1a","version":1`, `"26","version":1.0`},
		"version as text":  {`history","version":1`, `history","version":"1.0"`},
		"number as value":  {`"7"`, `7`},
		"any version":      {`"path"`, `"expect":-1,"path"`},
		"bare completion":  {`2,"f":"write","path":"/r","value":"7"`, `2`},
		"session on invoke": {
			`"session":"0xffffffffffffff01",`, ``, `"time":1,`, `"time":1,"session":"0xffffffffffffff01",`,
		},
		"unknown note": {`{"type":"ok"`, `{"type":"gc","process":"jvm","f":"pause","value":{}}` + "\n" + `{"type":"ok"`},
	} {
		forms[name] = strings.NewReplacer(replacements...).Replace(sample)
	}
	want := allEvents(load(t, sample, LoadOptions{}))
	for name, text := range forms {
		t.Run(name, func(t *testing.T) {
			if text == sample {
				t.Fatal("this is the sample itself")
			}
			h := load(t, text, LoadOptions{})
			assertEqual(t, want, allEvents(h))
			assertEqual(t, nil, h.Warnings)
		})
	}
}

func TestDamageIsRefusedWithItsLine(t *testing.T) {
	edit := func(old, replacement string) string {
		return headerLine + writeLine + strings.Replace(okLine, old, replacement, 1)
	}
	multi := func(kind, parts string) string {
		return `{"type":"` + kind + `","process":0,"f":"multi","ops":[` + parts + "]}\n"
	}
	const part = `{"f":"check","path":"/r"}`
	for _, c := range [][2]string{
		{"\n", "empty"},
		{"a,b\n1,2\n", "line 1: not a history"},
		{"\n" + writeLine, "line 2: the first line must be the header"},
		{"[" + headerLine + "]", "line 1: a history is one JSON object a line"},
		{`{"format":"zkcheck-history"}`, "no valid version"},
		{`{"format":"zkcheck-history","version":2,"run":[]}`, "line 1: format version 2 is newer"},
		{sample + headerLine, `line 4: "type" is missing`},
		{headerLine + okLine, `line 2: process 0 has "ok" but no invoke`},
		{headerLine + writeLine + readLine, `line 3: process 0 invokes again before its write of "/r" (line 2)`},
		{headerLine + writeLine[:30] + "\n" + okLine, "line 2: the JSON is cut short"},
		{sample + readLine[:30] + "\n", "line 4: the JSON is cut short"},
		{sample + "rubbish", "line 4: want a JSON object"},
		{sample + `{"type" "ok"`, "line 4: bad JSON"},
		{headerLine + strings.TrimSpace(writeLine) + okLine, "line 2: text follows"},
		{headerLine + strings.Replace(writeLine, `"path":"/r",`, "", 1), `line 2: "path" is missing`},
		{headerLine + strings.Replace(writeLine, `"f":"write",`, "", 1), `line 2: "f" is missing`},
		{edit(`"version":1`, `"error":"no-node"`), `line 3: the write of "/r" (line 2) is "ok", yet has an error (no-node)`},
		{headerLine + readLine + `{"type":"ok","process":0,"error":"ConnectionLoss"}`, "yet has an error (connection-loss)"},
		{edit(`"version":1`, `"children":["a","/r/b"]`), `line 3: "children" must hold names, not "/r/b"`},
		{edit(`"ok"`, `"okay"`), `line 3: unknown type "okay"`},
		{edit(`"write"`, `"append"`), `line 3: "f" must be one of create, read`},
		{edit(`"write"`, `"read"`), "line 3: this completes a read"},
		{edit(`"/r"`, `"/s"`), `line 3: this completes a write of "/s"`},
		{edit(`"process":0,`, ``), `line 3: "process" is missing`},
		{edit(`"process":0`, `"process":4294967296`), `"process" must be within the range`},
		{edit(`"version":1`, `"version":1.5`), `"version" must be a whole number`},
		{edit(`"0x1a"`, `"1a"`), `"zxid" must be a 64-bit number`},
		{edit(`"7"`, `{}`), `"value" must be a string`},
		{edit(`"7"`, `[1,2]`), "only a cas does"},
		{edit(`"time":2`, `"time":"noon"`), `"time" must be a number of nanoseconds`},
		{headerLine + multi("invoke", part) + multi("ok", part+","+part), "line 3: this completes a multi of 2 parts"},
		{headerLine + multi("invoke", `{"f":"read","path":"/r"}`), "line 2: part 1 of the multi"},
		{headerLine + multi("invoke", `{"f":"multi","ops":[{}]}`), "a flat array"},
		{headerLine + multi("invoke", strings.Repeat("{},", MaxMultiParts)+"{}"), "at most 65536"},
		{edit(`"7"`, strings.Repeat("[", MaxNesting)), "line 3: bad JSON: exceeded max depth"},
		{edit(`"7"`, strings.Repeat("7", MaxLineLength)), "line 3: longer than"},
		{`{"format":"` + strings.Repeat("z", MaxLineLength), "line 1: longer than"},
		{zipped(sample)[:len(zipped(sample))-8] + "12345678", "checksum"},
	} {
		assertRefused(t, c[0], LoadOptions{}, c[1])
	}
	assertRefused(t, sample, LoadOptions{Independent: true}, "--independent is for Jepsen")
}

func TestReadErrorIsNotTheEnd(t *testing.T) {
	for _, cause := range []error{errors.New("disk"), io.ErrUnexpectedEOF} {
		if _, err := Load(io.MultiReader(strings.NewReader(sample), iotest.ErrReader(cause)), LoadOptions{}); !errors.Is(err, cause) {
			t.Errorf("got %v, want %v", err, cause)
		}
	}
}

func TestLastLineTornAnywhere(t *testing.T) {
	last := `{"type":"ok","process":0,"time":-1.5e3,"value":"\u00e9é","watch":true,"children":["a"],"x":null}`
	for end := 1; end < len(last); end++ {
		for _, padding := range []string{"", "\x00\x00"} {
			h := load(t, sample+readLine+last[:end]+padding, LoadOptions{})
			assertEqual(t, []string{fmt.Sprintf(tornWarning, 5)}, h.Warnings)
			assertEqual(t, []Line{3, Never}, []Line{h.Ops[0].Return, h.Ops[1].Return})
		}
	}
}

// longHistory has a distinct value in each write, and spans many chunks.
func longHistory(operations int) string {
	var text strings.Builder
	text.WriteString(headerLine)
	for i := range operations {
		fmt.Fprintf(&text, `{"type":"invoke","process":%d,"f":"write","path":"/r","value":"v%d"}`+"\n", i%7, i)
		fmt.Fprintf(&text, `{"type":"step","detail":"s%d"}`+"\n", i)
		fmt.Fprintf(&text, `{"type":"ok","process":%d,"version":%d}`+"\n", i%7, i)
	}
	return text.String()
}

func TestManyChunksStayInOrder(t *testing.T) {
	const operations = 20_000
	text := longHistory(operations)
	h := load(t, text, LoadOptions{})
	assertEqual(t, operations, len(h.Ops))
	for i, op := range h.Ops {
		symbol, _ := h.Values.Lookup(fmt.Sprint("v", i))
		if op.Value != symbol || op.Version != int32(i) || op.Call != Line(2+3*i) || h.Notes[i].Detail != fmt.Sprint("s", i) {
			t.Fatalf("operation %d is %+v, with note %+v", i, op, h.Notes[i])
		}
	}
	if _, found := h.Values.Lookup("v-1"); found {
		t.Error("found a value that the history lacks")
	}
	twiceDamaged := strings.NewReplacer(`"v9000"`, `v9000`, `"v15000"`, `v15000`).Replace(text)
	assertRefused(t, twiceDamaged, LoadOptions{}, "line 27002: bad JSON")
}

func TestLineLongerThanAChunk(t *testing.T) {
	value := strings.Repeat("x", 3*chunkSize)
	h := load(t, strings.ReplaceAll(sample, `"7"`, `"`+value+`"`), LoadOptions{})
	assertEqual(t, value, h.Values.String(h.Ops[0].Value))
}

func TestTruncatedGzip(t *testing.T) {
	whole := zipped(longHistory(5000))
	h := load(t, whole[:len(whole)/2], LoadOptions{})
	if len(h.Ops) < 1000 || len(h.Ops) >= 5000 || !strings.Contains(strings.Join(h.Warnings, ""), "gzip") {
		t.Errorf("got %d operations and warnings %q", len(h.Ops), h.Warnings)
	}
}

func TestWarnsWhenTimeRunsBackwards(t *testing.T) {
	h := load(t, headerLine+strings.Replace(writeLine, `"time":1`, `"time":9`, 1)+okLine, LoadOptions{})
	if len(h.Warnings) != 1 || !strings.HasPrefix(h.Warnings[0], "line 3: time runs backwards") {
		t.Errorf("got warnings %q", h.Warnings)
	}
}

func TestWhatAReadSaw(t *testing.T) {
	nullWrite := strings.ReplaceAll(writeLine+okLine, `"7"`, "null")
	exists := strings.Replace(readLine, "read", "exists", 1)
	for _, c := range []struct {
		before, fields string
		want           Error
	}{
		{readLine, `"value":null`, NoNode},
		{readLine, `"value":""`, 0},
		{readLine, `"version":0`, 0},
		{nullWrite + readLine, `"value":null`, 0},
		{`{"type":"invoke","process":1,"f":"create","path":"/r","sequential":true}` + "\n" + strings.Replace(readLine, "/r", "/r0000000007", 1), `"value":null`, 0},
		{exists, `"value":false`, NoNode},
		{exists, `"value":true`, 0},
		{readLine, `"error":"NoNodeException"`, NoNode},
		{readLine, `"error":-101`, NoNode},
		{readLine, `"value":"7","error":"OK"`, 0},
	} {
		h := load(t, headerLine+c.before+`{"type":"ok","process":0,`+c.fields+"}", LoadOptions{})
		if got := h.Ops[len(h.Ops)-1].Error; got != c.want {
			t.Errorf("%s: got error %q, want %q", c.fields, got, c.want)
		}
	}
}

func TestSpellingsOfErrors(t *testing.T) {
	for text, want := range map[string]Error{`"SESSION_EXPIRED"`: SessionExpired, `-103`: BadVersion, `"bad luck"`: OtherError} {
		h := load(t, headerLine+writeLine+`{"type":"fail","process":0,"error":`+text+"}", LoadOptions{})
		assertEqual(t, want, h.Ops[0].Error)
	}
}

func TestWarnsOnceOfUpdatesThatFailByTimeout(t *testing.T) {
	const failure = `{"type":"fail","process":0,"error":"timeout"}` + "\n"
	h := load(t, headerLine+readLine+failure+strings.Repeat(strings.Replace(writeLine, `"time":1,`, "", 1)+failure, 2), LoadOptions{})
	if len(h.Warnings) != 1 || !strings.HasPrefix(h.Warnings[0], "line 5: an update that ends in timeout") {
		t.Errorf("got warnings %q", h.Warnings)
	}
}

func TestSpellingsOfWatchEvents(t *testing.T) {
	line := func(event string) string { return headerLine + `{"type":"watch","path":"/r","event":"` + event + `"}` }
	for text, want := range map[string]string{
		"NodeDataChanged": NodeChanged, "EventNodeChildrenChanged": ChildrenChanged, "CHILD": ChildrenChanged, "Deleted": NodeDeleted,
	} {
		assertEqual(t, want, load(t, line(text), LoadOptions{}).Notes[0].Event.Event)
	}
	assertRefused(t, line("None"), LoadOptions{}, "line 2: a watch event needs")
}

func TestSessions(t *testing.T) {
	h, err := FromEvents(Header{}, []Event{
		{Type: Invoke, Process: 1, F: Sync},
		{Type: Invoke, Process: 2, F: Sync, Session: 9},
		{Type: Info, Process: 1},
		{Type: Invoke, Process: 1, F: Sync},
		{Type: Invoke, Process: 3, F: Sync},
		{Type: OK, Process: 3, Session: 9},
	})
	must(t, err)
	var got []Session
	for _, op := range h.Ops {
		got = append(got, h.Sessions[op.Session])
	}
	assertEqual(t, []Session{{0, 1}, {9, 2}, {0, 1}, {9, 2}}, got)
	assertEqual(t, 2, len(h.Sessions))
}

func TestOtherClientsArguments(t *testing.T) {
	h := load(t, headerLine+`{"type":"invoke","process":0,"f":"create","path":"/q/n-","sequential":true}
{"type":"ok","process":0,"path":"/q/n-0000000004"}
{"type":"invoke","process":0,"f":"cas","path":"/r","value":[1,2]}`, LoadOptions{})
	_, created := h.Events(0)
	cas, _ := h.Events(1)
	assertEqual(t, []string{"/q/n-", "/q/n-0000000004", "1", "2"},
		[]string{created.Path, created.Created, cas.From.Value, cas.Value.Value})
}
