package ensemble

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/zkcheck/zkcheck/history"
)

// server is one member of the ensemble.
type server struct {
	process     Process
	dir, outDir string

	mu     sync.Mutex
	build  Build
	killed bool
	paused bool

	// These are guarded by Ensemble.recordMu.
	role     string    // as last recorded
	roleTime time.Time // when that role was asked for
}

func (s *server) logPath() string { return filepath.Join(s.outDir, "server.log") }

func (s *server) logTail() string {
	const tailLines = 12
	text, err := os.ReadFile(s.logPath())
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	return "  " + strings.Join(lines[max(0, len(lines)-tailLines):], "\n  ")
}

func (s *server) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

// Kill ends servers as a crash would, all at once.
func (e *Ensemble) Kill(ctx context.Context, ids ...int) error {
	return each(ids, func(id int) error {
		s := e.server(id)
		s.update(func() { s.killed, s.paused = true, false })
		err := s.process.Kill(ctx)
		e.noteRole(id, Status{Role: history.Down}, time.Now())
		return err
	})
}

// Restart starts those of the servers that are not running, without waiting for them to serve.
func (e *Ensemble) Restart(ctx context.Context, ids ...int) error {
	return each(ids, func(id int) error {
		s := e.server(id)
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.process.Running() {
			return nil
		}
		s.killed, s.paused = false, false
		return s.process.Start(ctx, s.build)
	})
}

// SetBuild chooses what a server's next start runs.
func (e *Ensemble) SetBuild(id int, build Build) {
	s := e.server(id)
	s.update(func() { s.build = build })
}

// Pause freezes servers, as a long garbage collection would.
func (e *Ensemble) Pause(ctx context.Context, ids ...int) error { return e.setPaused(ctx, ids, true) }

// Resume undoes Pause.
func (e *Ensemble) Resume(ctx context.Context, ids ...int) error { return e.setPaused(ctx, ids, false) }

func (e *Ensemble) setPaused(ctx context.Context, ids []int, paused bool) error {
	return each(ids, func(id int) error {
		s := e.server(id)
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.paused == paused || !s.process.Running() {
			return nil
		}
		signal := s.process.Resume
		if paused {
			signal = s.process.Pause
		}
		if err := signal(ctx); err != nil {
			return err
		}
		s.paused = paused
		return nil
	})
}

// Exited returns the servers that stopped without being killed.
func (e *Ensemble) Exited() []int {
	return slices.DeleteFunc(e.Servers(), func(id int) bool {
		s := e.server(id)
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.killed || s.process.Running()
	})
}

// LogPath is the file that a server's output is appended to.
func (e *Ensemble) LogPath(id int) string { return e.server(id).logPath() }
