package checker

import (
	"fmt"
	"slices"
	"strings"

	"github.com/zkcheck/zkcheck/history"
)

// A teller puts the model's operations and states into words, and into the witness.
type teller struct{ *witness }

// telling adapts an explanation that needs the model.
func (m *model) telling(explain func(t teller, v instance)) func(*witness, instance) {
	return func(w *witness, v instance) {
		w.m = m
		t := teller{w}
		explain(t, v)
		t.makeSelfContained()
	}
}

func (t teller) op(i int32) *history.Op { return &t.h.Ops[i] }

func (t teller) path(p history.Symbol) string {
	if int(p) >= t.h.Paths.Len() {
		return "its parent"
	}
	return shown(t.h.Paths.String(p))
}

func (t teller) value(v history.Symbol) string { return shown(t.h.Values.String(v)) }

// action is a noun phrase for an operation, such as "write of R3 to /r".
func (t teller) action(op *history.Op) string {
	switch op.F {
	case history.Write, history.CAS:
		return fmt.Sprintf("write of %s to %s", t.value(op.Value), t.path(op.Path))
	case history.Create:
		if created := t.m.target(op); created != 0 {
			return "create of " + t.path(created)
		}
		return "sequential create of " + t.path(op.Path)
	case history.Multi:
		const most = 5
		var parts []string
		for i, part := range t.h.Details[op.Detail].Ops {
			if i == most {
				parts = append(parts, "…")
				break
			}
			parts = append(parts, t.action(&part))
		}
		return "multi (" + strings.Join(parts, ", ") + ")"
	case history.Close:
		return "close of its session"
	case history.Children:
		return "listing of " + t.path(op.Path)
	case history.Exists:
		return "existence check of " + t.path(op.Path)
	case history.Sync:
		return "sync"
	}
	return fmt.Sprintf("%s of %s", op.F, t.path(op.Path))
}

// whose is such as "A's write of R3 to /r".
func (t teller) whose(op int32) string { return t.who(op) + "'s " + t.action(t.op(op)) }

// got says what a read returned. Of a listing it tells only whether that held the node about.
func (t teller) got(i int32, about history.Symbol) string {
	op := t.op(i)
	switch {
	case op.Error == history.NoNode:
		return "found no such node"
	case op.F == history.Children && t.m.nodes[about].parent != op.Path && about != op.Path && t.m.isBelow(about, op.Path):
		return "did not find the branch that holds " + t.path(about)
	case op.F == history.Children && t.m.nodes[about].parent != op.Path:
		return "got " + counted(len(t.h.Details[op.Detail].Children), "child", "children")
	case op.F == history.Children && t.m.lists(i, about):
		return "found " + t.path(about)
	case op.F == history.Children:
		return "did not find " + t.path(about)
	case op.F == history.Read:
		return "got " + t.value(op.Value)
	case op.Version != history.NoVersion:
		return fmt.Sprintf("found it at version %d", op.Version)
	}
	return "found it"
}

// sayRead tells when a read began and what it returned.
func (t teller) sayRead(i int32, about history.Symbol, withZxid bool) {
	op, zxid := t.op(i), ""
	if withZxid {
		zxid = ", as of zxid " + op.Zxid.String()
	}
	article := "a"
	if op.F == history.Exists {
		article = "an"
	}
	t.say("%s began %s %s%s at %s and %s%s.", t.who(i), article, t.action(op), t.on(i), t.clock(op.Start), t.got(i, about), zxid)
}

// sayOutcome tells how an update ended.
func (t teller) sayOutcome(i int32, withZxid bool) {
	op, zxid := t.op(i), ""
	if withZxid && op.Zxid != 0 {
		zxid = ", with zxid " + op.Zxid.String()
	}
	switch {
	case op.Outcome == history.Succeeded:
		t.say("%s was acknowledged at %s%s.", t.whose(i), t.clock(op.End), zxid)
	case op.Outcome == history.Unknown:
		t.say("%s, sent%s at %s, was never acknowledged.", t.whose(i), strings.Replace(t.on(i), " on ", " to ", 1), t.clock(op.Start))
	case isRefusal(op.Error):
		t.say("%s was refused (%s) at %s%s.", t.whose(i), op.Error, t.clock(op.End), zxid)
	default:
		t.say("%s failed at %s, certainly without effect.", t.whose(i), t.clock(op.End))
	}
}

// sayOp tells of a read or an update.
func (t teller) sayOp(i int32, about history.Symbol, withZxid bool) {
	if isRead(t.op(i)) {
		t.sayRead(i, about, withZxid)
	} else {
		t.sayOutcome(i, withZxid)
	}
}

// sayUpdate tells how a state is known to have come about, and returns the line that shows it.
// It leaves out the operation told, which the story has elsewhere.
func (t teller) sayUpdate(index, told int32, withZxid bool) history.Line {
	s, line := t.m.changed(index), history.Line(0)
	if s.by != none {
		if line = t.op(s.by).Return; s.by != told {
			t.sayOutcome(s.by, withZxid)
		}
	}
	if s.proof != none {
		if line = t.op(s.proof).Return; s.proof != told {
			t.sayOp(s.proof, s.path, withZxid)
		}
	}
	t.addOrigin(s)
	return line
}

// addOrigin adds the create without which a session's end says nothing about a node.
func (t teller) addOrigin(s *state) {
	if !s.is(sessionEnd) {
		return
	}
	if created := t.m.creation(s); created != nil {
		t.add(created.by, created.proof)
	}
}

// creation returns the state in which the node last came to be, at or before s.
func (m *model) creation(s *state) (created *state) {
	existed := false
	for i := int32(s.path); i != none; i = m.states[i].next {
		at := &m.states[i]
		if at.is(present) && !existed {
			created = at
		}
		if existed = at.is(present); at == s {
			break
		}
	}
	return created
}

func (m *model) isBelow(path, ancestor history.Symbol) bool {
	for path != 0 && path != ancestor {
		path = m.nodes[path].parent
	}
	return path != 0
}

func (m *model) lists(op int32, child history.Symbol) bool {
	return slices.Contains(m.h.Details[m.h.Ops[op].Detail].Children, child)
}

func counted(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}
