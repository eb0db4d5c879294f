package register

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// A Budget is the time and memory that all the searches of one check share.
type Budget struct {
	timeout time.Duration
	// deadline starts the clock when a search first asks for it.
	deadline func() time.Time
	memory   int64
	// live is what searches may hold at once. The collector lets the heap grow to twice that.
	live int64
	held atomic.Int64
}

// NewBudget returns a budget of so much time and so many bytes.
func NewBudget(timeout time.Duration, memory int64) *Budget {
	return &Budget{
		timeout:  timeout,
		deadline: sync.OnceValue(func() time.Time { return time.Now().Add(timeout) }),
		memory:   memory,
		live:     memory / 2,
	}
}

var (
	errInterrupted = errors.New("the check was interrupted")
	errOutOfSteps  = errors.New("the search ran out of steps")
)

func (b *Budget) outOfMemory() error {
	return fmt.Errorf("the search for an order needs more than its %.4g MB of memory", float64(b.memory)/(1<<20))
}

// affords refuses a search of so many operations if even one that never turns back needs too
// much: Porcupine remembers a bit for each operation at each step.
func (b *Budget) affords(operations int) error {
	if n := int64(operations); n*(bytesPerMove+bytesPerPosition+n/8) > b.live {
		return b.outOfMemory()
	}
	return nil
}

// spent says why no search may go on, if that is so.
func (b *Budget) spent(ctx context.Context) error {
	if ctx.Err() != nil {
		return errInterrupted
	}
	if !time.Now().Before(b.deadline()) {
		return fmt.Errorf("the search for an order did not end within %s", b.timeout)
	}
	return nil
}

// An account is one search's part of a Budget.
type account struct {
	budget        *Budget
	used, charged int64
}

// due reports whether enough memory has been used since the last settle to matter.
func (a *account) due() bool { return a.charged == 0 || a.used-a.charged > a.budget.live/256 }

// settle charges what has been used, and says why the search must stop, if it must.
func (a *account) settle(ctx context.Context, stepsLeft int) error {
	held := a.budget.held.Add(a.used - a.charged)
	a.charged = a.used
	switch {
	case held > a.budget.live:
		return a.budget.outOfMemory()
	case stepsLeft <= 0:
		return errOutOfSteps
	}
	return a.budget.spent(ctx)
}

func (a *account) close() { a.budget.held.Add(-a.charged) }
