package workload

import (
	"context"
	"time"

	"github.com/zkcheck/zkcheck/history"
)

// alarm ends a session's calls at their timeout, or when their context ends. The library's
// calls have neither, and only closing the socket ends one. One timer and one hook on the
// context serve call after call, so that setting the alarm costs a look at the clock.
type alarm struct {
	set, rung bool
	deadline  time.Time
	timer     *time.Timer // nil unless it is running
	done      <-chan struct{}
	unhook    func() bool
}

// setAlarm needs s.mu.
func (s *Session) setAlarm(ctx context.Context) {
	a := &s.alarm
	a.set, a.rung = true, s.ended || ctx.Err() != nil
	if a.rung {
		return
	}
	a.deadline = time.Now().Add(s.callTimeout)
	if a.timer == nil {
		a.timer = time.AfterFunc(s.callTimeout, s.checkDeadline)
	}
	if done := ctx.Done(); done != a.done {
		if a.unhook != nil {
			a.unhook()
		}
		a.done = done
		a.unhook = context.AfterFunc(ctx, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			if a.set && a.done == done {
				s.ring()
			}
		})
	}
}

func (s *Session) checkDeadline() {
	s.mu.Lock()
	defer s.mu.Unlock()
	a := &s.alarm
	if left := time.Until(a.deadline); a.set && left > 0 && a.timer != nil {
		a.timer.Reset(left)
		return
	}
	a.timer = nil
	if a.set {
		s.ring()
	}
}

func (s *Session) ring() {
	s.alarm.rung = true
	for _, c := range s.calls {
		if c.progress != answered {
			c.tap.sever(history.Timeout)
		}
	}
	s.changed.Broadcast()
}

// release lets go of the timer and the context, which would keep an ended session in memory.
func (a *alarm) release() {
	if a.timer != nil {
		a.timer.Stop()
	}
	if a.unhook != nil {
		a.unhook()
	}
	a.timer, a.done, a.unhook = nil, nil, nil
}
