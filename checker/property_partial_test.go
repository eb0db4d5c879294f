package checker_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/zkcheck/zkcheck/checker"
	"github.com/zkcheck/zkcheck/history"
)

// withSomeZxids strips the hints from some replies, and reports whether it left some of each sort.
func withSomeZxids(calls []call, random *rand.Rand) (mixed bool) {
	stripped, kept, rate := 0, 0, 1+random.IntN(3)
	for i := range calls {
		switch c := &calls[i]; {
		case c.isOpen() || c.saysNothing():
		case random.IntN(4) < rate:
			c.Zxid, c.Mzxid = 0, 0
			stripped++
		default:
			kept++
		}
	}
	return stripped > 0 && kept > 0
}

// fitsSomeZxids tries every order in which the zxids that are given do not fall, and in which
// nothing changes the tree between an update and a read at its zxid.
func fitsSomeZxids(s shape, calls []call) bool {
	type state struct {
		done uint
		tree tree
		zxid history.Zxid
		// moved says that an update without a zxid has come since.
		moved bool
	}
	var needed uint
	before, mzxids := make([]uint, len(calls)), map[string]history.Zxid{}
	for i := range calls {
		c := &calls[i]
		if c.isOpen() || c.saysNothing() {
			continue
		}
		if needed |= 1 << i; c.F == history.Read && c.Mzxid != 0 {
			mzxids[c.Value.Value] = c.Mzxid
		}
		for j := range calls {
			if mustPrecede(checker.SequentialConsistency, calls, c, &calls[j]) {
				before[j] |= 1 << i
			}
		}
	}
	tried := map[state]bool{}
	var search func(at state) bool
	search = func(at state) bool {
		if at.done&needed == needed || tried[at] {
			return !tried[at]
		}
		tried[at] = true
		for i, c := range calls {
			if at.done&(1<<i) != 0 || before[i]&^at.done != 0 || needed&(1<<i) == 0 && !c.isOpen() {
				continue
			}
			next, changes := at, c.isUpdate() && c.Type != history.Fail
			if changes && c.Zxid == 0 && c.Value.Set {
				c.Zxid = mzxids[c.Value.Value]
			}
			if c.Zxid != 0 {
				next.zxid = c.Zxid
			}
			next.done, next.moved = at.done|1<<i, c.Zxid == 0 && (at.moved || changes)
			inOrder := c.Zxid == 0 || c.Zxid > at.zxid || c.Zxid == at.zxid && !changes && !at.moved
			if c.Mzxid = 0; inOrder && next.tree.answers(&c, 0) && search(next) {
				return true
			}
		}
		return false
	}
	return search(state{tree: s.firstTree()})
}

func TestAgreesWhereOnlySomeRepliesHaveZxids(t *testing.T) {
	for name, s := range map[string]shape{
		"versions":  {fresh: true, zxids: true, versions: true},
		"values":    {fresh: true, zxids: true},
		"deletes":   {fresh: true, zxids: true, versions: true, deletes: true},
		"pipelined": {fresh: true, zxids: true, pipelined: true},
		"not-fresh": {zxids: true, versions: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			disagreements := 0
			for _, seed := range seeds() {
				random := rand.New(rand.NewPCG(seed, 0))
				s.damaged = seed%4 != 0
				calls := generate(s, random)
				if !withSomeZxids(calls, random) {
					continue
				}
				if err := comparePartial(t, s, calls); err != nil {
					t.Errorf("seed %d: %v\n%s", seed, err, asFile(s.header(), lines(calls)))
					if disagreements++; disagreements == 3 {
						return
					}
				}
			}
		})
	}
}

func comparePartial(t *testing.T, s shape, calls []call) error {
	r := checkEvents(t, s.header(), lines(calls))
	legal := fitsSomeZxids(s, calls)
	// The oracle uses an mzxid only to place a write, so a garbled one may rightly fail a history.
	garbled := s.damaged && slices.ContainsFunc(calls, func(c call) bool { return c.Mzxid != 0 })
	switch {
	case !legal && !s.damaged:
		return fmt.Errorf("the generator and the oracle disagree")
	case legal && r.Verdict != checker.Pass && (r.Verdict != checker.Fail || !garbled), !legal && s.fresh && r.Verdict != checker.Fail:
		return fmt.Errorf("the verdict is %s %q, but by search legal=%t; findings: %s", r.Verdict, r.Reasons, legal, stories(r))
	}
	for _, f := range r.Findings {
		if !standsAlone(t, f) {
			return fmt.Errorf("the witness of %s/%s does not show the violation: %s", f.Guarantee, f.Kind, f.Story)
		}
	}
	return nil
}
