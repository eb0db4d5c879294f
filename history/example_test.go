package history_test

import (
	"bytes"
	"fmt"
	"log"
	"strings"

	"github.com/zkcheck/zkcheck/history"
)

// A client records each call's invoke before it sends the request, and its completion after.
func Example() {
	var file bytes.Buffer
	recorder := history.NewRecorder(&file, history.Header{})
	call := history.Event{Type: history.Invoke, F: history.Write, Path: "/r", Value: history.Some("R2")}
	recorder.Record(&call)
	call.Type, call.Zxid = history.OK, 0x100000003
	recorder.Record(&call)
	if err := recorder.Close(); err != nil {
		log.Fatal(err)
	}

	h, err := history.Load(&file, history.LoadOptions{})
	if err != nil {
		log.Fatal(err)
	}
	for _, op := range h.Ops {
		fmt.Println(op.F, h.Paths.String(op.Path), h.Values.String(op.Value), op.Zxid)
	}
	// Output: write /r R2 0x100000003
}

func ExampleLoad_jepsen() {
	h, err := history.Load(strings.NewReader(`
		{:process 0, :type :invoke, :f :cas, :value [:k [1 2]]}
		{:process 0, :type :info, :f :cas, :value :timed-out}`), history.LoadOptions{Independent: true})
	if err != nil {
		log.Fatal(err)
	}
	invoke, completion := h.Events(0)
	fmt.Println(invoke.F, invoke.Path, invoke.From.Value, invoke.Value.Value, completion.Type)
	// Output: cas /:k 1 2 info
}
