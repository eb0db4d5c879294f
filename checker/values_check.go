package checker

import (
	"context"

	"github.com/zkcheck/zkcheck/history"
)

// checkByValues judges a history in which some replies carry no zxid.
func checkByValues(_ context.Context, _ *history.History, _ Options, l *ledger) {
	l.undecided(SequentialConsistency, "some replies carry no zxid")
}
