// Package docker runs ZooKeeper servers in containers, on a network of their own.
package docker

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/moby/moby/client"

	"github.com/zkcheck/zkcheck/ensemble"
	"github.com/zkcheck/zkcheck/ensemble/release"
	"github.com/zkcheck/zkcheck/internal/scratch"
)

const (
	name     = "docker"
	loopback = "127.0.0.1"
	// engineTimeout bounds a call that must not be abandoned halfway.
	engineTimeout = time.Minute
)

var errClosed = errors.New("the docker backend is closed")

// Backend runs the servers of one ensemble.
type Backend struct {
	engine   engine
	scratch  *scratch.Dir
	progress release.Progress
	// pull is replaced in tests, which use no registry.
	pull    func(ctx context.Context, ref string) error
	network string
	// gateway is this machine's address on the network. It is empty if the engine runs in a
	// virtual machine, whose containers are reached only through published ports.
	gateway string

	probed       atomic.Bool
	probeTimeout time.Duration

	// open is held for reading by whatever adds to the engine, so that Close misses nothing.
	open      sync.RWMutex
	closed    bool
	following sync.WaitGroup
}

var _ ensemble.Backend = (*Backend)(nil)

// New connects to the engine, sweeps what dead runs left, and makes a network.
func New(ctx context.Context, progress release.Progress) (*Backend, error) {
	found, err := connect(ctx)
	if err != nil {
		return nil, err
	}
	_, _ = found.sweep(ctx) // leftovers that cannot be removed do not hinder this run
	dir, err := scratch.New(name)
	if err != nil {
		return nil, errors.Join(err, found.Close())
	}
	b := &Backend{engine: found, scratch: dir, progress: progress, network: filepath.Base(dir.Path()), probeTimeout: 20 * time.Second}
	b.pull = b.pullFromRegistry
	if err := b.createNetwork(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("%w: it cannot make a network: %w; use --backend local", ErrUnavailable, err), b.Close())
	}
	return b, nil
}

// uninterrupted is for calls that make something: the engine would finish an abandoned one after
// Close had looked for it.
func uninterrupted(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), engineTimeout)
}

func (b *Backend) createNetwork(ctx context.Context) error {
	ctx, cancel := uninterrupted(ctx)
	defer cancel()
	if _, err := b.engine.api.NetworkCreate(ctx, b.network, client.NetworkCreateOptions{Driver: "bridge", Labels: b.labels()}); err != nil {
		return err
	}
	made, err := b.engine.api.NetworkInspect(ctx, b.network, client.NetworkInspectOptions{})
	if err != nil {
		return err
	}
	for _, subnet := range made.Network.IPAM.Config {
		if b.engine.desktop || !subnet.Gateway.Is4() {
			continue
		}
		if listener, err := net.Listen("tcp4", subnet.Gateway.String()+":0"); err == nil {
			b.gateway = subnet.Gateway.String()
			return listener.Close()
		}
	}
	return nil
}

// Name implements [ensemble.Backend].
func (b *Backend) Name() string { return name }

// RelayHost implements [ensemble.Backend].
func (b *Backend) RelayHost() (listen, dial string) {
	if b.gateway == "" {
		return loopback, "host.docker.internal"
	}
	return b.gateway, b.gateway
}

// ScratchDir implements [ensemble.Backend].
func (b *Backend) ScratchDir() string { return b.scratch.Path() }

// NewProcess implements [ensemble.Backend].
func (b *Backend) NewProcess(_ context.Context, id int, dir, logPath string) (ensemble.Process, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	// A restart can hand one server's address to another. With ports of their own, a late dial
	// to the old address fails instead of reaching the wrong server.
	first := 20000 + 3*id
	return &process{backend: b, id: id, dir: dir, logPath: logPath, ports: [3]int{first, first + 1, first + 2}}, os.MkdirAll(dir, 0o755)
}

// Close implements [ensemble.Backend].
func (b *Backend) Close() error {
	b.open.Lock()
	defer b.open.Unlock()
	if b.closed {
		return nil
	}
	b.closed = true
	ctx, cancel := uninterrupted(context.Background())
	defer cancel()
	_, err := b.engine.removeRuns(ctx, func(dir string) bool { return dir == b.ScratchDir() })
	if err == nil {
		b.following.Wait()
	}
	return errors.Join(err, b.scratch.Remove(), b.engine.Close())
}
