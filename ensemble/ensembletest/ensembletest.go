// Package ensembletest starts real ensembles for tests.
package ensembletest

import (
	"cmp"
	"context"
	"os"
	"testing"

	"github.com/zkcheck/zkcheck/ensemble"
	"github.com/zkcheck/zkcheck/ensemble/release"
	"github.com/zkcheck/zkcheck/internal/backends"
)

// Release is the release that tests run on unless they need another.
const Release = "debian:sid"

// Options describe an ensemble. The zero value is three local servers of Release.
type Options struct {
	Release, Backend   string
	Servers, Observers int
	Settings           map[string]string
	Direct             bool
}

// Start returns a serving ensemble that stops when the test ends.
func Start(tb testing.TB, o Options) *ensemble.Ensemble {
	tb.Helper()
	backend, spec := open(tb, cmp.Or(o.Backend, backends.Local), cmp.Or(o.Release, Release))
	e, err := ensemble.Start(context.Background(), backend, ensemble.Config{
		Release: spec, Servers: cmp.Or(o.Servers, 3), Observers: o.Observers,
		Settings: o.Settings, Direct: o.Direct, OutDir: tb.TempDir(),
	})
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := e.Close(); err != nil {
			tb.Error(err)
		}
	})
	return e
}

// Need skips the test where a backend cannot run a release. With CI=true it fails instead.
func Need(tb testing.TB, backendName, releaseName string) {
	tb.Helper()
	backend, _ := open(tb, backendName, releaseName)
	if err := backend.Close(); err != nil {
		tb.Fatal(err)
	}
}

func open(tb testing.TB, backendName, releaseName string) (ensemble.Backend, release.Spec) {
	tb.Helper()
	if testing.Short() {
		tb.Skip("starts real servers")
	}
	spec, err := release.Parse(releaseName)
	if err != nil {
		tb.Fatal(err)
	}
	backend, err := backends.Open(context.Background(), backendName, nil)
	if err == nil {
		if _, err = backend.Load(context.Background(), spec); err == nil {
			return backend, spec
		}
		backend.Close()
	}
	if os.Getenv("CI") == "true" {
		tb.Fatal(err)
	}
	tb.Skip(err)
	return nil, spec
}
