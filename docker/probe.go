package docker

import (
	"context"
	"fmt"
	"net"
	"time"

	"github.com/moby/moby/client"

	"github.com/zkcheck/zkcheck/ensemble"
	"github.com/zkcheck/zkcheck/internal/jvm"
)

// probeRelayHost has a server's container dial this machine, as it will dial the relays. It uses
// ZooKeeper's own four-letter client, the one such tool that every image has.
func (b *Backend) probeRelayHost(ctx context.Context, server *life, build ensemble.Build) error {
	listen, dial := b.RelayHost()
	listener, err := net.Listen("tcp4", listen+":0")
	if err != nil {
		return err
	}
	defer listener.Close()
	reached := make(chan struct{})
	go func() {
		if conn, err := listener.Accept(); err == nil {
			conn.Close()
			close(reached)
		}
	}()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	command := append(append([]string{"java"}, jvm.Args(build.Classpath)...), "org.apache.zookeeper.client.FourLetterWordMain", dial, port, "ruok")
	probe, failure := b.engine.api.ExecCreate(ctx, server.id, client.ExecCreateOptions{Cmd: command})
	if failure == nil {
		_, failure = b.engine.api.ExecStart(ctx, probe.ID, client.ExecStartOptions{Detach: true})
	}
	select {
	case <-reached:
		return nil
	case <-server.gone: // the server's log will say why
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(b.probeTimeout):
	}
	if failure != nil {
		return fmt.Errorf("probing the way to the relays: %w", failure)
	}
	return fmt.Errorf("containers cannot reach this machine at %s, where the relays listen: let the firewall accept connections from Docker's bridge networks, or use --backend local", dial)
}
