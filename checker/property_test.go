package checker_test

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/zkcheck/zkcheck/checker"
	"github.com/zkcheck/zkcheck/history"
)

var (
	histories = flag.Int("histories", 2500, "how many random histories of each shape to check")
	firstSeed = flag.Uint64("seed", 0, "the seed of the first random history")
)

// Each shape is checked legal and damaged: 65,000 histories in all.
var shapes = map[string]shape{
	"values":             {fresh: true},
	"versions":           {fresh: true, versions: true},
	"values-not-fresh":   {},
	"versions-not-fresh": {versions: true},
	"repeats":            {fresh: true, repeats: true},
	"deletes":            {fresh: true, deletes: true, versions: true},
	"pipelined":          {fresh: true, pipelined: true},
	"jepsen":             {fresh: true, jepsen: true},
	"jepsen-repeats":     {fresh: true, jepsen: true, repeats: true},
	"zxids":              {fresh: true, versions: true, zxids: true},
	"zxids-not-fresh":    {versions: true, zxids: true},
	"zxids-pipelined":    {fresh: true, versions: true, zxids: true, pipelined: true},
	"zxids-deletes":      {fresh: true, versions: true, zxids: true, deletes: true},
}

func TestAgreesWithNaiveSearches(t *testing.T) {
	for name, s := range shapes {
		for _, damaged := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s/damaged=%t", name, damaged), func(t *testing.T) {
				t.Parallel()
				checkShape(t, s, damaged)
			})
		}
	}
}

// seeds begins with those that have unanswered creates and deletes to be counted and placed,
// and stale reads that Porcupine confirms only with more context, or not at all.
func seeds() []uint64 {
	all := []uint64{4762, 8928, 3586, 3709, 4046, 6079, 7468, 538, 942, 3378, 3823, 7986, 501146, 504493, 900037}
	for i := range uint64(*histories) {
		all = append(all, *firstSeed+i)
	}
	return all
}

func checkShape(t *testing.T, s shape, damaged bool) {
	s.damaged = damaged
	var shortest []call
	var complaint string
	disagreements, failures := 0, 0
	for _, seed := range seeds() {
		calls := generate(s, rand.New(rand.NewPCG(seed, 0)))
		result := checkEvents(t, s.header(), lines(calls))
		if result.Verdict == checker.Fail {
			failures++
		}
		err := compare(s, calls, result)
		if err == nil {
			err = checkWitnesses(t, s, calls, result)
		}
		if err != nil {
			if disagreements++; shortest == nil || len(calls) < len(shortest) {
				shortest, complaint = calls, fmt.Sprintf("seed %d: %v", seed, err)
			}
		}
	}
	if disagreements > 0 {
		t.Errorf("%d disagreements; the shortest is %s\n%s", disagreements, complaint, asFile(s.header(), lines(shortest)))
	}
	if s.damaged && failures < *histories/20 {
		t.Errorf("only %d of %d damaged histories failed, which tests too little", failures, *histories)
	}
}

func checkEvents(t testing.TB, header history.Header, events []history.Event) *checker.Result {
	t.Helper()
	h, err := history.FromEvents(header, events)
	if err != nil {
		t.Fatal(err)
	}
	return checker.Check(t.Context(), h, checker.Options{})
}

func asFile(header history.Header, events []history.Event) string {
	var file bytes.Buffer
	if err := history.Save(&file, header, events); err != nil {
		return err.Error()
	}
	return file.String()
}

func rowOf(r *checker.Result, g checker.Guarantee) checker.GuaranteeResult {
	for _, row := range r.Guarantees {
		if row.Name == g {
			return row
		}
	}
	panic("no row for " + g)
}

