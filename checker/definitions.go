package checker

import (
	"fmt"
	"slices"
	"strings"
)

// Definition describes a guarantee.
type Definition struct {
	Name     Guarantee
	Promised bool
	Meaning  string
}

var definitions = []Definition{
	{MonotonicReads, true, "A session never sees an older state than it has seen, on any node or server"},
	{ReadYourWrites, true, "A session sees its own acknowledged writes"},
	{FIFOOrder, true, "A session's updates apply in the order sent"},
	{LinearizableWrites, true, "Updates, refused ones included, form one order that respects real time"},
	{SequentialConsistency, true, "Each read shows some point in the order of updates, in step with its session"},
	{BarrierReads, true, "A read after the session's own write sees all that was acknowledged before that write began"},
	{Durability, true, "Nothing that was acknowledged, or merely read, is rolled back"},
	{Convergence, true, "After healing, every server holds the same tree"},
	{AtomicMulti, true, "A multi is seen whole or not at all"},
	{SequentialNodes, true, "Suffixes are unique and rise in creation order"},
	{EphemeralNodes, true, "An ephemeral node lives exactly as long as its session"},
	{Watches, true, "A watch fires once, in update order, before the change is seen; none is lost or invented"},
	{LockFencing, true, "Lock holders' tokens rise, and a superseded holder's fenced write is refused"},
	{Recovery, true, "A healed ensemble serves again, on every server, within a generous bound"},
	{Linearizability, false, "Plain reads are never stale"},
	{SyncReads, false, "A read after sync() is never stale"},
}

// implications lists, strongest first, the guarantees that follow from another.
var implications = []struct {
	stronger Guarantee
	weaker   []Guarantee
}{
	{Linearizability, []Guarantee{SequentialConsistency, SyncReads, LinearizableWrites, MonotonicReads, ReadYourWrites, BarrierReads}},
	{SequentialConsistency, []Guarantee{LinearizableWrites, MonotonicReads, ReadYourWrites, BarrierReads}},
}

// Definitions returns every guarantee, in the order of the verdict table.
func Definitions() []Definition { return slices.Clone(definitions) }

// ParseGuarantee returns the guarantee with this name, in any letter case.
func ParseGuarantee(name string) (Guarantee, error) {
	names := make([]string, len(definitions))
	for i, d := range definitions {
		if strings.EqualFold(strings.TrimSpace(name), string(d.Name)) {
			return d.Name, nil
		}
		names[i] = string(d.Name)
	}
	return "", fmt.Errorf("unknown guarantee %q; choose from %s", name, strings.Join(names, ", "))
}

func (g Guarantee) promised() bool {
	return slices.ContainsFunc(definitions, func(d Definition) bool { return d.Name == g && d.Promised })
}
