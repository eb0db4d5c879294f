// Package backends chooses among the places to run servers.
package backends

import (
	"context"
	"errors"
	"fmt"

	"github.com/zkcheck/zkcheck/docker"
	"github.com/zkcheck/zkcheck/ensemble"
	"github.com/zkcheck/zkcheck/ensemble/local"
	"github.com/zkcheck/zkcheck/ensemble/release"
)

// The values of --backend.
const (
	Auto   = "auto"
	Docker = "docker"
	Local  = "local"
)

// Names lists the values of --backend.
func Names() []string { return []string{Auto, Docker, Local} }

// Open returns a backend for one ensemble. Auto is Docker where an engine can be used.
func Open(ctx context.Context, name string, progress release.Progress) (ensemble.Backend, error) {
	var noDocker error
	if name != Local {
		backend, err := docker.New(ctx, progress)
		if err == nil {
			return backend, nil
		}
		if name == Docker || !errors.Is(err, docker.ErrUnavailable) {
			return nil, err
		}
		noDocker = err
	}
	backend, err := local.New(progress)
	if err != nil && noDocker != nil {
		return nil, fmt.Errorf("zkcheck needs Docker or Java, and can use neither:\n  %w\n  %w", noDocker, err)
	} else if err != nil {
		return nil, err
	}
	return backend, nil
}

// Sweep removes what dead runs left on either backend, and returns how many things that was.
func Sweep(ctx context.Context) (int, error) {
	containers, dockerErr := docker.Sweep(ctx)
	if errors.Is(dockerErr, docker.ErrUnavailable) {
		dockerErr = nil
	}
	folders, localErr := local.Sweep()
	return containers + folders, errors.Join(dockerErr, localErr)
}
