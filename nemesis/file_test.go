package nemesis

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestBuiltinsSurviveBeingWritten(t *testing.T) {
	for _, name := range BuiltinNames() {
		scenario, err := Load(name)
		if err != nil {
			t.Fatal(err)
		}
		if scenario.Name != name || scenario.Control() != strings.HasPrefix(name, "control-") {
			t.Errorf("%s: name %q, control %t", name, scenario.Name, scenario.Control())
		}
		text, err := scenario.Format()
		if err != nil {
			t.Fatal(err)
		}
		again, err := Parse(text)
		if diff := cmp.Diff(scenario, again); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestUsersTextSurvivesBeingWritten(t *testing.T) {
	const text = "a: [b} #c\n- 'd' \"e\" <f> null"
	scenario := Scenario{About: text, Ensemble: Shape{Servers: 3}, Steps: []Step{{Create: "/a,b", Server: "1", Value: text, Note: text, Remark: text}}}
	file, err := scenario.Format()
	if err != nil {
		t.Fatal(err)
	}
	again, err := Parse(file)
	if err != nil || len(again.Steps) != 1 || again.About != text || again.Steps[0].Value != text || again.Steps[0].Create != "/a,b" {
		t.Errorf("got %+v, %v from:\n%s", again, err, file)
	}
}

func TestFileAsPeopleSaveIt(t *testing.T) {
	clean, err := Parse([]byte("steps:\n- roles: {A: leader}\n- {fault: isolate, servers: [A], mode: reset, after: {packet: [DIFF]}}\n- sleep: 1s\n"))
	if err != nil {
		t.Fatal(err)
	}
	messy, err := Parse([]byte("\ufeff---\r\nensemble: {servers: '3'}\r\nSteps:\r\n\r\n- Roles: {A: Leader}\r\n- FAULT: Isolate\r\n  servers: a\r\n  Mode: RESET\r\n  after: {Packet: diff}\r\n- sleep: 1S\r\n---\r\n"))
	if diff := cmp.Diff(clean, messy); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestMistakesGiveTheLineAndTheChoices(t *testing.T) {
	for file, want := range map[string]string{
		"":                                   "the file is empty",
		"name: x":                            "line 1: the scenario has no steps",
		"version: 2\nnovelty: 1":             "line 1: format version 2 is newer",
		"steps:\n\t- audit: all":             "line 2 has a tab",
		"stepz: []":                          `line 1: unknown key "stepz": choose from version, name`,
		"ensemble: {servers: 4}":             "line 1: an ensemble needs an odd number",
		"ensemble: {servers: 3.5}":           "line 1: servers must be a whole number",
		"ensemble:\n config:\n  dataDir: /x": "line 3: the setting dataDir cannot be changed",
		"workload: bank":                     `line 1: unknown workload "bank": choose from register`,
		"steps: &a [*a]":                     "aliases such as *a are not supported",
		"steps: {audit: all}\n---\nname: x":  "more than one YAML document",

		"steps:\n- audit":                                             "line 2: an entry of steps must be written as key: value pairs",
		"steps:\n- sleep: 300":                                        "line 2: sleep must be a duration such as 300ms",
		"steps:\n- sleep: 0s":                                         "line 2: step 1: the step's action is empty or zero",
		"steps:\n- heal:":                                             "line 2: heal has no value",
		"steps:\n- servers: 1":                                        "line 2: step 1: a step needs one of audit, backup",
		"steps:\n- sleep: 1s\n  heal: all":                            "sleep and heal are separate steps",
		"steps:\n- sleep: 1s\n- fault: explode":                       `line 3: step 2: unknown fault "explode": choose from cut, cut-clients`,
		"steps:\n- fault: kill":                                       "fault kill needs servers",
		"steps:\n- {fault: kill, servers: []}":                        "a list of servers is empty",
		"steps:\n- {fault: kill, servers: 1, mode: reset}":            "fault kill does not take mode: choose from servers, restart-as",
		"steps:\n- {fault: kill, servers: 4}":                         `unknown server "4": choose from all, leader`,
		"steps:\n- {fault: kill, servers: sender}":                    `unknown server "sender"`,
		"steps:\n- {fault: kill, servers: 1, after: {packet: HELLO}}": `unknown packet "HELLO": choose from REQUEST`,
		"steps:\n- {fault: restore, servers: 1}":                      "restore needs an earlier backup",
		"steps:\n- {fault: drop-reply, servers: 1}":                   "no earlier step starts the workload",
		"steps:\n- {fault: cut, from: 1, one-way: true, mode: reset}": "a reset closes both directions",
		"steps:\n- heal: it":                                          `unknown fault id "it": choose from all`,
		"steps:\n- roles: {A: leader, B: leader}":                     "2 servers are named leader, but the ensemble has 1",
		"steps:\n- roles: {leader: leader}":                           `"leader" cannot be a name`,
		"steps:\n- {read: /a, client: nobody}":                        `no earlier connect step opens the client "nobody"`,
		"steps:\n- {read: a, server: 1}":                              `"a" is not a ZooKeeper path`,
		"steps:\n- {read: /a}":                                        "read needs either client or server",
	} {
		if _, err := Parse([]byte(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q:\n got %v\nwant %s", file, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, name := range BuiltinNames() {
		text, err := builtinFiles.ReadFile("scenarios/" + name + ".yaml")
		if err != nil {
			f.Fatal(err)
		}
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if scenario, err := Parse(text); err == nil {
			if err := scenario.Check(); err != nil {
				t.Errorf("it was accepted, but not once written out: %v", err)
			}
		}
	})
}
