package campaign

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/zkcheck/zkcheck/report"
)

// Merge copies the finished runs of a campaign's shards into the new folder out, and writes
// their summary, which names any shard that is missing. The shards are left as they are.
func Merge(dirs []string, out string) (*Batch, error) {
	merged, parts, err := readShards(dirs)
	if err != nil {
		return nil, err
	}
	if out, err = claimFolder(out, "merge", report.ResultFile); err != nil {
		return nil, err
	}
	summary := &report.Summary{}
	for i, dir := range dirs {
		// The shard's own summary is read first, so that it cannot vouch for runs not copied.
		addShardSummary(summary, dir)
		for c := range merged.Matrix.cellsOf(parts[i]) {
			run := filepath.Join(runsFolder, c.folder())
			if !exists(filepath.Join(dir, run)) {
				continue
			}
			if err := os.CopyFS(filepath.Join(out, run), os.DirFS(filepath.Join(dir, run))); err != nil {
				return nil, fmt.Errorf("copy %s: %w", filepath.Join(dir, run), err)
			}
		}
	}
	merged.summarize(out, summary)
	return &Batch{out, summary}, errors.Join(merged.write(out), report.WriteSummary(out, summary))
}

// readShards returns the manifest of the whole, and the shards that each folder holds.
func readShards(dirs []string) (merged *manifest, parts []report.Shards, err error) {
	holders := map[int]string{}
	for _, dir := range dirs {
		m, err := readManifest(dir)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil, fmt.Errorf("%s is not the folder of a campaign: it has no %s", dir, manifestFile)
		} else if err != nil {
			return nil, nil, err
		}
		if merged == nil {
			merged = newManifest(m.Matrix, report.Shards{Total: m.Shards.Total})
		} else if difference := merged.difference(m); difference != "" {
			return nil, nil, fmt.Errorf("%s and %s are not shards of one campaign: %s", dirs[0], dir, difference)
		}
		for _, shard := range m.Shards.Present {
			if holder, held := holders[shard]; held {
				return nil, nil, fmt.Errorf("%s and %s both hold shard %d of %d: leave one out", holder, dir, shard, m.Shards.Total)
			}
			holders[shard] = dir
		}
		parts = append(parts, m.Shards)
	}
	if merged == nil {
		return nil, nil, errors.New("there is no folder to merge")
	}
	merged.Shards.Present = slices.Sorted(maps.Keys(holders))
	for shard := 1; shard <= merged.Shards.Total; shard++ {
		if _, held := holders[shard]; !held {
			merged.Shards.Missing = append(merged.Shards.Missing, shard)
		}
	}
	return merged, parts, nil
}

// addShardSummary carries over what a shard's runs do not show, such as that it was killed.
func addShardSummary(merged *report.Summary, dir string) {
	s, err := report.ReadSummary(filepath.Join(dir, report.ResultFile))
	if err != nil {
		merged.Incomplete = append(merged.Incomplete, err.Error())
		return
	}
	for _, cause := range s.Incomplete {
		merged.Incomplete = append(merged.Incomplete, dir+": "+cause)
	}
	if !slices.ContainsFunc(s.Rows, func(row report.Row) bool { return row.Outcome != nil }) && len(s.Incomplete) == 0 {
		merged.Incomplete = append(merged.Incomplete, dir+": no run was finished")
	}
	if merged.Started.IsZero() || s.Started.Before(merged.Started) {
		merged.Started = s.Started
	}
	merged.Duration = max(merged.Duration, s.Duration)
}
