package ensemble

import (
	"context"

	"github.com/zkcheck/zkcheck/ensemble/release"
)

// Backend is a place to run the servers of one ensemble. It only starts, kills, pauses and
// resumes them, so that each fault is written once.
type Backend interface {
	// Name is "local" or "docker".
	Name() string
	// Load makes a release ready to start, fetching it if need be.
	Load(ctx context.Context, spec release.Spec) (Build, error)
	// RelayHost returns the address that relays listen on, and the host by which servers
	// reach that address.
	RelayHost() (listen, dial string)
	// NewProcess reserves what one server needs. Its config and data live in dir, and its
	// output is appended to logPath. Both are on this machine.
	NewProcess(ctx context.Context, id int, dir, logPath string) (Process, error)
	// ScratchDir is a private folder for the servers' files. Close, or the sweep after a
	// crash, removes it.
	ScratchDir() string
	// Close kills every server and frees all that the backend holds.
	Close() error
}

// Build is a release that a backend can start.
type Build struct {
	// Description names the exact build: a package version, checksum or image digest.
	Description string
	// Classpath is as the server sees it. Image is set for containers.
	Classpath []string
	Image     string
}

// Port is one of the three ports of a server.
type Port uint8

// The ports.
const (
	ClientPort Port = iota
	QuorumPort
	ElectionPort
)

// ConfigFile is the name, within a server's folder, of the config that Start passes to it.
const ConfigFile = "zoo.cfg"

// Layout is a server's own view of its surroundings, from which its config is written.
type Layout struct {
	// Dir is the server's folder.
	Dir string
	// Host and Ports, indexed by Port, are what it binds.
	Host  string
	Ports [3]int
}

// Process is one server, across its restarts. Its methods are safe for concurrent use.
type Process interface {
	Layout() Layout
	// Addr is the host:port at which this machine reaches a port now. It may change at a
	// restart, and is empty while the server is down.
	Addr(port Port) string
	// Start launches the server, without waiting for it to serve. The build may differ from
	// one start to the next.
	Start(ctx context.Context, build Build) error
	// Running reports whether the server is alive, paused or not. It is cheap.
	Running() bool
	// Kill ends the server as a crash would, paused or not, and returns once it is gone.
	Kill(ctx context.Context) error
	Pause(ctx context.Context) error
	Resume(ctx context.Context) error
}
