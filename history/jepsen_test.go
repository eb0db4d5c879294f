package history

import (
	"strings"
	"testing"
)

const ednSample = `{:type :invoke, :f :write, :value 1, :process 0}
{:type :ok, :f :write, :value 1, :process 0}
{:type :info, :f :start, :value {"n1" #{"n2"}}, :process :nemesis}
{:type :invoke, :f :cas, :value [1 2], :process 1}
{:type :invoke, :f :read, :value nil, :process 0}
{:type :info, :f :cas, :value :timed-out, :process 1}
{:type :ok, :f :read, :value nil, :process 0}
`

const logSample = `INFO  jepsen.core - Worker 0 starting
INFO  jepsen.util - 0	:invoke	:write	1
INFO  jepsen.util - 0   :ok     :write  1
INFO  jepsen.util - :nemesis	:info	:start	"cut
INFO  jepsen.util - 1	:invoke	:cas	[1 2]
INFO  jepsen.util - 0	:invoke	:read	nil
	at clojure.lang.AFn.run(AFn.java:22)
INFO  jepsen.util - 1	:info	:cas	[1 2]	indeterminate: "no reply
INFO  jepsen.util - 0	:ok	:read	nil
`

func TestJepsenForms(t *testing.T) {
	want := []Event{
		{Type: Invoke, F: Write, Path: registerPath, Value: Some("1")},
		{Type: OK, F: Write, Path: registerPath, Value: Some("1")},
		{Type: Invoke, Process: 1, F: CAS, Path: registerPath, From: Some("1"), Value: Some("2")},
		{Type: Invoke, F: Read, Path: registerPath},
		{Type: Info, Process: 1, F: CAS, Path: registerPath, From: Some("1"), Value: Some("2")},
		{Type: OK, F: Read, Path: registerPath, Error: NoNode},
	}
	const clutter = `, :error #object[a.B 0x1 "c"], :e [\} \, #"a\"" ##Inf #'x/y #:k{:a 1} #_ 1 #inst "2020"] #_ :gone}` + "\n"
	forms := map[string]string{
		"maps":          ednSample,
		"vector":        "; a comment\n[" + ednSample + "]",
		"comment to CR": "; a comment\r" + ednSample,
		"one line":      "(" + strings.ReplaceAll(ednSample, "\n", "") + ")",
		"pretty":        strings.ReplaceAll(ednSample, ",", " ; }\n"),
		"records":       strings.ReplaceAll(ednSample, "{:type", "#jepsen.history.Op{:type"),
		"clutter":       "#_ {}\n" + strings.ReplaceAll(ednSample, "}\n", clutter),
		"log":           logSample,
		"newer log":     strings.ReplaceAll(logSample, "INFO  jepsen.util -", "2024-01-01 10:00:00,000{GMT}\tINFO\t[jepsen worker 0] jepsen.print:"),
		"bracketed":     strings.ReplaceAll(logSample, "INFO  jepsen.util -", "[2017-03-30 10:00:00,000] jepsen worker 0 - jepsen.util"),
		"history.txt":   strings.ReplaceAll(logSample, "INFO  jepsen.util - ", ""),
	}
	for format, text := range map[string]string{"edn": ednSample, "log": logSample} {
		for name, saved := range savedForms(text) {
			forms[format+" "+name] = saved
		}
		forms[format+" CR"] = strings.ReplaceAll(text, "\n", "\r")
	}
	for name, text := range forms {
		t.Run(name, func(t *testing.T) {
			h := load(t, text, LoadOptions{})
			assertEqual(t, want, allEvents(h))
			assertEqual(t, nil, h.Warnings)
			assertEqual(t, true, h.Jepsen)
		})
	}
}

func TestJepsenKeys(t *testing.T) {
	const keyed = `{:process 0 :type :invoke :f :cas :value [7 [nil "1"]] :time 5}
{:process 1 :type :invoke :f :read :value ["7" nil] :time 6}
{:process 1 :type :ok :f :read :value ("7" {:a,  1}) :time 7}`
	assertEqual(t, []Event{
		{Type: Invoke, Time: 5, F: CAS, Path: "/7", Value: Some(`"1"`)},
		{Type: Invoke, Time: 6, Process: 1, F: Read, Path: `/"7"`},
		{Type: OK, Time: 7, Process: 1, F: Read, Path: `/"7"`, Value: Some("{:a 1}")},
	}, allEvents(load(t, keyed, LoadOptions{Independent: true})))

	for line := range strings.Lines(keyed) {
		assertRefused(t, line, LoadOptions{}, "with --independent")
	}
	assertRefused(t, ednSample, LoadOptions{Independent: true}, "line 1: --independent needs [key value] tuples")
}

func TestJepsenLines(t *testing.T) {
	for text, want := range map[string][]Line{logSample: {6, 9}, strings.ReplaceAll(ednSample, "\n", ""): {5, 7}} {
		read := load(t, text, LoadOptions{}).Ops[2]
		assertEqual(t, want, []Line{read.Call, read.Return})
	}
}

func TestJepsenTornEnd(t *testing.T) {
	for _, text := range []string{
		ednSample + "{:type :invoke, :f :re",
		"[" + ednSample,
		logSample + "INFO  jepsen.util - 0\t:invoke\t:cas\t[1",
		logSample + "INFO  jepsen.util - 0\t:inv",
	} {
		h := load(t, text, LoadOptions{})
		assertEqual(t, []int{3, 1}, []int{len(h.Ops), len(h.Warnings)})
	}
}

func TestJepsenDamage(t *testing.T) {
	edit := func(old, replacement string) string { return strings.Replace(ednSample, old, replacement, 1) }
	for _, c := range [][2]string{
		{edit(":process 1}", ":process 1"), "line 4: the EDN that begins here is never closed"},
		{edit(":process 1}", ":process 1]"), "line 4: unexpected ']'"},
		{edit(":process 1}", ":process}"), "line 4: a map has a key without a value"},
		{edit(", :process 1}", "}"), "line 4: an operation needs :process"},
		{edit(":cas", ":add"), "line 4: :f must be :read, :write or :cas"},
		{edit(":ok", ":good"), "line 2: :type must be"},
		{edit("[1 2]", "3"), "line 4: the value of a :cas must be [from to]"},
		{edit(":invoke", ":ok"), `line 1: process 0 has "ok" but no invoke`},
		{edit("[1 2]", strings.Repeat("[", MaxNesting)), "line 4: nested deeper"},
		{edit("[1 2]", strings.Repeat("#a ", MaxNesting)), "line 4: nested deeper"},
		{edit("[1 2]", strings.Repeat("1", MaxLineLength)), "line 4: longer than"},
		{ednSample + "7", "line 8: want a map"},
		{strings.Replace(logSample, ":cas\t[1 2]", ":cas", 1), "line 5: the operation is cut short"},
	} {
		assertRefused(t, c[0], LoadOptions{}, c[1])
	}
}
