package docker

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
	tclog "github.com/testcontainers/testcontainers-go/log"
)

// ErrUnavailable means that no container engine can be used.
var ErrUnavailable = errors.New("no usable Docker engine")

const connectTimeout = 10 * time.Second

var silenceLogger = sync.OnceFunc(func() { tclog.SetDefault(tclog.NewNoopLogger()) })

// engine is a connection to a Docker engine on this machine.
type engine struct {
	*testcontainers.DockerProvider
	api     client.APIClient
	desktop bool
}

func connect(ctx context.Context) (engine, error) {
	bounded, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	type outcome struct {
		engine engine
		err    error
	}
	// testcontainers looks for an engine without a deadline.
	done := make(chan outcome, 1)
	go func() {
		found, err := findEngine(bounded)
		done <- outcome{found, err}
	}()
	result := outcome{err: fmt.Errorf("no answer in %s", connectTimeout)}
	select {
	case result = <-done:
	case <-bounded.Done():
	}
	if ctx.Err() != nil {
		return engine{}, ctx.Err()
	}
	if result.err != nil {
		return engine{}, fmt.Errorf("%w: %w; start Docker and check that you may use it (docker info), or use --backend local", ErrUnavailable, result.err)
	}
	return result.engine, nil
}

func findEngine(ctx context.Context) (found engine, err error) {
	defer func() {
		if cause := recover(); cause != nil { // as testcontainers does when an engine stops answering
			err = fmt.Errorf("%v", cause)
		}
	}()
	if err := checkDockerHost(ctx); err != nil {
		return engine{}, fmt.Errorf("DOCKER_HOST: %w", err)
	}
	// Ryuk needs an image from a registry; Sweep does its job.
	if err := os.Setenv("TESTCONTAINERS_RYUK_DISABLED", "true"); err != nil {
		return engine{}, err
	}
	silenceLogger()
	provider, err := testcontainers.NewDockerProvider()
	if err != nil {
		return engine{}, err
	}
	defer provider.Close()
	found = engine{DockerProvider: provider, api: provider.Client()}
	info, err := found.api.Info(ctx, client.InfoOptions{})
	if err != nil {
		return engine{}, err
	}
	if slices.Contains(info.Info.SecurityOptions, "name=rootless") {
		return engine{}, errors.New("the engine is rootless, so its containers cannot reach the relays")
	}
	found.desktop = info.Info.OperatingSystem == "Docker Desktop"
	return found, requireThisMachine(found.api.DaemonHost())
}

// checkDockerHost keeps testcontainers from passing over a dead DOCKER_HOST to another engine.
func checkDockerHost(ctx context.Context) error {
	host := os.Getenv(client.EnvOverrideHost)
	if host == "" {
		return nil
	}
	if err := requireThisMachine(host); err != nil {
		return err
	}
	api, err := client.New(client.FromEnv)
	if err != nil {
		return err
	}
	defer api.Close()
	_, err = api.Ping(ctx, client.PingOptions{})
	return err
}

func requireThisMachine(host string) error {
	address, err := url.Parse(host)
	if err != nil {
		return err
	}
	ip, _ := netip.ParseAddr(address.Hostname())
	if address.Scheme != "unix" && address.Hostname() != "localhost" && !ip.IsLoopback() {
		return fmt.Errorf("%s is not on this machine, so it cannot share the servers' folders", address.Redacted())
	}
	return nil
}
