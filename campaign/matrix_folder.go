package campaign

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"github.com/zkcheck/zkcheck/checker"
	"github.com/zkcheck/zkcheck/report"
)

// A campaign's folder. A run is made in unfinishedFolder, and is finished by its move to
// runsFolder: there is no other record of progress that a crash could leave out of step.
const (
	manifestFile     = "campaign.json"
	lockFile         = "campaign.lock"
	unfinishedFolder = "unfinished"

	manifestFormat  = "zkcheck-campaign"
	manifestVersion = 1
)

// manifest says which runs a folder is for. An unsharded campaign is shard 1 of 1.
type manifest struct {
	Format  string        `json:"format"`
	Version int           `json:"version"`
	Shards  report.Shards `json:"shards"`
	Matrix  matrix        `json:"matrix"`
}

func newManifest(m matrix, shards report.Shards) *manifest {
	return &manifest{manifestFormat, manifestVersion, shards, m}
}

func readManifest(dir string) (*manifest, error) {
	path := filepath.Join(dir, manifestFile)
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	m := new(manifest)
	err = json.Unmarshal(data, m)
	size, present := m.Matrix.size(), m.Shards.Present
	switch {
	case m.Format == manifestFormat && m.Version > manifestVersion:
		return nil, fmt.Errorf("%s has format version %d, and this zkcheck reads up to %d: upgrade zkcheck", path, m.Version, manifestVersion)
	case err != nil:
		return nil, fmt.Errorf("%s is damaged: %w", path, err)
	case m.Format != manifestFormat || size > MaxRuns || m.Shards.Total > size ||
		len(present) == 0 || !slices.IsSorted(present) || present[0] < 1 || present[len(present)-1] > m.Shards.Total:
		return nil, fmt.Errorf("%s does not describe a campaign", path)
	}
	return m, nil
}

func (m *manifest) write(dir string) error {
	data, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(dir, manifestFile), append(data, '\n'), 0o644, renameio.WithTempDir(dir))
}

// difference says how another folder's campaign differs from this one, or returns "".
func (m *manifest) difference(other *manifest) string {
	if key := m.Matrix.difference(&other.Matrix); key != "" {
		return "they differ in " + key
	}
	if m.Shards.Total != other.Shards.Total {
		return fmt.Sprintf("one is split into %s, and the other into %d", plural(m.Shards.Total, "shard"), other.Shards.Total)
	}
	return ""
}

// open locks a folder that is new, or else holds an earlier part of this very campaign.
func (m *manifest) open(dir string) (string, *flock.Flock, error) {
	if dir == "" || !exists(filepath.Join(dir, lockFile)) && !exists(filepath.Join(dir, manifestFile)) {
		var err error
		if dir, err = claimFolder(dir, "campaign", lockFile); err != nil {
			return "", nil, err
		}
	}
	lock := flock.New(filepath.Join(dir, lockFile), flock.SetPermissions(0o644))
	if locked, err := lock.TryLock(); err != nil {
		return "", nil, fmt.Errorf("lock %s: %w", dir, err)
	} else if !locked {
		return "", nil, fmt.Errorf("another zkcheck is at work in %s: each campaign, and each shard, needs its own --out", dir)
	}
	if err := m.checkResumes(dir); err != nil {
		return "", nil, errors.Join(err, lock.Close())
	}
	return dir, lock, nil
}

func (m *manifest) checkResumes(dir string) error {
	earlier, err := readManifest(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if difference := m.difference(earlier); difference != "" {
		return fmt.Errorf("%s holds another campaign (%s): choose another --out", dir, difference)
	}
	if !slices.Equal(m.Shards.Present, earlier.Shards.Present) {
		return fmt.Errorf("%s holds another shard of this campaign: each needs its own --out", dir)
	}
	return nil
}

// summarize reads the finished runs of a folder, one at a time, and concludes s from them.
func (m *manifest) summarize(dir string, s *report.Summary) *report.Summary {
	s.Kind = report.Campaign
	s.Facts = append(s.Facts, report.Fact{Label: "Matrix", Value: fmt.Sprintf("%s, %s each", &m.Matrix, m.Matrix.Duration)})
	if m.Shards.Total > 1 {
		s.Shards = &m.Shards
	}
	builds := map[string][]string{}
	for c := range m.Matrix.cellsOf(m.Shards) {
		row := report.Row{Release: c.release, Workload: c.workload, Faults: c.faults, Seed: c.seed, Control: m.Matrix.isControl(c), Random: true}
		row.Outcome = readOutcome(dir, filepath.Join(runsFolder, c.folder()))
		if o := row.Outcome; o != nil && o.Build != "" && !slices.Contains(builds[c.release], o.Build) {
			if builds[c.release] = append(builds[c.release], o.Build); len(builds[c.release]) == 2 {
				s.Warnings = append(s.Warnings, c.release+" was not the same build in every run")
			}
		}
		s.Rows = append(s.Rows, row)
	}
	s.Conclude()
	for _, row := range s.Rows {
		// These would be most of a large summary, and each run's own result has them.
		if is(row.Outcome, checker.Pass) {
			row.Outcome.Guarantees = nil
		}
	}
	return s
}

// readOutcome returns nil for a run that is not finished.
func readOutcome(dir, run string) *report.Outcome {
	if !exists(filepath.Join(dir, run)) {
		return nil
	}
	result, err := report.ReadResult(filepath.Join(dir, run, report.ResultFile))
	if err != nil {
		return &report.Outcome{Dir: filepath.ToSlash(run), Verdict: checker.Inconclusive, Reasons: []string{err.Error() + "; remove its folder to have it redone"}}
	}
	return report.NewOutcome(run, result)
}
