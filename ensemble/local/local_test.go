package local

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/zkcheck/zkcheck/ensemble/release/releasetest"
	"github.com/zkcheck/zkcheck/internal/backendtest"
)

func newBackend(t *testing.T) *Backend {
	backend, err := New(nil)
	if err != nil {
		releasetest.Missing(t, err)
	}
	t.Cleanup(func() { backendtest.Must(t, backend.Close()) })
	return backend
}

func TestLifecycle(t *testing.T) { backendtest.Lifecycle(t, newBackend(t)) }

func TestApacheTarballRunsUntilClose(t *testing.T) {
	releasetest.Mirror(t, releasetest.ApacheTarball(t, releasetest.Debian(t, "trixie"), "3.9.3"))
	backend := newBackend(t)
	server := backendtest.NewServer(t, backend)
	server.Serve(t, backend, "3.9.3", "3.9.3")
	backendtest.Must(t, backend.Close())
	if server.Running() {
		t.Error("the server outlived its backend")
	}
}

func TestMissingOrOldJava(t *testing.T) {
	old := newBackend(t).java
	if err := old.Require(old.Version + 1); err == nil || !strings.Contains(err.Error(), "JAVA_HOME") {
		t.Errorf("too old a Java gave %v", err)
	}
	t.Setenv("PATH", t.TempDir())
	t.Setenv("JAVA_HOME", "")
	if _, err := New(nil); err == nil || !strings.Contains(err.Error(), "install Java") {
		t.Errorf("no Java gave %v", err)
	}
}

func TestPortsStayReservedWhileUnused(t *testing.T) {
	block, err := reservePorts()
	backendtest.Must(t, err)
	if _, err := reserveBlock(block.numbers[0]); err == nil {
		t.Error("a block was reserved twice")
	}
	listener, err := net.Listen("tcp4", address(block.numbers[2]))
	backendtest.Must(t, err, block.guard.Close())
	defer listener.Close()
	if _, err := reserveBlock(block.numbers[0]); err == nil {
		t.Error("a block was reserved with a port in use")
	}
}

func TestSweepEndsOrphansOfDeadRunsOnly(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	live := newBackend(t)
	dead := filepath.Join(os.TempDir(), "zkcheck-scratch-local-1")
	orphan, bystander := exec.CommandContext(t.Context(), "sleep", "600"), exec.CommandContext(t.Context(), "sleep", "600")
	backendtest.Must(t, os.Mkdir(dead, 0o700), startTraceable(orphan, filepath.Join(dead, "orphan.pid")),
		startTraceable(bystander, filepath.Join(live.ScratchDir(), "live.pid")))
	// A pid file that nobody has locked names a process that is no longer the dead run's.
	reused, err := os.ReadFile(filepath.Join(live.ScratchDir(), "live.pid"))
	backendtest.Must(t, err, os.WriteFile(filepath.Join(dead, "reused.pid"), reused, 0o600))

	if removed, err := Sweep(); removed != 1 || err != nil {
		t.Fatalf("swept %d runs: %v", removed, err)
	}
	_, liveErr := os.Stat(live.ScratchDir())
	if _, deadErr := os.Stat(dead); liveErr != nil || !errors.Is(deadErr, os.ErrNotExist) {
		t.Errorf("live folder: %v; dead folder: %v", liveErr, deadErr)
	}
	backendtest.Must(t, bystander.Process.Signal(syscall.SIGTERM))
	if first, second := orphan.Wait(), bystander.Wait(); first.Error() != "signal: killed" || second.Error() != "signal: terminated" {
		t.Errorf("orphan: %v; bystander: %v", first, second)
	}
}
