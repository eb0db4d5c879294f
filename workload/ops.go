package workload

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/zkcheck/zkcheck/history"
)

func read(node string) history.Event   { return history.Event{F: history.Read, Path: node} }
func exists(node string) history.Event { return history.Event{F: history.Exists, Path: node} }
func list(node string) history.Event   { return history.Event{F: history.Children, Path: node} }
func remove(node string) history.Event { return history.Event{F: history.Delete, Path: node} }
func check(node string) history.Event  { return history.Event{F: history.Check, Path: node} }
func syncTo(node string) history.Event { return history.Event{F: history.Sync, Path: node} }

func multi(parts ...history.Event) history.Event { return history.Event{F: history.Multi, Ops: parts} }

func (p *Pool) write(node string) history.Event {
	return history.Event{F: history.Write, Path: node, Value: p.newValue()}
}

func (p *Pool) create(node string) history.Event {
	return history.Event{F: history.Create, Path: node, Value: p.newValue()}
}

func watching(op history.Event) history.Event {
	op.Watch = true
	return op
}

func expecting(version int32, op history.Event) history.Event {
	op.Expect = history.Some(version)
	return op
}

func ephemeral(op history.Event) history.Event {
	op.Ephemeral = true
	return op
}

func sequential(op history.Event) history.Event {
	op.Sequential = true
	return op
}

// succeeded reports whether an operation was done, and found its node.
func succeeded(done history.Event) bool { return done.Type == history.OK && done.Error == 0 }

// ordered reports whether the leader gave an update its place, if only by refusing it.
func ordered(done history.Event) bool {
	return done.Type == history.OK || done.Type == history.Fail && done.Error <= history.NoChildrenForEphemerals
}

func failure(done history.Event) error {
	return fmt.Errorf("%s %s: %s", done.F, done.Path, cmp.Or(done.Detail, done.Error.String()))
}

// sleep reports false if ctx ended before d had passed.
func sleep(ctx context.Context, d time.Duration) bool {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}
