package checker

import "github.com/zkcheck/zkcheck/history"

// checkSequentialNodes compares each suffix with the last one under the same parent. The
// counter belongs to the parent, so it starts again when that is created anew.
func checkSequentialNodes(m *model, l *ledger) {
	var disordered, misnamed []instance
	checked := 0
	last := map[history.Symbol]int32{}
	for i := int32(len(m.nodes)); int(i) < len(m.states); i++ {
		s := &m.states[i]
		if !s.is(present) && !s.is(childSet) {
			delete(last, s.path)
		}
		if !s.is(sequential) || !s.is(exact) {
			continue
		}
		checked++
		path := m.h.Paths.String(s.path)
		number, ok := suffixNumber(path)
		if !ok || !m.askedFor(s.by, path[:len(path)-history.SuffixLength]) {
			misnamed = append(misnamed, instance{op: s.by, a: i})
			continue
		}
		parent := m.nodes[s.path].parent
		if earlier, ok := last[parent]; ok && m.nodes[parent].openSince > m.h.Ops[s.by].Return {
			if previous, _ := suffixNumber(m.h.Paths.String(m.states[earlier].path)); number <= previous {
				disordered = append(disordered, instance{op: s.by, a: i, b: earlier})
			}
		}
		last[parent] = i
	}
	l.checked(SequentialNodes, checked)
	l.report(symptom{guarantee: SequentialNodes, kind: "sequence-not-rising", explain: m.telling(func(t teller, v instance) {
		t.Title = "A sequential node's suffix was no higher than an earlier one's"
		before, after := t.sayUpdate(v.b, none, true), t.sayUpdate(v.a, none, true)
		t.say("The later create should have been given the higher suffix.")
		t.broken(before, after, "created first")
	})}, disordered...)
	l.report(symptom{guarantee: SequentialNodes, kind: "sequence-misnamed", explain: m.telling(func(t teller, v instance) {
		t.Title = "A sequential node was given a name of the wrong form"
		t.sayUpdate(v.a, none, false)
		t.say("%s is not the name asked for followed by ten digits.", t.path(m.states[v.a].path))
	})}, misnamed...)
}

func (m *model) askedFor(op int32, prefix string) bool {
	parts := m.parts(op)
	for i := range parts {
		if parts[i].Flags&history.FlagSequential != 0 && m.h.Paths.String(parts[i].Path) == prefix {
			return true
		}
	}
	return false
}
