package release

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
)

const (
	suiteMaxAge = 24 * time.Hour
	forever     = time.Duration(math.MaxInt64)
)

// errUnreachable marks a source that gave no answer, for which an older copy may stand in.
var errUnreachable = errors.New("cannot fetch it")

// cache holds a folder of jars for each build. A folder appears whole, by a rename, and never
// changes, so servers that run from it need no lock.
type cache struct {
	dir      string
	progress Progress
}

// entry is the build that a name last stood for.
type entry struct {
	Folder      string `json:"folder"`
	Description string `json:"description"`
}

// resolved holds the paths of the entries that this process has already used.
var resolved sync.Map

func openCache(progress Progress) (cache, error) {
	dir, err := cacheDir()
	if err == nil {
		err = os.MkdirAll(dir, 0o755)
	}
	if err != nil {
		return cache{}, fmt.Errorf("no cache folder: %w; set ZKCHECK_CACHE to a folder that you can write", err)
	}
	return cache{dir, progress}, nil
}

func cacheDir() (string, error) {
	const layout = "releases-v1"
	if dir := os.Getenv("ZKCHECK_CACHE"); dir != "" {
		return filepath.Abs(filepath.Join(dir, layout))
	}
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, "zkcheck", layout), err
}

func (c cache) path(name string) string { return filepath.Join(c.dir, name) }

func (c cache) has(folder string) bool {
	_, err := os.Stat(c.path(folder))
	return err == nil
}

// resolve returns the build that a name stands for, and calls refresh if that was last learnt
// more than maxAge ago.
func (c cache) resolve(ctx context.Context, name string, maxAge time.Duration, refresh func() (entry, error)) (entry, error) {
	path := c.path(fmt.Sprintf("name-%.8x.json", sha256.Sum256([]byte(name))))
	current := func() (known entry, fresh bool) {
		known, age := c.readEntry(path)
		_, pinned := resolved.Load(path)
		if fresh = known != (entry{}) && (pinned || age < maxAge); fresh && !pinned {
			resolved.Store(path, true)
		}
		return known, fresh
	}
	if known, fresh := current(); fresh {
		return known, nil
	}
	unlock, err := c.lock(ctx, path)
	if err != nil {
		return entry{}, err
	}
	defer unlock()
	known, fresh := current()
	if fresh {
		return known, nil
	}
	latest, err := refresh()
	switch {
	case ctx.Err() != nil:
		return entry{}, ctx.Err()
	case errors.Is(err, errUnreachable) && !errors.Is(err, errNotFound) && known != (entry{}):
		c.progress.Step("cannot refresh " + name + "; using the cached copy")
		latest = known
	case err != nil:
		return entry{}, err
	}
	text, err := json.Marshal(latest)
	if err != nil {
		return entry{}, err
	}
	resolved.Store(path, true)
	return latest, renameio.WriteFile(path, text, 0o644)
}

// readEntry returns the zero entry if there is no usable one.
func (c cache) readEntry(path string) (known entry, age time.Duration) {
	info, err := os.Stat(path)
	if err != nil {
		return entry{}, 0
	}
	text, err := os.ReadFile(path)
	if err != nil || json.Unmarshal(text, &known) != nil || known.Folder == "" || !c.has(known.Folder) {
		return entry{}, 0
	}
	return known, time.Since(info.ModTime()).Abs()
}

// install has fill make a build's folder, unless the cache has it.
func (c cache) install(ctx context.Context, folder string, fill func(dir string) error) error {
	if c.has(folder) {
		return nil
	}
	return c.inWorkspace(ctx, folder, func(dir string) error {
		if c.has(folder) {
			return nil
		}
		if err := fill(dir); err != nil {
			return err
		}
		if _, err := readJars(dir); err != nil {
			return err
		}
		return os.Rename(dir, c.path(folder))
	})
}

// inWorkspace gives work sole use of an empty folder. The name is fixed so that the next attempt
// clears what a killed one left.
func (c cache) inWorkspace(ctx context.Context, name string, work func(dir string) error) error {
	dir := c.path(name + ".partial")
	unlock, err := c.lock(ctx, dir)
	if err != nil {
		return err
	}
	defer unlock()
	if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o755)); err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	return work(dir)
}

func (c cache) lock(ctx context.Context, path string) (unlock func(), err error) {
	lock := flock.New(path + ".lock")
	locked, err := lock.TryLock()
	if err == nil && !locked {
		c.progress.Step("waiting for another download of this release")
		_, err = lock.TryLockContext(ctx, 20*time.Millisecond)
	}
	return func() { _ = lock.Unlock() }, err
}
