package history

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
)

var funcNames = []string{
	Create: "create", Read: "read", Write: "write", Delete: "delete", Exists: "exists",
	Children: "children", Multi: "multi", Check: "check", Sync: "sync", Close: "close", CAS: "cas",
}

var errorNames = []string{
	NoNode: "no-node", NodeExists: "node-exists", BadVersion: "bad-version", NotEmpty: "not-empty",
	NoChildrenForEphemerals: "no-children-for-ephemerals", NotSent: "not-sent",
	ConnectionLoss: "connection-loss", Timeout: "timeout", SessionExpired: "session-expired",
	SessionMoved: "session-moved", OtherError: "other",
}

var knownTypes = []Type{
	Invoke, OK, Fail, Info,
	WatchNote, SessionNote, LockNote, AuditNote, FaultNote, RoleNote, StatusNote, ZabNote, StepNote,
}

// String returns z in hexadecimal, as ZooKeeper logs it.
func (z Zxid) String() string { return "0x" + strconv.FormatUint(uint64(z), 16) }

// String returns s in hexadecimal, as ZooKeeper logs it.
func (s SessionID) String() string { return Zxid(s).String() }

// String returns the name that f has in a file, or "" for zero.
func (f Func) String() string { return nameOf(funcNames, uint8(f)) }

// String returns the name that e has in a file, or "" for zero.
func (e Error) String() string { return nameOf(errorNames, uint8(e)) }

func nameOf(names []string, code uint8) string {
	if int(code) < len(names) {
		return names[code]
	}
	return strconv.Itoa(int(code))
}

func (f Func) writesValue() bool { return f == Create || f == Write || f == CAS }

func (t Type) isOperation() bool { return t == Invoke || t == OK || t == Fail || t == Info }

func (t Type) isKnown() bool { return t.isOperation() || slices.Contains(knownTypes, t) }

// indexFold finds name among lower-case names, whatever its case.
func indexFold[S ~string](names []S, name string) int {
	if i := slices.Index(names, S(name)); i >= 0 {
		return i
	}
	return slices.Index(names, S(strings.ToLower(strings.TrimSpace(name))))
}

// parseType leaves a type that it does not know as it is.
func parseType(name string) Type {
	if i := indexFold(knownTypes, name); i >= 0 {
		return knownTypes[i]
	}
	return Type(name)
}

// parseFunc returns zero for a name that it does not know.
func parseFunc(name string) Func { return Func(max(indexFold(funcNames, name), 0)) }

// errorCodes are ZooKeeper's own numbers for errors, and the ways in which clients say "none".
var errorCodes = map[string]Error{
	"0": 0, "ok": 0, "none": 0, "false": 0,
	"-4": ConnectionLoss, "-7": Timeout, "-101": NoNode, "-103": BadVersion, "-108": NoChildrenForEphemerals,
	"-110": NodeExists, "-111": NotEmpty, "-112": SessionExpired, "-118": SessionMoved,
}

// parseError also takes the spellings of other clients: NoNode, NONODE, NoNodeException, -101.
func parseError(name string) Error {
	if i := slices.Index(errorNames, name); i >= 0 {
		return Error(i)
	}
	if code, ok := errorCodes[strings.ToLower(name)]; ok {
		return code
	}
	name = strings.TrimSuffix(strings.TrimSuffix(lowerLetters(name), "exception"), "error")
	for code := NoNode; code < OtherError; code++ {
		if name == lowerLetters(code.String()) {
			return code
		}
	}
	return OtherError
}

var watchEvents = map[string]string{
	NodeCreated: NodeCreated, NodeDeleted: NodeDeleted, NodeChanged: NodeChanged, ChildrenChanged: ChildrenChanged,
	"datachanged": NodeChanged, "childrenchanged": ChildrenChanged, "child": ChildrenChanged,
}

// parseWatchEvent also takes the spellings of other clients: NodeDataChanged, EventNodeDeleted,
// CHILD. It returns "" for a name that it does not know.
func parseWatchEvent(name string) string {
	if event, ok := watchEvents[name]; ok {
		return event
	}
	return watchEvents[strings.TrimPrefix(strings.TrimPrefix(lowerLetters(name), "event"), "node")]
}

func lowerLetters(s string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsLetter(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, s)
}
