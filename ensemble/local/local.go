// Package local runs ZooKeeper servers as JVM processes on loopback. It needs no root.
package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/zkcheck/zkcheck/ensemble"
	"github.com/zkcheck/zkcheck/ensemble/release"
	"github.com/zkcheck/zkcheck/internal/jvm"
	"github.com/zkcheck/zkcheck/internal/scratch"
)

const (
	name     = "local"
	loopback = "127.0.0.1"
)

var errClosed = errors.New("the local backend is closed")

// Backend runs the servers of one ensemble.
type Backend struct {
	java     jvm.Java
	scratch  *scratch.Dir
	progress release.Progress

	mu        sync.Mutex
	processes []*process
	closed    bool
}

var _ ensemble.Backend = (*Backend)(nil)

// New finds Java, and sweeps what dead runs left.
func New(progress release.Progress) (*Backend, error) {
	java, err := jvm.Find(context.Background())
	if err != nil {
		return nil, err
	}
	_, _ = Sweep() // leftovers that cannot be removed do not hinder this run
	dir, err := scratch.New(name)
	if err != nil {
		return nil, err
	}
	return &Backend{java: java, scratch: dir, progress: progress}, nil
}

// Name implements [ensemble.Backend].
func (b *Backend) Name() string { return name }

// Load implements [ensemble.Backend].
func (b *Backend) Load(ctx context.Context, spec release.Spec) (ensemble.Build, error) {
	found, err := release.Fetch(ctx, spec, b.progress)
	if err != nil {
		return ensemble.Build{}, err
	}
	return ensemble.Build{Description: found.Description, Classpath: found.Classpath}, b.java.Require(found.MinJava)
}

// RelayHost implements [ensemble.Backend].
func (b *Backend) RelayHost() (listen, dial string) { return loopback, loopback }

// ScratchDir implements [ensemble.Backend].
func (b *Backend) ScratchDir() string { return b.scratch.Path() }

// NewProcess implements [ensemble.Backend].
func (b *Backend) NewProcess(_ context.Context, id int, dir, logPath string) (ensemble.Process, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return nil, errClosed
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	ports, err := reservePorts()
	if err != nil {
		return nil, err
	}
	p := &process{
		java: b.java, dir: dir, logPath: logPath, ports: ports,
		pidPath: filepath.Join(b.ScratchDir(), fmt.Sprintf("server-%d-%d%s", id, len(b.processes), pidSuffix)),
	}
	b.processes = append(b.processes, p)
	return p, nil
}

// Close implements [ensemble.Backend].
func (b *Backend) Close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return nil
	}
	b.closed = true
	failures := make([]error, len(b.processes))
	var closing sync.WaitGroup
	for i, p := range b.processes {
		closing.Go(func() { failures[i] = p.close() })
	}
	closing.Wait()
	return errors.Join(append(failures, b.scratch.Remove())...)
}
