package checker

import "fmt"

// reportLost tells of updates that are gone from most of the audited servers, or from all.
func reportLost(m *model, l *ledger, lost []*damage) {
	s := symptom{guarantee: Durability, kind: "lost-write"}
	reportDamage(m, l, s, lost, func(d *damage) []int { return d.wrong }, func(t teller, d *damage) {
		what := "Acknowledged updates"
		if !d.acked {
			what = "Updates that had been read"
		}
		t.Title = fmt.Sprintf("%s were lost: %s wrong", what, counted(len(lost), "node is", "nodes are"))
		tellWrong(t, d)
		if len(t.Servers) == 0 {
			return
		}
		t.Title += " on " + serverList(t.Servers)
		if right := d.right(); len(right) > 0 {
			t.say("The update is gone from %s, and survives only on %s.", serverList(sortedSet(d.wrong)), serverList(right))
		} else if len(d.wrong) > 1 {
			t.say("The update is gone from every server that was audited: %s.", serverList(sortedSet(d.wrong)))
		}
	})
}
