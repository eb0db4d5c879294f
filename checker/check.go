// Package checker judges a history against each of ZooKeeper's guarantees.
//
// Where replies carry zxids the order of updates is known, so the checker replays the tree
// in that order once and every guarantee is a sweep over the result. Where they do not, the
// order is inferred from values, and only what is left is searched.
package checker

import (
	"context"

	"github.com/zkcheck/zkcheck/history"
)

// Check judges h, which it does not change. If ctx ends first, or a search runs out of the
// time or memory that o allows, the guarantees not yet decided are Unknown.
func Check(ctx context.Context, h *history.History, o Options) *Result {
	l := newLedger(h)
	checkByValues(ctx, h, o, l)
	return l.result(ctx, o)
}
