package checker

import "github.com/zkcheck/zkcheck/history"

func checkSyncReads(m *model, l *ledger) {
	if !m.uses[history.Sync] {
		return
	}
	var found []instance
	checked, doubtful := 0, false
	m.eachRead(func(i int32) int64 {
		if op := &m.h.Ops[i]; op.F == history.Sync && op.Outcome == history.Succeeded {
			return int64(op.Call)
		}
		return 0
	}, func(read, sync int32) {
		checked++
		if v, stale := m.staleAt(read, m.h.Ops[sync].Call); stale {
			v.a = sync
			found = collect(found, v)
		} else if v.b != none {
			doubtful = true
		}
	})
	l.checked(SyncReads, checked)
	if doubtful {
		l.undecided(SyncReads, staleByZxidOnly)
	}
	l.report(symptom{guarantee: SyncReads, kind: "stale-sync-read", explain: m.telling(func(t teller, v instance) {
		t.Title = "A read after sync() was stale"
		tellStale(t, v, t.op(v.a).Call, func() {
			t.say("%s called sync()%s at %s, and it succeeded.", t.who(v.a), t.on(v.a), t.clock(t.op(v.a).Start))
		})
	})}, found...)
}