// compare holds a result against the oracles. They know how a history that is not fresh began
// and that no version skipped, so there they may find more than the checker can.
func compare(s shape, calls []call, r *checker.Result) error {
	agree := func(g checker.Guarantee, legal, mayBeUnknown bool) error {
		row := rowOf(r, g)
		wrong := row.Status == checker.Violated && legal || row.Status == checker.Held && !legal && s.fresh
		if wrong || row.Status == checker.Unknown && !mayBeUnknown {
			return fmt.Errorf("%s is %s (%s), but by search legal=%t", g, row.Status, row.Reason, legal)
		}
		return nil
	}
	if s.jepsen {
		return agree(checker.Linearizability, plainPorcupine(s, calls), false)
	}
	sequential := bruteForce(checker.SequentialConsistency, s, calls)
	if !s.damaged && !sequential {
		return fmt.Errorf("the generator and the oracle disagree")
	}
	if s.zxids && !sequential && r.Verdict != checker.Fail && bruteForce(checker.SequentialConsistency, s, withGaps(calls)) {
		return nil
	}
	if failed := r.Verdict == checker.Fail; failed && sequential || !failed && !sequential && s.fresh {
		return fmt.Errorf("the verdict is %s, but by search legal=%t; findings: %s", r.Verdict, sequential, stories(r))
	}
	if err := agree(checker.SequentialConsistency, sequential, s.zxids && !sequential); err != nil {
		return err
	}
	if s.zxids {
		if !sequential {
			return nil
		}
		// A node that was read as absent, and is deleted again, leaves a stale read in doubt.
		deletes := slices.ContainsFunc(calls, func(c call) bool { return c.F == history.Delete })
		// Only zxids may show which life of a node was read, or where a refusal stood.
		refusals := slices.ContainsFunc(calls, func(c call) bool { return c.Type == history.Fail })
		if (deletes || refusals) && rowOf(r, checker.Linearizability).Status == checker.Violated && !bruteForce(checker.Linearizability, s, calls) {
			return nil
		}
		return agree(checker.Linearizability, plainPorcupine(s, calls), deletes)
	}
	linearizable := bruteForce(checker.Linearizability, s, calls)
	if !s.pipelined && linearizable != plainPorcupine(s, calls) {
		return fmt.Errorf("the oracles disagree")
	}
	if err := agree(checker.Linearizability, linearizable, false); err != nil {
		return err
	}
	// Where no order fits however stale reads may be, the weak guarantees cannot be told apart.
	hopeless := !sequential && !bruteForce("", s, calls)
	for _, g := range []checker.Guarantee{checker.MonotonicReads, checker.ReadYourWrites, checker.BarrierReads, checker.SyncReads} {
		if !hopeless {
			if err := agree(g, linearizable || bruteForce(g, s, calls), false); err != nil {
				return err
			}
		}
	}
	if s.pipelined && !hopeless {
		if err := agree(checker.FIFOOrder, sequential || bruteForce(checker.FIFOOrder, s, calls), false); err != nil {
			return err
		}
	}
	return agree(checker.LinearizableWrites, sequential || bruteForce(checker.LinearizableWrites, s, calls), false)
}

// withGaps spreads the zxids out, since the checker does not ask whether one was free for
// an update of unknown outcome that nobody read.
func withGaps(calls []call) []call {
	calls = slices.Clone(calls)
	for i := range calls {
		if c := &calls[i]; c.Zxid != 0 {
			c.Zxid, c.Mzxid = 4*c.Zxid-3, max(4*c.Mzxid-3, 0)
		}
	}
	return calls
}

func stories(r *checker.Result) (all []string) {
	for _, f := range r.Findings {
		all = append(all, fmt.Sprintf("%s/%s: %s", f.Guarantee, f.Kind, f.Story))
	}
	return all
}

// legalWithoutZxids reports whether it takes zxids to find fault with the nodes of a witness.
func legalWithoutZxids(s shape, calls []call, f checker.Finding) bool {
	return plainPorcupine(s, slices.DeleteFunc(slices.Clone(calls), func(c call) bool {
		return !slices.ContainsFunc(f.Witness, func(e history.Event) bool { return e.Path == c.Path })
	}))
}

// checkWitnesses checks each finding's witness alone.
func checkWitnesses(t testing.TB, s shape, calls []call, r *checker.Result) error {
	for _, f := range r.Findings {
		header := history.Header{Fresh: f.Fresh, Jepsen: f.Jepsen}
		alone := checkEvents(t, header, f.Witness)
		var problem string
		switch {
		case rowOf(alone, f.Guarantee).Status != checker.Violated:
			problem = "does not show the violation"
		case f.Allowed && alone.Verdict == checker.Fail && r.Verdict != checker.Fail:
			problem = "breaks a promise that the history kept"
		case f.Confirmed && s.zxids && legalWithoutZxids(s, calls, f):
			problem = "is confirmed, though Porcupine finds the whole history of its nodes legal"
		case f.Guarantee == checker.Linearizability && !f.Confirmed &&
			(!s.zxids || r.Verdict != checker.Fail && !legalWithoutZxids(s, calls, f)):
			problem = "is not confirmed by Porcupine"
		case f.Title == "" || f.Story == "":
			problem = "has no words"
		default:
			continue
		}
		return fmt.Errorf("the witness of %s/%s %s:\n%s%s\nfrom", f.Guarantee, f.Kind, problem, asFile(header, f.Witness), f.Story)
	}
	return nil
}
