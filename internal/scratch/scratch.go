// Package scratch makes temporary folders that show whether the run that owns them is alive.
// The owner holds a lock on its folder, which the kernel drops however the owner ends.
package scratch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Dir is a private folder of a live run.
type Dir struct{ lock *os.File }

func prefix(kind string) string { return "zkcheck-scratch-" + kind + "-" }

// New makes a folder. Sweep finds it by its kind.
func New(kind string) (*Dir, error) {
	parent, err := filepath.Abs(os.TempDir())
	if err != nil {
		return nil, err
	}
	for {
		path, err := os.MkdirTemp(parent, prefix(kind))
		if err != nil {
			return nil, fmt.Errorf("no folder for the servers' files: %w; set TMPDIR to a folder that you can write", err)
		}
		// Until it is locked the folder looks dead, so a sweep may take it first.
		switch lock, err := Lock(path); {
		case err == nil:
			return &Dir{lock}, nil
		case !errors.Is(err, ErrHeld) && !errors.Is(err, fs.ErrNotExist):
			return nil, errors.Join(err, os.Remove(path))
		}
	}
}

// Path is the folder's absolute path.
func (d *Dir) Path() string { return d.lock.Name() }

// Remove deletes the folder and all in it.
func (d *Dir) Remove() error {
	defer d.lock.Close()
	return os.RemoveAll(d.Path())
}

// ErrHeld means that a live process holds the lock.
var ErrHeld = errors.New("locked by a live process")

// Lock locks a file or folder until every copy of the returned descriptor is closed. It does not wait.
func Lock(path string) (*os.File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		err = ErrHeld
	} else if err == nil {
		_, err = os.Stat(path) // the last holder may have removed it
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// Dead reports whether the run that made a folder has certainly ended.
func Dead(path string) bool {
	lock, err := Lock(path)
	if err == nil {
		lock.Close()
	}
	return err == nil || errors.Is(err, fs.ErrNotExist)
}

// Sweep removes this user's folders of one kind whose runs are dead, and returns how many. It
// first passes each to stop, if that is not nil, to end whatever still uses it.
func Sweep(kind string, stop func(path string) error) (removed int, err error) {
	names, _ := fs.Glob(os.DirFS(os.TempDir()), prefix(kind)+"[0-9]*")
	for _, name := range names {
		path := filepath.Join(os.TempDir(), name)
		if !isOwnFolder(path) {
			continue
		}
		lock, lockErr := Lock(path)
		if lockErr != nil {
			continue
		}
		var failure error
		if stop != nil {
			failure = stop(path)
		}
		if failure == nil {
			failure = os.RemoveAll(path)
		}
		if failure == nil {
			removed++
		}
		err = errors.Join(err, failure, lock.Close())
	}
	return removed, err
}

func isOwnFolder(path string) bool {
	info, err := os.Lstat(path)
	if err != nil || !info.IsDir() {
		return false
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Getuid()
}
