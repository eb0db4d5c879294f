package checker_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/zkcheck/zkcheck/checker"
	"github.com/zkcheck/zkcheck/history"
)

// standsAlone reports whether a witness, checked by itself, still shows what it is a witness of.
func standsAlone(t testing.TB, f checker.Finding) bool {
	t.Helper()
	alone := checkEvents(t, history.Header{Fresh: f.Fresh}, f.Witness)
	return rowOf(alone, f.Guarantee).Status == checker.Violated ||
		f.Allowed && slices.ContainsFunc(alone.Findings, func(other checker.Finding) bool { return other.Kind == f.Kind })
}

func TestLegalTreeHistoriesRaiseNoAlarm(t *testing.T) {
	failures := 0
	// The first seeds have nodes come and go unseen, by updates in doubt.
	seeds := []uint64{7331, 11069, 25463, 27463, 41353, 52205, 73712, 92321, 147596}
	for seed := range uint64(2000) {
		seeds = append(seeds, seed)
	}
	for _, seed := range seeds {
		events := toyHistory(seed, 100+int(seed%300))
		for _, f := range checkEvents(t, history.Header{Fresh: seed%5 != 0}, events).Findings {
			if !f.Allowed {
				t.Errorf("seed %d: %s: %s", seed, f.Kind, f.Story)
				failures++
			} else if !standsAlone(t, f) {
				t.Errorf("seed %d: the witness of %s is legal: %s", seed, f.Kind, f.Story)
				failures++
			}
		}
		if failures > 15 {
			t.FailNow()
		}
	}
}

// Other clients record less: no mzxids, no versions, or zxids on some replies only.
func TestLegalTreeHistoriesWithFewerHintsRaiseNoAlarm(t *testing.T) {
	for name, strip := range map[string]func(e *history.Event){
		"mzxids":   func(e *history.Event) { e.Mzxid = 0 },
		"versions": func(e *history.Event) { e.Version = history.Optional[int32]{} },
		"some zxids": func(e *history.Event) {
			if e.Time%(7*time.Millisecond) == 0 {
				e.Zxid, e.Mzxid = 0, 0
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// In the first three, an open update lands unseen just before or after a watch is set.
			seeds := []uint64{3488, 900560, 1002550}
			for i := range uint64(*histories / 10) {
				seeds = append(seeds, *firstSeed+i)
			}
			for _, seed := range seeds {
				events := toyHistory(seed, 100+int(seed%300))
				for i := range events {
					strip(&events[i])
				}
				h, err := history.FromEvents(history.Header{Fresh: seed%5 != 0}, events)
				if err != nil {
					t.Fatal(err)
				}
				// A search that is cut short raises no alarm either.
				for _, f := range checker.Check(t.Context(), h, checker.Options{Timeout: 10 * time.Millisecond}).Findings {
					if !f.Allowed {
						t.Errorf("seed %d: %s: %s", seed, f.Kind, f.Story)
					}
				}
			}
		})
	}
}

// tamper makes one reply or event wrong, and returns nil if the one that it picked does not lend itself.
func tamper(random *rand.Rand, events []history.Event) []history.Event {
	i := random.IntN(len(events))
	e := &events[i]
	older := slices.IndexFunc(events[:i], func(o history.Event) bool {
		return o.Type == history.OK && o.F == e.F && o.Path == e.Path && o.Value != e.Value
	})
	switch {
	case e.Type == history.WatchNote:
		return slices.Insert(events, i, *e)
	case e.Type != history.OK:
		return nil
	case e.F == history.Read && older >= 0:
		o := events[older]
		e.Value, e.Version, e.Mzxid, e.Owner, e.Error = o.Value, o.Version, o.Mzxid, o.Owner, o.Error
	case e.F == history.Children && len(e.Children) > 0:
		e.Children = e.Children[1:]
	case e.F == history.Write:
		e.Version.Value--
	default:
		return nil
	}
	return events
}

func TestTamperedTreeHistoriesGiveWitnessesThatStandAlone(t *testing.T) {
	tampered, caught, failures := 0, 0, 0
	var legal []history.Event
	for seed := uint64(0); tampered < 1000; seed++ {
		if seed%32 == 0 {
			legal = toyHistory(seed/32, 150)
		}
		events := tamper(rand.New(rand.NewPCG(seed, 2)), slices.Clone(legal))
		if events == nil {
			continue
		}
		r := checkEvents(t, history.Header{Fresh: true}, events)
		if tampered++; r.Verdict == checker.Fail {
			caught++
		}
		for _, f := range r.Findings {
			// These audits read at random, so there may be no other server's read to compare with.
			if f.Kind != "missing-write" && (len(f.Witness) > 16 || !standsAlone(t, f)) {
				t.Errorf("seed %d: the witness of %s is long or legal: %s", seed, f.Kind, f.Story)
				failures++
			}
		}
		if failures > 25 {
			t.Fatal(tampered)
		}
	}
	// The rest are explained by an expiry or by an update in doubt.
	if caught*10 < tampered*8 {
		t.Errorf("caught %d of %d", caught, tampered)
	}
	t.Logf("caught %d of %d", caught, tampered)
}
