// Package backendtest holds the behaviour that every backend must show with a real server.
package backendtest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/zkcheck/zkcheck/ensemble"
	"github.com/zkcheck/zkcheck/ensemble/release/releasetest"
)

// Server is a standalone ZooKeeper.
type Server struct {
	ensemble.Process
	Dir, LogPath string
}

// Must ends the test on any error.
func Must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// Eventually waits for a condition.
func Eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}

// NewServer configures a server, without starting it.
func NewServer(t *testing.T, backend ensemble.Backend) Server {
	t.Helper()
	dir, logPath := filepath.Join(backend.ScratchDir(), "1"), filepath.Join(t.TempDir(), "server.log")
	process, err := backend.NewProcess(t.Context(), 1, dir, logPath)
	Must(t, err)
	layout := process.Layout()
	config := fmt.Appendf(nil, "dataDir=%s/data\nclientPortAddress=%s\nclientPort=%d\n", layout.Dir, layout.Host, layout.Ports[ensemble.ClientPort])
	Must(t, os.WriteFile(filepath.Join(dir, ensemble.ConfigFile), config, 0o644))
	return Server{process, dir, logPath}
}

// Status is the server's answer to srvr, or "" if it gives none.
func (s Server) Status() string {
	conn, err := net.DialTimeout("tcp", s.Addr(ensemble.ClientPort), time.Second)
	if err != nil {
		return ""
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(time.Second))
	_, _ = io.WriteString(conn, "srvr")
	answer, _ := io.ReadAll(conn)
	return string(answer)
}

// Serve starts the server from a release, and waits until it reports that version.
func (s Server) Serve(t *testing.T, backend ensemble.Backend, arg, version string) ensemble.Build {
	t.Helper()
	build, err := backend.Load(t.Context(), releasetest.Spec(t, arg))
	Must(t, err)
	Must(t, s.Start(t.Context(), build))
	Eventually(t, arg+" serves", func() bool {
		if !s.Running() {
			log, _ := os.ReadFile(s.LogPath)
			t.Fatalf("%s ended:\n%s", arg, log)
		}
		status := s.Status()
		return strings.Contains(status, "version: "+version) && strings.Contains(status, "Mode:")
	})
	return build
}

// Lifecycle takes one server through pauses, kills, upgrades and a failed start, and closes the backend.
func Lifecycle(t *testing.T, backend ensemble.Backend) {
	ctx, server := t.Context(), NewServer(t, backend)
	releasetest.Debian(t, "bookworm")
	build := server.Serve(t, backend, "debian:bookworm", "3.8")
	if server.Start(ctx, build) == nil {
		t.Error("a running server was started again")
	}
	Must(t, server.Pause(ctx))
	Eventually(t, "the paused server is silent", func() bool { return server.Status() == "" })
	Must(t, server.Resume(ctx))
	Eventually(t, "the resumed server answers", func() bool { return server.Status() != "" })
	Must(t, server.Pause(ctx), server.Kill(ctx), server.Kill(ctx))
	if server.Running() || server.Addr(ensemble.ClientPort) != "" {
		t.Error("a killed server is still there")
	}

	upgrades := [][2]string{{"bookworm", "3.8"}, {"trixie", "3.9"}, {"sid", ""}, {"bullseye", "3.4"}}
	for _, upgrade := range upgrades {
		server.Serve(t, backend, "debian:"+upgrade[0], upgrade[1])
		Must(t, server.Kill(ctx))
	}
	log, err := os.ReadFile(server.LogPath)
	Must(t, err)
	if starts := regexp.MustCompile(`(?m)^\d{4}-\S+\.\d{3}Z INFO .*environment:zookeeper.version`).FindAll(log, -1); len(starts) != 1+len(upgrades) {
		t.Errorf("the log shows %d starts:\n%s", len(starts), log)
	}
	if strings.Contains(string(log), "Processing srvr") {
		t.Error("polling fills the log")
	}

	Must(t, os.WriteFile(filepath.Join(server.Dir, ensemble.ConfigFile), []byte("clientPort=none"), 0o644), server.Start(ctx, build))
	Eventually(t, "a bad config ends the server", func() bool { return !server.Running() })

	server = NewServer(t, backend)
	Must(t, backend.Close(), backend.Close())
	if _, err := os.Stat(backend.ScratchDir()); !errors.Is(err, fs.ErrNotExist) || server.Start(ctx, build) == nil {
		t.Errorf("a closed backend starts servers, or keeps its folder: %v", err)
	}
}
