package campaign

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/zkcheck/zkcheck/ensemble/release"
	"github.com/zkcheck/zkcheck/internal/yamlfile"
	"github.com/zkcheck/zkcheck/nemesis"
)

const (
	campaignFileVersion = 1
	// maxEntries bounds each list of a campaign file but the seeds.
	maxEntries = 1000

	// DefaultBudget ends a campaign that has no file, whose matrix would last a night.
	DefaultBudget   = 10 * time.Minute
	defaultCampaign = "seeds: 100"
)

// campaignFile is what people write. docs/campaigns.md is its reference.
type campaignFile struct {
	Version   int           `yaml:"version"`
	Releases  []string      `yaml:"releases"`
	Workloads []string      `yaml:"workloads"`
	Faults    [][]string    `yaml:"faults"`
	Seeds     []string      `yaml:"seeds"`
	Duration  time.Duration `yaml:"duration"`
	Clients   int           `yaml:"clients"`
	Rate      int           `yaml:"rate"`
	Ensemble  nemesis.Shape `yaml:"ensemble"`
}

// defaultFaults are small enough sets for each fault to get a round within a run's duration.
func defaultFaults() [][]string {
	return [][]string{
		{"partition-follower", "partition-leader", "halves", "bridge"},
		{"kill", "kill-quorum", "kill-all", "pause"},
		{"mid-sync", "rolling-restart"},
		{"one-way", "one-sided-reset", "quorum-port", "election-port", "delay"},
		{"cut-clients", "expire-session", "move-session", "drop-reply"},
	}
}

// definition is a matrix, with the argument that each of its releases was given as: that may
// hold a password, and is never stored.
type definition struct {
	matrix
	releaseArgs map[string]string
}

// loadDefinition reads a campaign file, or takes the default campaign if path is "". A release
// other than "" replaces the file's.
func loadDefinition(path, release string) (*definition, error) {
	if path == "" {
		return parseDefinition([]byte(defaultCampaign), release)
	}
	data, err := yamlfile.Read(path)
	if err != nil {
		return nil, err
	}
	d, err := parseDefinition(data, release)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return d, nil
}

func parseDefinition(data []byte, release string) (*definition, error) {
	f := campaignFile{
		Releases: []string{releaseName(release)}, Workloads: nemesis.WorkloadNames(), Faults: defaultFaults(), Seeds: []string{"1"},
		Duration: DefaultDuration, Clients: DefaultClients, Rate: BatchRate, Ensemble: nemesis.Shape{Servers: DefaultServers},
	}
	root, err := yamlfile.Decode(data, campaignFileVersion, &f)
	if err != nil {
		return nil, err
	}
	if err := f.checkSettings(root); err != nil {
		return nil, err
	}
	d := &definition{releaseArgs: map[string]string{}, matrix: matrix{
		Duration: f.Duration, Clients: f.Clients, Rate: float64(f.Rate),
		Servers: f.Ensemble.Servers, Observers: f.Ensemble.Observers, Config: f.Ensemble.Config,
	}}
	if release == "" {
		d.Releases, err = readAxis(root, "releases", f.Releases, d.readRelease)
	} else {
		d.Releases = make([]string, 1)
		d.Releases[0], err = d.readRelease(release)
	}
	if err != nil {
		return nil, err
	}
	if slices.EqualFunc(f.Workloads, []string{nemesis.All}, strings.EqualFold) {
		f.Workloads = nemesis.WorkloadNames()
	}
	d.Workloads, err = readAxis(root, "workloads", f.Workloads, func(name string) (string, error) {
		return yamlfile.Choose("workload", name, nemesis.WorkloadNames())
	})
	if err != nil {
		return nil, err
	}
	if d.Faults, err = readAxis(root, "faults", f.Faults, d.readFaults); err != nil {
		return nil, err
	}
	if d.Seeds, err = readSeeds(yamlfile.Field(root, "seeds"), f.Seeds); err != nil {
		return nil, err
	}
	if d.size() > MaxRuns {
		return nil, fmt.Errorf("%s is more than the limit of %d runs", &d.matrix, MaxRuns)
	}
	return d, nil
}

