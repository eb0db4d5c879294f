package checker

import "github.com/zkcheck/zkcheck/history"

func checkRecovery(h *history.History, l *ledger) {
	var found []instance
	var servers []int
	checked := 0
	for i := range h.Notes {
		if n := &h.Notes[i].Event; n.Type == history.AuditNote && (n.Event == history.Served || n.Event == history.Unserved) {
			if checked++; n.Event == history.Unserved {
				found, servers = append(found, instance{op: none, a: int32(i)}), append(servers, n.Server)
			}
		}
	}
	l.checked(Recovery, checked)
	l.report(symptom{guarantee: Recovery, kind: "no-recovery", explain: func(w *witness, v instance) {
		n := w.addNote(v.a)
		w.Servers = sortedSet(servers)
		w.Title = "With every fault healed, " + serverList(w.Servers) + " did not serve again"
		w.say("Every fault had been healed.")
		w.say("By %s, server %d had not served a new session, a write and a reading of its tree, after %s of trying.",
			seconds(n.Time), n.Server, seconds(n.Waited))
		if n.Detail != "" {
			w.say("The last error was %s.", shown(n.Detail))
		}
	}}, found...)
}
