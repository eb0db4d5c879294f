package history

import (
	"hash/maphash"
	"math/bits"
	"strings"
)

// Table numbers strings. The zero value is empty.
//
// It keeps all text in one block and indexes it without pointers, since a history can hold
// millions of values: a map would take twice the memory, and the collector would scan it.
type Table struct {
	text strings.Builder
	// The string numbered s is text[ends[s-1]:ends[s]].
	ends []int
	// slots is a linear-probing index, placed by the hash's high bits so that doubling it
	// walks memory in order.
	slots []slot
	// prefetched keeps the compiler from dropping the reads of prefetch.
	prefetched uint32
}

type slot struct {
	hash   uint32
	symbol Symbol
}

var tableSeed = maphash.MakeSeed()

// Len is one more than the highest Symbol.
func (t *Table) Len() int { return max(len(t.ends), 1) }

// String returns the string numbered s, or "" for zero.
func (t *Table) String(s Symbol) string {
	if s == 0 {
		return ""
	}
	return t.text.String()[t.ends[s-1]:t.ends[s]]
}

// Lookup returns the number of s, if it has one.
func (t *Table) Lookup(s string) (Symbol, bool) {
	if len(t.slots) == 0 {
		return 0, false
	}
	symbol := t.find(s, hashOf(s)).symbol
	return symbol, symbol != 0
}

// intern returns the number of s, and keeps a copy of s if it is new.
func (t *Table) intern(s string) Symbol {
	if len(t.ends)*4 >= len(t.slots)*3 {
		t.grow()
	}
	hash := hashOf(s)
	at := t.find(s, hash)
	if at.symbol == 0 {
		*at = slot{hash, Symbol(len(t.ends))}
		t.text.Grow(len(s)) // doubles, where append would copy a large block for each quarter more
		t.text.WriteString(s)
		t.ends = append(t.ends, t.text.Len())
	}
	return at.symbol
}

// prefetch reads the slots of strings that are about to be interned. Here their cache misses
// overlap; in intern each would be waited for, and time would grow faster than the table.
func (t *Table) prefetch(hashes []uint32) {
	if len(t.slots) == 0 {
		return
	}
	for _, hash := range hashes {
		t.prefetched ^= t.slots[t.home(hash)].hash
	}
}

func hashOf(s string) uint32 { return uint32(maphash.String(tableSeed, s)) }

func (t *Table) home(hash uint32) int {
	high, _ := bits.Mul32(hash, uint32(len(t.slots)))
	return int(high)
}

// find returns the slot of s, or the empty one where it belongs.
func (t *Table) find(s string, hash uint32) *slot {
	for i := t.home(hash); ; i = (i + 1) & (len(t.slots) - 1) {
		at := &t.slots[i]
		if at.symbol == 0 || at.hash == hash && t.String(at.symbol) == s {
			return at
		}
	}
}

func (t *Table) grow() {
	old := t.slots
	t.slots = make([]slot, max(2*len(old), 64))
	for _, entry := range old {
		if entry.symbol == 0 {
			continue
		}
		i := t.home(entry.hash)
		for t.slots[i].symbol != 0 {
			i = (i + 1) & (len(t.slots) - 1)
		}
		t.slots[i] = entry
	}
	ends := make([]int, t.Len(), len(t.slots)*3/4)
	copy(ends, t.ends)
	t.ends = ends
}
