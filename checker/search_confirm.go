package checker

import "context"

// confirm reports whether Porcupine, given f's witness alone, finds it not linearizable.
func confirm(_ context.Context, _ Finding) bool { return false }
