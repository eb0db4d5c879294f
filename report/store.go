package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/zkcheck/zkcheck/checker"
)

// The kinds of result.json.
var (
	resultFormat     = stamp{checker.ResultFormat, checker.ResultVersion}
	summaryFormat    = stamp{"zkcheck-summary", 1}
	comparisonFormat = stamp{"zkcheck-read-comparison", 1}
)

// ErrOtherFormat says that a result.json is sound, but not of the kind asked for: a run's
// where a summary was wanted, for example.
var ErrOtherFormat = errors.New("another kind of result")

type stamp struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

type storedSummary struct {
	stamp
	*Summary
}

type storedComparison struct {
	stamp
	*ReadComparison
}

func encodeJSON[T checker.Result | storedSummary | storedComparison](w io.Writer, stored T) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(stored)
}

func readStored[T checker.Result | Summary | ReadComparison](path string, want stamp) (*T, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var found stamp
	if err := json.Unmarshal(data, &found); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	switch {
	case found.Format == "":
		return nil, fmt.Errorf(`%s is not a zkcheck result: it has no "format"`, path)
	case found.Format != want.Format:
		return nil, fmt.Errorf("%s holds %w: %q, not %q", path, ErrOtherFormat, found.Format, want.Format)
	case found.Version > want.Version:
		return nil, fmt.Errorf("%s has format version %d, and this zkcheck reads up to %d: upgrade zkcheck", path, found.Version, want.Version)
	}
	stored := new(T)
	if err := json.Unmarshal(data, stored); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return stored, nil
}

type file struct {
	name   string
	render func(io.Writer) error
}

// writeFiles replaces each file whole or not at all. One that fails does not cost the others.
func writeFiles(dir string, files ...file) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	var failures []error
	for _, f := range files {
		path := filepath.Join(dir, f.name)
		var content bytes.Buffer
		err := f.render(&content)
		if err == nil {
			err = renameio.WriteFile(path, content.Bytes(), 0o644, renameio.WithTempDir(dir))
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("write %s: %w", path, err))
		}
	}
	return errors.Join(failures...)
}
