package release

import (
	"context"
	"errors"
	"fmt"
	"os"
)

// Release is a ZooKeeper whose jars are on this machine.
type Release struct {
	// Description names the exact build.
	Description string
	// Classpath holds absolute paths of jars, in the order in which Java must search them.
	Classpath []string
	// MinJava is the oldest Java that can load the server.
	MinJava int
}

// Progress is told what is being fetched, and how many bytes of it have arrived. A total of 0 is
// unknown. It may be nil.
type Progress func(what string, done, total int64)

// Step reports work of unknown size.
func (p Progress) Step(what string) {
	if p != nil {
		p(what, 0, 0)
	}
}

// Fetch makes a release's jars available, from the user's cache if they are there. Within one
// process a suite or URL always gives the same build, even if its source moves on.
func Fetch(ctx context.Context, spec Spec, progress Progress) (Release, error) {
	found, err := fetch(ctx, spec.orDefault(), progress)
	if spec == (Spec{}) && errors.Is(err, errNotOffered) {
		spec = Spec{apacheVersion, pinnedVersion}
		found, err = fetch(ctx, spec, progress)
	}
	if err != nil {
		return Release{}, fmt.Errorf("release %s: %w", spec, err)
	}
	return found, nil
}

func fetch(ctx context.Context, spec Spec, progress Progress) (Release, error) {
	if spec.kind == imageRef {
		return Release{}, errors.New("an image runs only in containers: use --backend docker, or name a version or a tarball")
	}
	if info, err := os.Stat(spec.value); spec.kind == localPath && err == nil && info.IsDir() {
		return fromFolder(spec.value)
	}
	store, err := openCache(progress)
	if err != nil {
		return Release{}, err
	}
	var found entry
	switch spec.kind {
	case debianSuite:
		found, err = store.resolve(ctx, spec.String(), suiteMaxAge, func() (entry, error) { return store.fetchDebian(ctx, spec.value) })
	case apacheVersion:
		found, err = store.resolve(ctx, spec.String(), forever, func() (entry, error) { return store.fetchApache(ctx, spec.value) })
	case tarballURL:
		// A candidate can be rebuilt under the same URL, so each process asks again.
		found, err = store.resolve(ctx, spec.String(), 0, func() (entry, error) { return store.fetchURL(ctx, spec.value) })
	default:
		found, err = store.unpackFile(ctx, spec.value)
	}
	if err != nil {
		return Release{}, err
	}
	cached, err := readJars(store.path(found.Folder))
	if err != nil {
		return Release{}, fmt.Errorf("the cached copy is damaged; remove %s: %w", store.path(found.Folder), err)
	}
	cached.Description = found.Description
	return cached, nil
}
