package workload

import (
	"slices"
	"time"

	"github.com/zkcheck/zkcheck/history"
)

var (
	watchNodes  = numbered("/watch", "k", 2)
	watchedKeys = watchNodes[1:]
	flagNodes   = numbered("/watch/flags", "f", 2)
	// flags come and go.
	flagsDir, flags = flagNodes[0], flagNodes[1:]
)

func watchWorkload() workload {
	return workload{
		Definition: Definition{
			Name:  "watch",
			About: "data, exists and child watches, kept across reconnects",
			Tests: []string{"watches"},
		},
		nodes: append(slices.Clone(watchNodes), flagsDir),
		least: 2,
		cast: func(i, _ int) role {
			if i%4 == 0 {
				return role{name: "changer", step: changeWatched, pace: 6 * time.Millisecond}
			}
			return role{name: "watcher", step: watchAndRace, pace: 4 * time.Millisecond}
		},
	}
}

func changeWatched(c *client) {
	switch flag := c.node(flags); c.rand.IntN(5) {
	case 0, 1:
		c.update(c.write(c.node(watchedKeys)))
	case 2:
		c.do(c.write(flag))
	default:
		if c.update(c.create(flag)).Error == history.NodeExists {
			c.do(remove(flag))
		}
	}
}

// watchAndRace sets a watch, and then tries to see the change before being told of it.
func watchAndRace(c *client) {
	s := c.session.Load()
	look := pick(c.rand, []history.Event{
		read(c.node(watchedKeys)), read(c.node(flags)), exists(c.node(flags)), list(c.root + flagsDir),
	})
	if c.do(watching(look)).Type != history.OK {
		return
	}
	told := s.notifications()
	switch c.rand.IntN(16) {
	case 0:
		c.move(s)
	case 1: // the change comes while the session is away
		s.suspend()
		c.rest(20 * time.Millisecond)
		s.resume(c.shift.calls)
	}
	for range 4 {
		if c.do(look).Type != history.OK || s.notifications() > told {
			break
		}
		s.awaitNotification(c.shift.working, told, 5*time.Millisecond)
	}
}
