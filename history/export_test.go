package history_test

import (
	"bytes"
	"math"
	"strings"
	"testing"

	"github.com/anishathalye/porcupine"
	"github.com/google/go-cmp/cmp"

	"github.com/zkcheck/zkcheck/history"
	"github.com/zkcheck/zkcheck/internal/simulate"
)

func export(t *testing.T, jsonl string, o history.ExportOptions) (string, history.Exported, error) {
	t.Helper()
	h, err := history.Load(strings.NewReader(jsonl), history.LoadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	var edn strings.Builder
	exported, err := history.ExportJepsen(&edn, h, o)
	return edn.String(), exported, err
}

func TestExportText(t *testing.T) {
	got, _, err := export(t, `{"format":"zkcheck-history","version":1}
{"type":"invoke","process":5,"time":1,"f":"read","path":"/r"}
{"type":"ok","process":5,"time":2,"value":"a\"b","version":3}
{"type":"invoke","process":5,"time":3,"f":"write","path":"/r","value":"c","expect":3}
{"type":"info","process":5,"time":4}
{"type":"invoke","process":5,"time":5,"f":"write","path":"/r","value":"d","expect":4}
`, history.ExportOptions{})
	want := `[{:index 0, :time 1, :process 0, :type :invoke, :f :write, :value "a\"b"}
 {:index 1, :time 1, :process 0, :type :ok, :f :write, :value "a\"b"}
 {:index 2, :time 1, :process 1, :type :invoke, :f :read, :value nil}
 {:index 3, :time 2, :process 1, :type :ok, :f :read, :value "a\"b"}
 {:index 4, :time 3, :process 1, :type :invoke, :f :cas, :value ["a\"b" "c"]}
 {:index 5, :time 4, :process 1, :type :info, :f :cas, :value ["a\"b" "c"]}
 {:index 6, :time 5, :process 2, :type :invoke, :f :write, :value "d"}
 {:index 7, :time 5, :process 2, :type :info, :f :write, :value "d"}]
`
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("error %v, -want +got:\n%s", err, diff)
	}
}

func TestExportTakesOnlyRegisters(t *testing.T) {
	const jsonl = `{"format":"zkcheck-history","version":1,"fresh":true}
{"type":"invoke","process":0,"f":"read","path":"/a"}
{"type":"invoke","process":1,"f":"write","path":"/b","value":"1"}
{"type":"invoke","process":2,"f":"delete","path":"/gone"}
{"type":"invoke","process":3,"f":"read","path":"/gone"}
{"type":"invoke","process":4,"f":"create","path":"/n-","sequential":true}
{"type":"invoke","process":5,"f":"read","path":"/n-0000000000"}
{"type":"invoke","process":6,"f":"multi","ops":[{"f":"check","path":"/a"},{"f":"write","path":"/m"}]}
{"type":"invoke","process":7,"f":"read","path":"/m"}
`
	for path, want := range map[string]history.Exported{
		"":   {Registers: []string{"/a", "/b"}, Omitted: 4},
		"/b": {Registers: []string{"/b"}},
	} {
		_, got, err := export(t, jsonl, history.ExportOptions{Path: path})
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("path %q: error %v, -want +got:\n%s", path, err, diff)
		}
	}
	if _, _, err := export(t, jsonl, history.ExportOptions{Path: "/gone"}); err == nil {
		t.Error("exported a node that is deleted")
	}
}

// knossosAccepts judges each key by the rules of Knossos's cas-register model.
func knossosAccepts(h *history.History) bool {
	model := porcupine.Model{
		Init: func() any { return history.Symbol(0) },
		Step: func(state, input, _ any) (bool, any) {
			op := input.(history.Op)
			switch {
			case op.F == history.Read:
				return op.Value == 0 || state == op.Value, state
			case op.F == history.CAS && state != h.Details[op.Detail].From:
				return op.Outcome == history.Unknown, state
			}
			return true, op.Value
		},
	}
	byKey := map[history.Symbol][]porcupine.Operation{}
	for _, op := range h.Ops {
		call := porcupine.Operation{Input: op, Call: int64(op.Call), Return: int64(op.Return)}
		if op.Outcome == history.Unknown {
			call.Return = math.MaxInt64
		}
		if op.Outcome != history.Failed {
			byKey[op.Path] = append(byKey[op.Path], call)
		}
	}
	for _, calls := range byKey {
		if !porcupine.CheckOperations(model, calls) {
			return false
		}
	}
	return true
}

func TestExportKeepsTheVerdict(t *testing.T) {
	const runs = 100
	accepted := func(c simulate.Config) (count int) {
		for c.Seed = range runs {
			c.Operations, c.Clients, c.Keys, c.CAS, c.Unknown = 150, 4, 1+int(c.Seed%2), 0.4, 0.05
			c.Hints = simulate.Hints(c.Seed % 3)
			var jsonl bytes.Buffer
			if err := simulate.Write(&jsonl, c); err != nil {
				t.Fatal(err)
			}
			edn, _, err := export(t, jsonl.String(), history.ExportOptions{})
			if err != nil {
				t.Fatal(err)
			}
			h, err := history.Load(strings.NewReader(edn), history.LoadOptions{Independent: c.Keys > 1})
			if err != nil {
				t.Fatal(err)
			}
			if knossosAccepts(h) {
				count++
			}
		}
		return count
	}
	if n := accepted(simulate.Config{}); n != runs {
		t.Errorf("only %d of %d linearizable histories stayed so", n, runs)
	}
	if n := accepted(simulate.Config{Lag: 10}); n > runs/10 {
		t.Errorf("%d of %d histories with stale reads became linearizable", n, runs)
	}
}
