// Package backends chooses among the places to run servers.
package backends

import (
	"context"
	"errors"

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

// Open returns a backend for one ensemble.
func Open(_ context.Context, name string, progress release.Progress) (ensemble.Backend, error) {
	if name == Docker {
		return nil, errors.New("there is no docker backend")
	}
	backend, err := local.New(progress)
	if err != nil {
		return nil, err
	}
	return backend, nil
}

// Sweep removes what dead runs left, and returns how many things that was.
func Sweep(context.Context) (int, error) { return local.Sweep() }