func (f *campaignFile) checkSettings(root *yaml.Node) error {
	switch {
	case f.Duration <= 0:
		return yamlfile.Errorf(yamlfile.Field(root, "duration"), "duration must be above zero")
	case f.Clients < 1 || f.Clients > nemesis.MaxClients:
		return yamlfile.Errorf(yamlfile.Field(root, "clients"), "clients must be from 1 to %d", nemesis.MaxClients)
	case f.Rate < 0:
		return yamlfile.Errorf(yamlfile.Field(root, "rate"), "rate cannot be negative")
	}
	return f.Ensemble.Validate(yamlfile.Field(root, "ensemble"))
}

// readAxis puts each entry of one of the matrix's lists in its stored form.
func readAxis[T string | []string](root *yaml.Node, key string, entries []T, read func(T) (T, error)) (axis []T, err error) {
	list := yamlfile.Field(root, key)
	if len(entries) == 0 || len(entries) > maxEntries {
		return nil, yamlfile.Errorf(list, "%s must have from 1 to %d entries", key, maxEntries)
	}
	seen := map[string]bool{}
	for i, entry := range entries {
		if entry, err = read(entry); err != nil {
			return nil, yamlfile.Errorf(entryNode(list, i), "%w", err)
		}
		text := fmt.Sprint(entry)
		if seen[text] {
			return nil, yamlfile.Errorf(entryNode(list, i), "%s lists %s twice", key, text)
		}
		seen[text], axis = true, append(axis, entry)
	}
	return axis, nil
}

// entryNode is the best place to point at for an entry of a list, which may be a default.
func entryNode(list *yaml.Node, i int) *yaml.Node {
	if list.Kind == yaml.SequenceNode && i < len(list.Content) {
		return list.Content[i]
	}
	return list
}

func (d *definition) readRelease(arg string) (string, error) {
	if strings.TrimSpace(arg) == "" {
		return "", errors.New("a release cannot be empty")
	}
	spec, err := release.Parse(arg)
	d.releaseArgs[spec.String()] = arg
	return spec.String(), err
}

// readFaults takes the faults of one run: a list, or the text of --faults.
func (d *definition) readFaults(entries []string) (faults []string, err error) {
	for fault := range strings.SplitSeq(strings.Join(entries, ","), ",") {
		faults = append(faults, strings.ToLower(strings.TrimSpace(fault)))
	}
	if len(faults) > maxEntries {
		return nil, fmt.Errorf("a run can have at most %d faults", maxEntries)
	}
	schedule, err := d.schedule(faults)
	if err == nil && schedule.NeedsOtherRelease() {
		return nil, fmt.Errorf("each run of a campaign has one release: for %s, use zkcheck verify with --baseline", nemesis.RollingUpgrade)
	}
	return faults, err
}

// readSeeds takes a list of seeds and ranges or, in place of a list, one range or a count.
func readSeeds(list *yaml.Node, entries []string) (seeds []int64, err error) {
	// A list that yamlfile made of a single value has no tag.
	if len(entries) == 1 && list.Tag == "" && !strings.Contains(entries[0], "-") {
		entries = []string{"1-" + entries[0]}
	}
	seen := map[int64]bool{}
	for i, entry := range entries {
		first, last, err := parseSeedRange(entry)
		if err != nil {
			return nil, yamlfile.Errorf(entryNode(list, i), "%w", err)
		}
		if last-first >= int64(MaxRuns-len(seeds)) {
			return nil, yamlfile.Errorf(entryNode(list, i), "so many seeds are more than the limit of %d runs", MaxRuns)
		}
		for offset := range last - first + 1 {
			seed := first + offset
			if seen[seed] {
				return nil, yamlfile.Errorf(entryNode(list, i), "seeds lists %d twice", seed)
			}
			seen[seed], seeds = true, append(seeds, seed)
		}
	}
	if len(seeds) == 0 {
		return nil, yamlfile.Errorf(list, "seeds is empty")
	}
	return seeds, nil
}

func parseSeedRange(text string) (first, last int64, err error) {
	from, to, isRange := strings.Cut(text, "-")
	if !isRange {
		to = from
	}
	first, firstErr := strconv.ParseInt(strings.TrimSpace(from), 10, 64)
	last, lastErr := strconv.ParseInt(strings.TrimSpace(to), 10, 64)
	if cmp.Or(firstErr, lastErr) != nil || first < 1 || last < first {
		return 0, 0, errors.New("seeds must be a count such as 20, a range such as 101-120, or a list such as [7, 101-120], with numbers from 1")
	}
	return first, last, nil
}
