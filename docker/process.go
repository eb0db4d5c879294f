package docker

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"

	"github.com/zkcheck/zkcheck/ensemble"
	"github.com/zkcheck/zkcheck/internal/jvm"
)

// serverDir is where a container sees its server's folder.
const serverDir = "/server"

var errNotRunning = errors.New("the server is not running")

type process struct {
	backend      *Backend
	id           int
	dir, logPath string
	ports        [3]int

	current atomic.Pointer[life] // nil while the server is down

	starting  sync.Mutex
	container testcontainers.Container // kept across restarts from the same image
	image     string
}

// life is one run of a container.
type life struct {
	id    string
	addrs [3]string
	gone  chan struct{}
}

func (p *process) Layout() ensemble.Layout {
	return ensemble.Layout{Dir: serverDir, Host: "0.0.0.0", Ports: p.ports}
}

func (p *process) Addr(port ensemble.Port) string {
	if now := p.current.Load(); now != nil {
		return now.addrs[port]
	}
	return ""
}

func (p *process) Running() bool { return p.current.Load() != nil }

func (p *process) Start(ctx context.Context, build ensemble.Build) error {
	now, err := p.start(ctx, build)
	if err != nil {
		return fmt.Errorf("starting the container of server %d: %w", p.id, err)
	}
	if p.backend.probed.Swap(true) {
		return nil
	}
	return p.backend.probeRelayHost(ctx, now, build)
}

func (p *process) start(ctx context.Context, build ensemble.Build) (*life, error) {
	b := p.backend
	b.open.RLock()
	defer b.open.RUnlock()
	p.starting.Lock()
	defer p.starting.Unlock()
	switch {
	case b.closed:
		return nil, errClosed
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case p.Running():
		return nil, errors.New("the server is already running")
	}
	ctx, cancel := uninterrupted(ctx)
	defer cancel()
	if err := p.create(ctx, build); err != nil {
		return nil, err
	}
	now := &life{id: p.container.GetContainerID(), gone: make(chan struct{})}
	log, err := jvm.Prepare(p.dir, p.logPath)
	if err != nil {
		return nil, err
	}
	// Attaching first loses no output, and the stream's end tells of the server's.
	output, err := b.engine.api.ContainerAttach(ctx, now.id, client.ContainerAttachOptions{Stream: true, Stdout: true, Stderr: true})
	if err != nil {
		return nil, errors.Join(err, log.Close())
	}
	if err = p.container.Start(ctx); err == nil {
		now.addrs, err = p.addresses(ctx)
	}
	if err != nil {
		output.Close()
		return nil, errors.Join(err, log.Close())
	}
	p.current.Store(now)
	b.following.Go(func() {
		_, _ = stdcopy.StdCopy(log, log, output.Reader)
		output.Close()
		log.Close()
		// The engine ignores a start until it, too, has seen the exit.
		stopped := b.engine.api.ContainerWait(context.Background(), now.id, client.ContainerWaitOptions{})
		select {
		case <-stopped.Result:
		case <-stopped.Error: //nolint:errcheck // a removed container has stopped too
		}
		p.current.Store(nil)
		close(now.gone)
	})
	return now, nil
}

// create makes the container, unless there is one of this build.
func (p *process) create(ctx context.Context, build ensemble.Build) error {
	b := p.backend
	if p.container != nil {
		if p.image == build.Image {
			return nil
		}
		if err := b.engine.removeContainer(ctx, p.container.GetContainerID()); err != nil {
			return err
		}
		p.container = nil
	}
	args := jvm.ServerArgs(build.Classpath, path.Join(serverDir, ensemble.ConfigFile))
	if b.gateway != "" {
		args = append([]string{jvm.NoDNS}, args...)
	}
	published := network.PortMap{}
	var exposed []string
	for _, number := range p.ports {
		exposed = append(exposed, tcpPort(number).String())
		published[tcpPort(number)] = []network.PortBinding{{HostIP: netip.MustParseAddr(loopback)}}
	}
	request := testcontainers.ContainerRequest{
		Name: fmt.Sprintf("%s-%d", b.network, p.id), Image: build.Image, Labels: b.labels(),
		Entrypoint: []string{"java"}, Cmd: args, Networks: []string{b.network}, ExposedPorts: exposed,
		ConfigModifier: func(config *container.Config) {
			config.User, config.WorkingDir = fmt.Sprintf("%d:%d", os.Getuid(), os.Getgid()), serverDir
			config.Healthcheck = &container.HealthConfig{Test: []string{"NONE"}}
		},
		HostConfigModifier: func(host *container.HostConfig) {
			host.Mounts = []mount.Mount{{Type: mount.TypeBind, Source: p.dir, Target: serverDir}}
			host.NetworkMode, host.LogConfig.Type = container.NetworkMode(b.network), "none"
			// With SELinux's labels the container could not read the user's folder.
			host.CapDrop, host.SecurityOpt = []string{"ALL"}, []string{"label=disable"}
			host.PortBindings = published
		},
	}
	if b.gateway != "" {
		// No published port is needed, but given none testcontainers would publish the image's
		// own on every interface.
		request.ExposedPorts = exposed[:1]
	}
	made, err := b.engine.CreateContainer(ctx, request)
	if err == nil {
		p.container, p.image = made, build.Image
	}
	return err
}

func tcpPort(number int) network.Port { return network.MustParsePort(strconv.Itoa(number) + "/tcp") }

// addresses prefers the container's own address, as the engine's proxy for published ports is slow.
func (p *process) addresses(ctx context.Context) (addrs [3]string, err error) {
	state, err := p.container.Inspect(ctx)
	if err != nil {
		return addrs, err
	}
	endpoint := state.NetworkSettings.Networks[p.backend.network]
	for i, number := range p.ports {
		if p.backend.gateway != "" && endpoint != nil && endpoint.IPAddress.IsValid() {
			addrs[i] = net.JoinHostPort(endpoint.IPAddress.String(), strconv.Itoa(number))
		} else if bindings := state.NetworkSettings.Ports[tcpPort(number)]; len(bindings) > 0 {
			addrs[i] = net.JoinHostPort(loopback, bindings[0].HostPort)
		}
	}
	return addrs, nil
}

func (p *process) Kill(ctx context.Context) error {
	now := p.current.Load()
	if now == nil {
		return nil
	}
	_, err := p.backend.engine.api.ContainerKill(ctx, now.id, client.ContainerKillOptions{})
	if err != nil && !errdefs.IsConflict(err) && !errdefs.IsNotFound(err) { // those say it has just ended
		return err
	}
	select {
	case <-now.gone:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Pause and Resume send signals, as the local backend does. Unlike the engine's freezer they can
// be repeated, and need no cgroup support.
func (p *process) Pause(ctx context.Context) error  { return p.signal(ctx, "STOP") }
func (p *process) Resume(ctx context.Context) error { return p.signal(ctx, "CONT") }

func (p *process) signal(ctx context.Context, signal string) error {
	now := p.current.Load()
	if now == nil {
		return errNotRunning
	}
	_, err := p.backend.engine.api.ContainerKill(ctx, now.id, client.ContainerKillOptions{Signal: signal})
	return err
}
