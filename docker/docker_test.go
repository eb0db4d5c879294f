package docker

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/client"

	"github.com/zkcheck/zkcheck/ensemble/release/releasetest"
	"github.com/zkcheck/zkcheck/internal/backendtest"
)

var errNoRegistry = errors.New("tests use no registry")

func newBackend(t *testing.T) *Backend {
	backend, err := New(t.Context(), nil)
	if err != nil {
		releasetest.Missing(t, err)
	}
	backend.pull = func(context.Context, string) error { return errNoRegistry }
	t.Cleanup(func() { backendtest.Must(t, backend.Close()) })
	return backend
}

func (b *Backend) hasNetwork(t *testing.T) bool {
	_, err := b.engine.api.NetworkInspect(t.Context(), b.network, client.NetworkInspectOptions{})
	return !errdefs.IsNotFound(err)
}

func TestLifecycle(t *testing.T) {
	backend := newBackend(t)
	backendtest.Lifecycle(t, backend)
	if backend.hasNetwork(t) {
		t.Error("the network outlived its backend")
	}
}

func TestVersionPrefersTheOfficialImageToTheTarball(t *testing.T) {
	trixie := releasetest.Debian(t, "trixie")
	releasetest.Mirror(t, releasetest.ApacheTarball(t, trixie, "3.9.3"))
	backend := newBackend(t)
	t.Setenv("ZKCHECK_IMAGE_REPOSITORY", backend.network)
	official := backend.network + ":3.9.3"

	if _, err := backend.Load(t.Context(), releasetest.Spec(t, "image:"+official)); !errors.Is(err, errNoRegistry) {
		t.Errorf("a missing image gave %v", err)
	}
	build, err := backend.Load(t.Context(), releasetest.Spec(t, "3.9.3"))
	if err != nil || !strings.Contains(build.Description, "-bin.tar.gz") {
		t.Fatalf("with no image: %+v, %v", build, err)
	}

	backend.pull = func(ctx context.Context, ref string) error {
		const home = "/apache-zookeeper-3.9.3-bin"
		jars := layer{}
		for _, jar := range trixie.Classpath {
			jars[home+"/lib/"+filepath.Base(jar)] = jar
		}
		base, err := backend.runtimeImage(ctx, trixie.MinJava)
		return errors.Join(err, backend.addLayer(ctx, base, jars, client.ContainerCommitOptions{Reference: ref, Changes: []string{
			"WORKDIR " + home, "EXPOSE 2181 8080", "VOLUME /data", `ENTRYPOINT ["/docker-entrypoint.sh"]`,
		}}))
	}
	t.Cleanup(func() {
		closeErr := backend.Close()
		_, err := backend.engine.api.ImageRemove(context.Background(), official, client.ImageRemoveOptions{})
		backendtest.Must(t, closeErr, err)
	})
	server := backendtest.NewServer(t, backend)
	if build := server.Serve(t, backend, "3.9.3", "3.9.3"); !strings.HasPrefix(build.Description, "image "+official) {
		t.Errorf("with an image: %+v", build)
	}
	state, err := server.Process.(*process).container.Inspect(t.Context())
	backendtest.Must(t, err)
	for port, bindings := range state.NetworkSettings.Ports {
		for _, binding := range bindings {
			if !binding.HostIP.IsLoopback() {
				t.Errorf("%s is published on %s", port, binding.HostIP)
			}
		}
	}
}

func TestPublishedPortsServeWhereContainersCannotBeDialled(t *testing.T) {
	backend := newBackend(t)
	backend.gateway = ""
	backend.probed.Store(true) // only Docker Desktop has host.docker.internal
	releasetest.Debian(t, "trixie")
	backendtest.NewServer(t, backend).Serve(t, backend, "debian:trixie", "3.9")
}

func TestUnreachableRelayHostIsExplained(t *testing.T) {
	backend := newBackend(t)
	backend.gateway, backend.probeTimeout = loopback, time.Second // a container's loopback is its own
	releasetest.Debian(t, "trixie")
	build, err := backend.Load(t.Context(), releasetest.Spec(t, "debian:trixie"))
	backendtest.Must(t, err)
	if err := backendtest.NewServer(t, backend).Start(t.Context(), build); err == nil || !strings.Contains(err.Error(), "firewall") {
		t.Errorf("got %v", err)
	}
}

func TestSweepTakesDeadRunsOnly(t *testing.T) {
	live, dead := newBackend(t), newBackend(t)
	releasetest.Debian(t, "trixie")
	orphan := backendtest.NewServer(t, dead)
	orphan.Serve(t, dead, "debian:trixie", "3.9")
	// Removing the folder drops its lock, as the run's death would.
	backendtest.Must(t, orphan.Pause(t.Context()), dead.scratch.Remove(), os.Mkdir(dead.ScratchDir(), 0o700))

	// Another run's sweep may share the work.
	backendtest.Eventually(t, "the dead run is swept", func() bool {
		_, _ = Sweep(t.Context())
		_, err := os.Stat(dead.ScratchDir())
		return !orphan.Running() && !dead.hasNetwork(t) && errors.Is(err, fs.ErrNotExist)
	})
	if _, err := os.Stat(live.ScratchDir()); err != nil || !live.hasNetwork(t) {
		t.Errorf("a live run was swept: %v", err)
	}
}

func TestDeadDockerHostIsAnError(t *testing.T) {
	t.Setenv("DOCKER_HOST", "unix://"+filepath.Join(t.TempDir(), "none"))
	if _, err := New(t.Context(), nil); !errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), "DOCKER_HOST") {
		t.Errorf("got %v", err)
	}
}
