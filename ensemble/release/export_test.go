package release

// Forget makes the next Fetch behave as in a new process.
func Forget() { resolved.Clear() }

var ParseChecksum = parseChecksum
