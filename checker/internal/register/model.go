package register

import "github.com/zkcheck/zkcheck/history"

// A cell is a register's state in a search.
type cell struct {
	value history.Symbol
	// version is exact if versionKnown is set, and otherwise the least that it can be.
	version int32
	// excluded is one more than a version that it is not at, or zero.
	excluded int32

	exists                                bool
	existsKnown, valueKnown, versionKnown bool
}

func firstCell(start Start) cell {
	switch start {
	case Missing:
		return cell{existsKnown: true}
	case Nil:
		return cell{exists: true, existsKnown: true, valueKnown: true}
	}
	return cell{}
}

// A step is an operation as the search sees it.
type step struct {
	Op
	// version is the one that a write makes, or None.
	version int32
	// mayBeFirst says that the value which it saw can be an unknown first one.
	mayBeFirst bool
}

// apply reports whether s can take effect on c, and returns what c then is. Unless the
// history is complete, unrecorded writes may raise the version first.
func (c cell) apply(s *step, complete bool) (cell, bool) {
	if s.Kind == Nothing {
		return c, true
	}
	needed := s.Kind != Create && s.Kind != Absent
	if c.existsKnown && c.exists != needed {
		return c, false
	}
	c.exists, c.existsKnown = needed, true
	if value, observes := s.observed(); observes {
		if c.valueKnown && c.value != value || !c.valueKnown && !s.mayBeFirst {
			return c, false
		}
		c.value, c.valueKnown = value, true
	}
	exact := complete && c.versionKnown
	switch s.Kind {
	case Create:
		return cell{value: s.Value, exists: true, existsKnown: true, valueKnown: true, versionKnown: true}, s.Version <= 0
	case Write, Swap:
		c.value, c.valueKnown, c.versionKnown = s.Value, true, exact
		if c.version++; c.excluded != 0 {
			c.excluded++
		}
		return c.at(s.version, exact)
	case Delete:
		_, ok := c.at(s.Arg, exact)
		return cell{existsKnown: true}, ok
	case Value:
		return c.at(s.Version, c.versionKnown)
	case Present:
		return c.at(s.Version, exact)
	case OtherVersion:
		if c.version == s.Arg {
			c.version++
			return c, !exact
		}
		if complete && !c.versionKnown {
			c.excluded = s.Arg + 1
		}
	}
	return c, true
}

// at reports whether c can be at a version, if one is given.
func (c cell) at(version int32, exact bool) (cell, bool) {
	if version == None {
		return c, true
	}
	ok := (version == c.version || version > c.version && !exact) && version+1 != c.excluded
	c.version, c.versionKnown, c.excluded = version, true, 0
	return c, ok
}
