package checker_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/zkcheck/zkcheck/checker"
	"github.com/zkcheck/zkcheck/history"
)

func ExampleCheck() {
	h, err := history.Load(strings.NewReader(`{"format":"zkcheck-history","version":1}
{"type":"invoke","process":0,"time":2100000000,"f":"write","path":"/r","value":"R2"}
{"type":"ok","process":0,"time":2104000000,"f":"write","path":"/r","value":"R2","server":1,"zxid":"0x100000003","version":1}
{"type":"invoke","process":1,"time":2131000000,"f":"read","path":"/r"}
{"type":"ok","process":1,"time":2132000000,"f":"read","path":"/r","value":"R1","server":2,"zxid":"0x100000002","version":0}
`), history.LoadOptions{})
	if err != nil {
		log.Fatal(err)
	}
	result := checker.Check(context.Background(), h, checker.Options{})
	fmt.Println(result.Verdict)
	for _, finding := range result.Findings {
		fmt.Println(finding.Guarantee)
		fmt.Println(finding.Story)
	}
	// Output:
	// pass
	// linearizability
	// A's write of R2 to /r was acknowledged at 2.104 s. B began a read of /r on server 2 at 2.131 s and got R1. ZooKeeper allows this.
}
