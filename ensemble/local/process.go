package local

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/zkcheck/zkcheck/ensemble"
	"github.com/zkcheck/zkcheck/internal/jvm"
)

// killTimeout bounds the wait for a killed JVM, which a stuck disk can hold up.
const killTimeout = 30 * time.Second

var errNotRunning = errors.New("the server is not running")

type process struct {
	java                  jvm.Java
	dir, logPath, pidPath string
	ports                 portBlock

	current atomic.Pointer[child] // nil while the server is down

	starting sync.Mutex
	closed   bool
}

// child is one life of a server.
type child struct {
	cmd  *exec.Cmd
	gone chan struct{}
}

func (p *process) Layout() ensemble.Layout {
	return ensemble.Layout{Dir: p.dir, Host: loopback, Ports: p.ports.numbers}
}

func (p *process) Addr(port ensemble.Port) string {
	if !p.Running() {
		return ""
	}
	return address(p.ports.numbers[port])
}

func (p *process) Running() bool { return p.current.Load() != nil }

func (p *process) Start(ctx context.Context, build ensemble.Build) error {
	p.starting.Lock()
	defer p.starting.Unlock()
	switch {
	case p.closed:
		return errClosed
	case ctx.Err() != nil:
		return ctx.Err()
	case p.Running():
		return errors.New("the server is already running")
	}
	log, err := jvm.Prepare(p.dir, p.logPath)
	if err != nil {
		return err
	}
	defer log.Close()
	args := jvm.ServerArgs(build.Classpath, filepath.Join(p.dir, ensemble.ConfigFile))
	cmd := exec.Command(p.java.Program(), append([]string{jvm.NoDNS}, args...)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = p.dir, log, log, childAttributes()
	started := make(chan error)
	go p.supervise(&child{cmd, make(chan struct{})}, started)
	if err := <-started; err != nil {
		return fmt.Errorf("starting Java: %w", err)
	}
	return nil
}

func (p *process) supervise(c *child, started chan<- error) {
	// Linux sends the parent-death signal when the thread that forked ends, not the process.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := startTraceable(c.cmd, p.pidPath); err != nil {
		started <- err
		return
	}
	p.current.Store(c)
	started <- nil
	_ = c.cmd.Wait() // a server only ever ends by being killed or by failing, which its log tells
	p.current.Store(nil)
	close(c.gone)
}

func (p *process) Kill(ctx context.Context) error {
	c := p.current.Load()
	if c == nil {
		return nil
	}
	_ = c.cmd.Process.Kill() // fails only if it has just ended
	select {
	case <-c.gone:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (p *process) Pause(context.Context) error  { return p.signal(syscall.SIGSTOP) }
func (p *process) Resume(context.Context) error { return p.signal(syscall.SIGCONT) }

func (p *process) signal(signal syscall.Signal) error {
	c := p.current.Load()
	if c == nil {
		return errNotRunning
	}
	return c.cmd.Process.Signal(signal)
}

func (p *process) close() error {
	p.starting.Lock()
	defer p.starting.Unlock()
	p.closed = true
	ctx, cancel := context.WithTimeout(context.Background(), killTimeout)
	defer cancel()
	return errors.Join(p.Kill(ctx), p.ports.guard.Close())
}
