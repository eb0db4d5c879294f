package checker

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/zkcheck/zkcheck/history"
)

// none stands for no operation, note or state.
const none int32 = -1

// An instance is one violation. It is flat, so that a million of them cost little.
type instance struct {
	// op is the operation that showed the violation, or none. Symptoms that the same
	// operation shows are taken to have one cause.
	op int32
	// a and b mean what the symptom's explain takes them to mean.
	a, b int32
	// rank picks the instance to explain: the lowest, and of those the first.
	rank int32
}

// collect is append for a list that may grow to millions. Append's small steps would leave
// four times the list behind as garbage, which counts towards peak memory.
func collect[T any](list []T, item T) []T {
	if len(list) == cap(list) {
		list = append(make([]T, 0, 4*len(list)+16), list...)
	}
	return append(list, item)
}

// A symptom is one way in which a guarantee breaks. It becomes at most one Finding.
type symptom struct {
	guarantee Guarantee
	kind      string
	// explain is called for one instance at most, perhaps twice, after every check has ended.
	explain func(w *witness, v instance)
	// harmless marks what is worth showing although it breaks no guarantee.
	harmless bool
	// alsoBreaks lists other guarantees that every instance violates.
	alsoBreaks []Guarantee
	// accountsFor, if set, says whether this is also the cause of op's violating g.
	accountsFor func(op int32, g Guarantee) bool
	// suspects are not counted, but one may be shown if Porcupine confirms it and no instance.
	suspects []instance

	instances []instance
}

// A ledger collects what the checks find. It is safe for concurrent use.
type ledger struct {
	h        *history.History
	mu       sync.Mutex
	counts   map[Guarantee]int
	doubts   map[Guarantee]string
	symptoms []symptom
}

func newLedger(h *history.History) *ledger {
	return &ledger{h: h, counts: map[Guarantee]int{}, doubts: map[Guarantee]string{}}
}

// checked adds n to the number of cases in which g was put to the test.
func (l *ledger) checked(g Guarantee, n int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.counts[g] += n
}

func (l *ledger) forgetCounts(guarantees ...Guarantee) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, g := range guarantees {
		delete(l.counts, g)
	}
}

// undecided makes g Unknown, unless it is violated or follows from a guarantee that held.
func (l *ledger) undecided(g Guarantee, reason string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.doubts[g] = cmp.Or(l.doubts[g], reason)
}

// report records the instances of a symptom, of which there may be none.
func (l *ledger) report(s symptom, instances ...instance) {
	if len(instances) == 0 {
		return
	}
	s.instances = instances
	l.mu.Lock()
	defer l.mu.Unlock()
	l.symptoms = append(l.symptoms, s)
}

// byCause orders the guarantees by how well each names a cause that breaks several.
var byCause = []Guarantee{
	Durability, Convergence, Recovery, LockFencing, SequentialNodes, EphemeralNodes, AtomicMulti,
	FIFOOrder, LinearizableWrites, MonotonicReads, ReadYourWrites, BarrierReads,
	SequentialConsistency, Watches, SyncReads, Linearizability,
}

// A cause is the instances that one Finding stands for.
type cause struct {
	symptom *symptom
	best    instance
	count   int
	also    []Guarantee
	servers []int
	// spares are other instances of the symptom, in case Porcupine does not confirm the best.
	spares []instance
}

const mostSpares = 4

// causes gives each instance to the first symptom that its operation showed, or that
// accounts for it, and joins symptoms of the same guarantee and kind.
func (l *ledger) causes() []*cause {
	slices.SortStableFunc(l.symptoms, func(a, b symptom) int {
		return cmp.Or(
			cmp.Compare(slices.Index(byCause, a.guarantee), slices.Index(byCause, b.guarantee)),
			cmp.Compare(a.kind, b.kind))
	})
	var causes []*cause
	var broad []int     // the causes that account for others
	var owners []uint16 // by operation: 1 + the index of its cause
	if len(l.symptoms) > 1 {
		owners = make([]uint16, len(l.h.Ops))
	}
	claim := func(s *symptom, op int32) int {
		own := len(causes) - 1
		if op == none || owners == nil || s.harmless {
			return own
		}
		if owners[op] == 0 {
			owners[op] = uint16(own + 1)
			if i := slices.IndexFunc(broad, func(c int) bool { return causes[c].symptom.accountsFor(op, s.guarantee) }); i >= 0 {
				owners[op] = uint16(broad[i] + 1)
			}
		}
		if s.accountsFor != nil {
			return own
		}
		return int(owners[op] - 1)
	}
	for i := range l.symptoms {
		s := &l.symptoms[i]
		if i == 0 || s.guarantee != l.symptoms[i-1].guarantee || s.kind != l.symptoms[i-1].kind {
			causes = append(causes, &cause{symptom: s, also: slices.Clone(s.alsoBreaks)})
		}
		for _, v := range s.instances {
			if owner := claim(s, v.op); owner == len(causes)-1 {
				causes[owner].add(l.h, s, v)
			} else {
				causes[owner].alsoBreaks(s.guarantee)
			}
		}
		if s.accountsFor != nil {
			broad = append(broad, len(causes)-1)
		}
	}
	return slices.DeleteFunc(causes, func(c *cause) bool { return c.count == 0 })
}

func (c *cause) add(h *history.History, s *symptom, v instance) {
	if c.count == 0 || v.rank < c.best.rank {
		if c.symptom != s {
			c.spares = nil
		}
		c.symptom, c.best = s, v
	}
	if s == c.symptom && s.guarantee == Linearizability && len(c.spares) < mostSpares {
		c.spares = append(c.spares, v)
	}
	c.count++
	if v.op == none {
		return
	}
	if server := int(h.Ops[v.op].Server); server != 0 && !slices.Contains(c.servers, server) {
		c.servers = append(c.servers, server)
	}
}

func (c *cause) alsoBreaks(g Guarantee) {
	if g != c.symptom.guarantee && !slices.Contains(c.also, g) {
		c.also = append(c.also, g)
	}
}

// findings explains each cause, those that fail the verdict first.
func (l *ledger) findings(ctx context.Context, counts func(Guarantee) bool) []Finding {
	failing, allowed := []Finding{}, []Finding{}
	for _, c := range l.causes() {
		s := c.symptom
		slices.Sort(c.servers)
		blank := Finding{
			Guarantee: s.guarantee, Also: c.also, Kind: s.kind, Count: c.count, Servers: c.servers,
			Allowed: s.harmless || !counts(s.guarantee) && !slices.ContainsFunc(c.also, counts),
		}
		f := explained(ctx, l.h, blank, s, c.best)
		for _, v := range slices.Concat(c.spares, s.suspects) {
			if f.Confirmed || v == c.best {
				continue
			}
			if other := explained(ctx, l.h, blank, s, v); other.Confirmed {
				f = other
			}
		}
		if !l.h.Jepsen && (s.harmless || !s.guarantee.promised()) {
			f.Story += " ZooKeeper allows this."
		}
		if f.Allowed {
			allowed = append(allowed, f)
		} else {
			failing = append(failing, f)
		}
	}
	return append(failing, allowed...)
}
