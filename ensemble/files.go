package ensemble

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const dataDir = "data"

// stateDir holds a server's logs, snapshots and epochs.
func (s *server) stateDir() string { return filepath.Join(s.dir, dataDir, "version-2") }

func (s *server) backupDir() string { return filepath.Join(s.dir, "backup") }

// stateFiles returns the files named prefix.ZXID, oldest first.
func (s *server) stateFiles(prefix string) []string {
	entries, _ := os.ReadDir(s.stateDir()) // a wiped server has none
	var paths []string
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix+".") {
			paths = append(paths, filepath.Join(s.stateDir(), entry.Name()))
		}
	}
	slices.SortFunc(paths, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	return paths
}

// LastSnapshot returns when a server last wrote a snapshot.
func (e *Ensemble) LastSnapshot(id int) (written time.Time) {
	for _, path := range e.server(id).stateFiles("snapshot") {
		if info, err := os.Stat(path); err == nil && info.Size() > 0 && info.ModTime().After(written) {
			written = info.ModTime()
		}
	}
	return written
}

// Backup copies a server's data as it is at one instant, for Restore.
func (e *Ensemble) Backup(ctx context.Context, id int) error {
	if err := e.Pause(ctx, id); err != nil {
		return err
	}
	s := e.server(id)
	return errors.Join(replaceDir(s.backupDir(), s.stateDir()), e.Resume(ctx, id))
}

// Restore replaces a stopped server's data with its last Backup.
func (e *Ensemble) Restore(id int) error {
	s := e.server(id)
	if _, err := os.Stat(s.backupDir()); err != nil {
		return fmt.Errorf("server %d has no backup to restore", id)
	}
	return replaceDir(s.stateDir(), s.backupDir())
}

func replaceDir(target, source string) error {
	if err := os.RemoveAll(target); err != nil {
		return err
	}
	return os.CopyFS(target, os.DirFS(source))
}

// Wipe deletes a stopped server's data.
func (e *Ensemble) Wipe(id int) error { return os.RemoveAll(e.server(id).stateDir()) }

// TearLog cuts a stopped server's transaction log in the middle of its last entry, as a disk
// that lies about fsync might.
func (e *Ensemble) TearLog(id int) error {
	const fileHeader, torn = 16, 10
	for _, path := range slices.Backward(e.server(id).stateFiles("log")) {
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		// Logs are padded with zeros beyond their last entry.
		if end := len(bytes.TrimRight(content, "\x00")); end > fileHeader+torn {
			return os.Truncate(path, int64(end-torn))
		}
	}
	return fmt.Errorf("server %d has logged nothing to tear", id)
}
