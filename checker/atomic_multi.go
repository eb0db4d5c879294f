package checker

import "github.com/zkcheck/zkcheck/history"

func checkAtomicMulti(m *model, l *ledger) {
	if !m.uses[history.Multi] {
		return
	}
	checked := 0
	for i, seen := range m.saw {
		if seen == none || !isRead(&m.h.Ops[i]) {
			continue
		}
		if s := &m.states[seen]; m.isMulti(s.by) || s.next != none && m.isMulti(m.states[s.next].by) {
			checked++
		}
	}
	l.checked(AtomicMulti, checked)
	l.report(symptom{guarantee: AtomicMulti, kind: "aborted-multi-seen", explain: m.telling(func(t teller, v instance) {
		t.Title = "A part of an aborted multi was seen"
		t.sayOutcome(v.a, false)
		t.sayRead(v.op, history.Symbol(v.b), false)
		t.broken(t.op(v.a).Return, t.op(v.op).Return, "aborted, yet seen")
		t.Fresh = t.h.Header.Fresh && t.op(v.op).F != history.Read
	})}, m.abortedPartsSeen()...)
	l.report(symptom{guarantee: AtomicMulti, kind: "partial-multi", explain: m.telling(func(t teller, v instance) {
		t.Title = "A multi was seen in part"
		lacked := m.changed(v.b)
		t.sayUpdate(v.b, v.a, true)
		if v.a != v.op {
			t.sayRead(v.a, m.changed(m.saw[v.a]).path, true)
		}
		t.sayRead(v.op, lacked.path, true)
		t.say("So one part of the multi was in effect, and another was not.")
		t.broken(t.op(lacked.by).Return, t.op(v.op).Return, "part not seen")
	})}, m.partialMultis()...)
}

func (m *model) isMulti(op int32) bool { return op != none && m.h.Ops[op].F == history.Multi }

func (m *model) abortedPartsSeen() (found []instance) {
	var creators map[history.Symbol]int32
	for _, s := range m.strays {
		if s.seen != none {
			continue
		}
		writer := m.writerOf(s)
		if writer == none && !m.states[s.expected].is(present) {
			if creators == nil {
				creators = m.abortedCreates()
			}
			if creator, ok := creators[s.path]; ok {
				writer = creator
			}
		}
		if m.isMulti(writer) && m.h.Ops[writer].Outcome == history.Failed {
			found = append(found, instance{op: s.op, a: writer, b: int32(s.path)})
		}
	}
	return found
}

func (m *model) abortedCreates() map[history.Symbol]int32 {
	creators := map[history.Symbol]int32{}
	for i := range int32(len(m.h.Ops)) {
		if op := &m.h.Ops[i]; op.F == history.Multi && op.Outcome == history.Failed {
			for _, part := range m.parts(i) {
				if part.F == history.Create {
					creators[part.Path] = i
				}
			}
		}
	}
	return creators
}

// partialMultis finds reads that lack a part of a multi, although their session had seen
// another part, or their server had applied the multi and showed another part.
func (m *model) partialMultis() (found []instance) {
	type viewer struct {
		session int32
		server  int16
		path    history.Symbol
	}
	lacksPart := func(read int32, floor history.Zxid) int32 {
		missed := m.missed(read, func(s *state) bool { return s.at <= floor })
		if missed == none || !m.isMulti(m.states[missed].by) {
			return none
		}
		return missed
	}
	// Nearly always there is no suspect, and then the maps below are not needed.
	suspects := map[int32]int32{}
	for i, s := range m.strays {
		if i > 0 && m.strays[i-1].op == s.op {
			continue
		}
		if missed := lacksPart(s.op, m.h.Ops[s.op].Zxid); missed != none {
			suspects[s.op] = missed
		}
	}
	m.eachRead(m.readReach, func(read, earlier int32) {
		if missed := lacksPart(read, m.reach(earlier)); missed != none {
			suspects[read] = missed
		}
	})
	if len(suspects) == 0 {
		return nil
	}
	newest := map[viewer]int32{}
	show := func(who viewer, read int32) {
		if old, ok := newest[who]; !ok || m.saw[read] > m.saw[old] {
			newest[who] = read
		}
	}
	for i := range int32(len(m.h.Ops)) {
		if op := &m.h.Ops[i]; isRead(op) && m.saw[i] != none && op.F != history.Children {
			show(viewer{none, op.Server, op.Path}, i)
		}
	}
	for _, t := range m.timeline {
		i := t.index()
		if t.kind() != returned || !isRead(&m.h.Ops[i]) || m.saw[i] == none {
			continue
		}
		op := &m.h.Ops[i]
		if missed, ok := suspects[i]; ok {
			lacked := m.changed(missed)
			for _, part := range m.parts(lacked.by) {
				path := m.target(&part)
				if part.F == history.Check || path == lacked.path {
					continue
				}
				other, ok := newest[viewer{op.Session, 0, path}]
				if (!ok || m.states[m.saw[other]].at < lacked.at) && lacked.at <= op.Zxid {
					other, ok = newest[viewer{none, op.Server, path}]
				}
				if op.F == history.Children && m.nodes[path].parent == op.Path && part.F != history.Write {
					other, ok = i, m.lists(i, path) == (part.F == history.Create)
				}
				if ok && (other == i || m.states[m.saw[other]].at >= lacked.at) {
					found = append(found, instance{op: i, a: other, b: missed})
					break
				}
			}
		}
		if op.F != history.Children {
			show(viewer{op.Session, 0, op.Path}, i)
		}
	}
	return found
}
