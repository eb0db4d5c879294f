package checker_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/zkcheck/zkcheck/history"
)

// script turns lines such as these into events, ten milliseconds apart:
//
//	A write /r R2 zxid=3 version=1       an invoke and its ok
//	B@2 read /r R1 zxid=2                on server 2, where B then stays
//	A write /r R3 ?                      an invoke and its info
//	A write /r R4 expect=0 !bad-version  an invoke and its fail, or a read that found no node
//	A write /r R5 zxid=9 ...             only the invoke, until a line "A done"
//	A multi zxid=9 | create /x X | write /r R6
//	A watch /r changed                   a note, as are session, lock, audit, fault, role and step
//	- wait 1m
//
// A2 is a second process in A's session. Any other field is written as in a history file.
func script(t testing.TB, text string) (events []history.Event) {
	t.Helper()
	now, servers, pending := time.Duration(0), map[byte]int{}, map[string]history.Event{}
	emit := func(e history.Event) {
		now += 10 * time.Millisecond
		e.Time = now
		events = append(events, e)
	}
	for line := range strings.Lines(strings.TrimSpace(text)) {
		parts := strings.Split(line, "|")
		words := strings.Fields(parts[0])
		who, server, _ := strings.Cut(words[0], "@")
		if id, err := strconv.Atoi(server); err == nil {
			servers[who[0]] = id
		}
		switch words[1] {
		case "wait":
			pause, _ := time.ParseDuration(words[2])
			now += pause
			continue
		case "done":
			emit(pending[who])
			continue
		}
		e := scriptEvent(t, words[1:])
		for _, part := range parts[1:] {
			e.Ops = append(e.Ops, scriptEvent(t, strings.Fields(part)))
		}
		if e.Server = servers[who[0]]; who != "-" {
			e.Session, e.Server = history.SessionID(who[0]), cmp.Or(e.Server, 1)
			e.Process = int(who[0]-'A') + 26*(len(who)-1)*int(who[len(who)-1]-'0')
		}
		if e.F != 0 {
			invoke := e
			invoke.Type = history.Invoke
			emit(invoke)
		}
		if words[len(words)-1] == "..." {
			pending[who] = e
		} else {
			emit(e)
		}
	}
	return events
}

func scriptEvent(t testing.TB, words []string) (e history.Event) {
	t.Helper()
	fields, bare := map[string]json.RawMessage{"process": json.RawMessage("0")}, "value"
	set := func(key, text string) { fields[key] = json.RawMessage(strconv.Quote(text)) }
	if slices.Contains(strings.Fields("watch session lock audit fault role step"), words[0]) {
		set("type", words[0])
		bare = "event"
	} else {
		set("type", "ok")
		set("f", words[0])
	}
	for _, word := range words[1:] {
		switch key, value, isField := strings.Cut(word, "="); {
		case word == "...":
		case word == "?":
			set("type", "info")
		case word[0] == '!':
			if set("error", word[1:]); word != "!no-node" || !slices.Contains(strings.Fields("read exists children"), words[0]) {
				set("type", "fail")
			}
		case word[0] == '/':
			set("path", word)
		case word[0] == '+':
			fields[word[1:]] = json.RawMessage("true")
		case key == "children":
			fields[key], _ = json.Marshal(strings.Split(value, ","))
		case key == "zxid" || key == "mzxid" || key == "owner":
			n, _ := strconv.ParseInt(value, 0, 64)
			set(key, fmt.Sprintf("%#x", n))
		case isField && json.Valid([]byte(value)):
			fields[key] = json.RawMessage(value)
		case isField:
			set(key, value)
		default:
			set(bare, word)
		}
	}
	line, _ := json.Marshal(fields)
	if err := json.Unmarshal(line, &e); err != nil {
		t.Fatalf("%s: %v", line, err)
	}
	return e
}
