// Porcupine is the benchmarks' baseline: it gives a history of one register, as it stands, to
// Porcupine with the usual model. It is a process of its own, since only killing it stops its
// memory from growing.
package main

import (
	"fmt"
	"log"
	"math"
	"os"

	"github.com/anishathalye/porcupine"

	"github.com/zkcheck/zkcheck/history"
)

func main() {
	h, err := history.LoadFile(os.Args[1], history.LoadOptions{})
	if err != nil {
		log.Fatal(err)
	}
	var calls []porcupine.Operation
	for _, op := range h.Ops {
		call := porcupine.Operation{Input: op, Call: int64(op.Call), Return: int64(op.Return)}
		if op.Outcome == history.Unknown {
			call.Return = math.MaxInt64
		}
		calls = append(calls, call)
	}
	fmt.Println(porcupine.CheckOperations(porcupine.Model{
		Init: func() any { return history.Symbol(0) },
		Step: func(state, input, _ any) (bool, any) {
			op := input.(history.Op)
			return op.F != history.Read || state == op.Value, op.Value
		},
	}, calls))
}
