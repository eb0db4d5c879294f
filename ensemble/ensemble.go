// Package ensemble starts a real ZooKeeper ensemble on a backend, with a relay on every link
// between its servers, and tells what each server is doing.
package ensemble

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/zkcheck/zkcheck/ensemble/relay"
	"github.com/zkcheck/zkcheck/history"
)

// ServersFolder is where in OutDir the configs and logs go.
const ServersFolder = "servers"

const startTimeout = 60 * time.Second

// Ensemble is a running ensemble. Servers are numbered from 1, observers last.
type Ensemble struct {
	config  Config
	backend Backend
	build   Build
	version string
	network *relay.Network
	servers []*server

	recordMu     sync.Mutex
	record       func(*history.Event)
	stopWatching func()
}

// Start starts an ensemble and waits until every server serves. The ensemble owns the
// backend from then on, even if it fails to start.
func Start(ctx context.Context, backend Backend, config Config) (*Ensemble, error) {
	listen, _ := backend.RelayHost()
	e := &Ensemble{config: config, backend: backend, network: relay.New(listen), stopWatching: func() {}}
	if err := e.start(ctx); err != nil {
		return nil, errors.Join(err, e.Close())
	}
	return e, nil
}

func (e *Ensemble) start(ctx context.Context) (err error) {
	if err := e.config.Check(); err != nil {
		return err
	}
	if e.build, err = e.backend.Load(ctx, e.config.Release); err != nil {
		return err
	}
	e.servers = make([]*server, e.config.Servers+e.config.Observers)
	if err := each(e.Servers(), func(id int) error { return e.prepare(ctx, id) }); err != nil {
		return err
	}
	// Holding the first election until every server can vote gives the same leader each time.
	firstElection := e.network.Apply(relay.Rule{Links: relay.OneWay(e.Servers(), e.Servers())})
	err = each(e.Servers(), func(id int) error {
		if err := e.configure(id); err != nil {
			return err
		}
		return e.server(id).process.Start(ctx, e.build)
	})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, fmt.Errorf("no quorum within %s", startTimeout))
	defer cancel()
	err = e.awaitStart(ctx, func(s Statuses) bool { return len(s.WithRole(history.Down)) == 0 })
	firstElection.Lift()
	if err != nil {
		return err
	}
	err = e.awaitStart(ctx, func(s Statuses) bool {
		leader, formed := e.Formed(s, e.Servers())
		e.version = s[leader].Version
		return formed
	})
	if err != nil {
		return err
	}
	return checkKeepsOwnView(e.version)
}

func (e *Ensemble) prepare(ctx context.Context, id int) error {
	s := &server{
		dir:    filepath.Join(e.backend.ScratchDir(), "server"+strconv.Itoa(id)),
		outDir: filepath.Join(e.config.OutDir, ServersFolder, strconv.Itoa(id)),
		build:  e.build,
	}
	e.servers[id-1] = s
	err := errors.Join(
		os.MkdirAll(s.outDir, 0o755),
		os.MkdirAll(filepath.Join(s.dir, dataDir), 0o755),
		os.WriteFile(filepath.Join(s.dir, dataDir, "myid"), []byte(strconv.Itoa(id)), 0o644))
	if err != nil {
		return err
	}
	s.process, err = e.backend.NewProcess(ctx, id, s.dir, s.logPath())
	return err
}

// configure gives a server its own view of its peers, each behind relays that only it uses.
func (e *Ensemble) configure(id int) error {
	_, relayHost := e.backend.RelayHost()
	var peers []peerAddress
	for _, peerID := range e.Servers() {
		peer := e.server(peerID).process
		if peerID == id || e.config.Direct {
			layout := peer.Layout()
			peers = append(peers, peerAddress{layout.Host, layout.Ports[QuorumPort], layout.Ports[ElectionPort]})
			continue
		}
		route := relay.Link{From: id, To: peerID}
		quorum, quorumErr := e.network.Listen(route, relay.Quorum, func() string { return peer.Addr(QuorumPort) })
		election, electionErr := e.network.Listen(route, relay.Election, func() string { return peer.Addr(ElectionPort) })
		if err := errors.Join(quorumErr, electionErr); err != nil {
			return err
		}
		peers = append(peers, peerAddress{relayHost, quorum, election})
	}
	s := e.server(id)
	text := e.config.zooCfg(id, s.process.Layout(), peers)
	return errors.Join(
		os.WriteFile(filepath.Join(s.dir, ConfigFile), text, 0o644),
		os.WriteFile(filepath.Join(s.outDir, ConfigFile), text, 0o644))
}

// awaitStart waits for a condition, but not on a server that has exited.
func (e *Ensemble) awaitStart(ctx context.Context, reached func(Statuses) bool) error {
	var exited []int
	err := e.Await(ctx, func(s Statuses) bool {
		exited = e.Exited()
		return len(exited) > 0 || reached(s)
	})
	switch {
	case len(exited) > 0:
		s := e.server(exited[0])
		return fmt.Errorf("server %d exited as it started; check the release and the server settings. The end of %s:\n%s",
			exited[0], s.logPath(), s.logTail())
	case err != nil && !errors.Is(err, context.Canceled):
		return fmt.Errorf("%w: the machine may be overloaded, or a firewall or server setting may keep the servers apart; see their logs in %s",
			err, filepath.Join(e.config.OutDir, ServersFolder))
	}
	return err
}

// Close stops the servers and removes their data. Their configs and logs stay in OutDir.
func (e *Ensemble) Close() error {
	e.stopWatching()
	e.network.Close()
	return e.backend.Close()
}

// Servers returns every id, observers included.
func (e *Ensemble) Servers() []int {
	ids := make([]int, len(e.servers))
	for i := range ids {
		ids[i] = i + 1
	}
	return ids
}

// Voters returns the ids of the servers that are not observers.
func (e *Ensemble) Voters() []int { return slices.Clip(e.Servers()[:e.config.Servers]) }

// ClientAddr is where clients reach a server, or "" while it is down.
func (e *Ensemble) ClientAddr(id int) string { return e.server(id).process.Addr(ClientPort) }

// Network returns the relays.
func (e *Ensemble) Network() *relay.Network { return e.network }

// Config returns what the ensemble was started with.
func (e *Ensemble) Config() Config { return e.config }

// Build is what the servers were first started from.
func (e *Ensemble) Build() Build { return e.build }

// Version is the version that the first leader reported.
func (e *Ensemble) Version() string { return e.version }

func (e *Ensemble) server(id int) *server { return e.servers[id-1] }

// each runs f for all ids at once, and returns the first error.
func each(ids []int, f func(id int) error) error {
	var group errgroup.Group
	for _, id := range ids {
		group.Go(func() error { return f(id) })
	}
	return group.Wait()
}

// checkKeepsOwnView refuses the releases in which followers adopt the leader's list of
// addresses: faults would then land on the wrong links.
func checkKeepsOwnView(version string) error {
	var minor, patch int
	if _, err := fmt.Sscanf(version, "3.%d.%d", &minor, &patch); err == nil && (minor == 5 && patch < 9 || minor == 6 && patch < 2) {
		return fmt.Errorf("ZooKeeper %s replaces each server's peer addresses with the leader's, which defeats the relays: use 3.4, 3.5.9, 3.6.2 or later", version)
	}
	return nil
}
