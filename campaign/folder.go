package campaign

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/zkcheck/zkcheck/nemesis"
	"github.com/zkcheck/zkcheck/report"
)

// DefaultOut is where results go when --out is not given, each command in a new folder.
const DefaultOut = "zkcheck-out"

// Files of a run folder.
const (
	HistoryFile  = "history.jsonl"
	ScenarioFile = nemesis.FileName
)

// claimFolder returns an empty folder that no other command will write to: dir or, if that
// is "", a new one named after label. It creates first in it, which is what keeps others out.
func claimFolder(dir, label, first string) (string, error) {
	if dir == "" {
		var err error
		if dir, err = newFolder(DefaultOut, time.Now().Format("20060102-150405")+"-"+label); err != nil {
			return "", err
		}
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", fmt.Errorf("make the output folder: %w", err)
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return "", err
	}
	if len(entries) == 0 {
		file, err := os.OpenFile(filepath.Join(dir, first), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if err == nil {
			return dir, file.Close()
		} else if !errors.Is(err, fs.ErrExist) {
			return "", err
		}
	}
	return "", fmt.Errorf("%s is not empty, and zkcheck never overwrites results: choose another --out", dir)
}

// newFolder makes a folder below parent with the given name, numbered if that is taken.
func newFolder(parent, name string) (string, error) {
	if err := os.MkdirAll(parent, 0o755); err != nil {
		return "", fmt.Errorf("make the output folder: %w", err)
	}
	dir := filepath.Join(parent, name)
	for n := 2; ; n++ {
		if err := os.Mkdir(dir, 0o755); !errors.Is(err, fs.ErrExist) {
			return dir, err
		}
		dir = filepath.Join(parent, name+"-"+strconv.Itoa(n))
	}
}

// keepOnlyResult removes all of a run folder but result.json, so that many passing runs do
// not fill the disk.
func keepOnlyResult(dir string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Name() != report.ResultFile {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
		}
	}
	return err
}
