package history

import "unsafe"

// borrow returns b as a string without copying. The string must be dropped before b changes.
func borrow(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// extend appends a zero entry to a list and returns it. When the list must grow and progress
// tells how much of the input it stands for, it grows to its likely final size at once: the
// old and new copies of a list that doubles late would be the peak of the whole process.
func extend[T any](list *[]T, progress float64) *T {
	const (
		fairSample = 0.02 // bounds the cost of a start that is unlike the rest
		margin     = 1.15
	)
	n := len(*list)
	if n == cap(*list) {
		size := max(2*n, 16)
		if progress >= fairSample {
			size = max(int(float64(n)/progress*margin), n+n/4, 16)
		}
		*list = append(make([]T, 0, size), *list...)
	}
	// Writing first spares a fresh page the second fault that follows a read.
	var zero T
	*list = append(*list, zero)
	return &(*list)[n]
}

// slab hands out many short slices from few allocations.
type slab[T any] struct {
	free      []T
	blockSize int
}

func (s *slab[T]) take(n int) []T {
	if n > len(s.free) {
		s.blockSize = min(2*s.blockSize+n, 1<<14)
		s.free = make([]T, max(n, s.blockSize))
	}
	taken := s.free[:n:n]
	s.free = s.free[n:]
	return taken
}
