package history

// Table numbers strings. The zero value is empty.
type Table struct {
	strings []string
}

// Len is one more than the highest Symbol.
func (t *Table) Len() int { return len(t.strings) + 1 }

// String returns the string numbered s, or "" for zero.
func (t *Table) String(s Symbol) string {
	if s == 0 {
		return ""
	}
	return t.strings[s-1]
}
