package campaign

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/zkcheck/zkcheck/nemesis"
	"github.com/zkcheck/zkcheck/report"
)

func drawMatrix(t *rapid.T) *matrix {
	names := func(axis string, most int) (names []string) {
		for i := range rapid.IntRange(1, most).Draw(t, axis) {
			names = append(names, fmt.Sprint(axis, i))
		}
		return names
	}
	m := &matrix{Releases: names("release", 4), Workloads: names("workload", 8), Faults: slices.Collect(slices.Chunk(names("fault", 12), 1))}
	for i := range names("seed", 3) {
		m.Seeds = append(m.Seeds, int64(i+1))
	}
	return m
}

func TestShardsSplitTheMatrixEvenlyAndExactly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := drawMatrix(t)
		total, made := rapid.IntRange(1, min(m.size(), 9)).Draw(t, "shards"), map[string]bool{}
		for shard := range total {
			cells := slices.Collect(m.cellsOf(report.Shards{Total: total, Present: []int{shard + 1}}))
			if fair := m.size() / total; len(cells) != fair && len(cells) != fair+1 {
				t.Fatalf("shard %d has %d of %d runs", shard+1, len(cells), m.size())
			}
			for _, c := range cells {
				if made[c.folder()] {
					t.Fatalf("%s is made twice", c)
				}
				made[c.folder()] = true
			}
		}
		if len(made) != m.size() {
			t.Fatalf("%d runs of %d", len(made), m.size())
		}
	})
}

func TestTheFirstRunsMeetEveryReleaseWorkloadAndFault(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m, met := drawMatrix(t), map[string]bool{}
		for number, c := range m.cells() {
			if number == len(m.Releases)*max(len(m.Workloads), len(m.Faults)) {
				break
			}
			met[c.release+c.workload], met[c.release+c.faults[0]] = true, true
		}
		if want := len(m.Releases) * (len(m.Workloads) + len(m.Faults)); len(met) != want {
			t.Fatalf("met %d pairs of %d", len(met), want)
		}
	})
}

func TestRunFoldersAreSafeAndStable(t *testing.T) {
	c := cell{"https://example.com/../Apache ZooKeeper.tar.gz", "set", []string{"kill:leader", "pause"}, 7}
	if got, want := c.folder(), "set_kill-leader-pause_apache-zookeeper.tar.gz_seed-7_9526b15352ac"; got != want {
		t.Errorf("folder %s, want %s, by which stored campaigns know the run", got, want)
	}
}

func TestCampaignFile(t *testing.T) {
	want := matrix{
		Releases: []string{"3.9.5", "https://example.com/zk.tar.gz"}, Workloads: []string{"lock"}, Faults: [][]string{{"kill:leader", "pause"}, {"none"}},
		Seeds: []int64{1, 2, 3}, Duration: 2 * time.Second, Clients: DefaultClients, Servers: DefaultServers, Observers: 1, Config: map[string]string{"snapCount": "100"},
	}
	const releases = "releases: [3.9.5, 'https://me:secret@example.com/zk.tar.gz']\n"
	const rest = "duration: 2s\nrate: 0\nensemble: {observers: 1, config: {snapCount: 100}}\n"
	for _, text := range []string{
		"version: 1\n" + releases + "workloads: [lock]\nfaults:\n- kill:leader, pause\n- none\nseeds: 3\n" + rest,
		releases + "workloads: lock\nfaults: [[kill:leader, pause], [none]]\nseeds: [1, 2-3]\n" + rest,
		"\ufeff" + strings.ReplaceAll(releases+"\nWorkloads: LOCK\nFaults: ['Kill:Leader,Pause', None]\nseeds: 1-3\n"+rest, "\n", "\r\n"),
	} {
		d, err := parseDefinition([]byte(text), "")
		if err != nil {
			t.Fatalf("%v in:\n%s", err, text)
		}
		if diff := cmp.Diff(want, d.matrix); diff != "" {
			t.Errorf("%s\nin:\n%s", diff, text)
		}
		if arg := d.releaseArgs[want.Releases[1]]; !strings.Contains(arg, "secret") {
			t.Errorf("the release would be fetched as %s, without its password", arg)
		}
	}
	if d, err := parseDefinition([]byte("seeds: [3]"), ""); err != nil || !slices.Equal(d.Seeds, []int64{3}) {
		t.Errorf("a list of one seed gave %v, %v", d, err)
	}
}

func TestCampaignFileMistakes(t *testing.T) {
	for text, want := range map[string]string{
		"version: 2\nnovelty: 1":                "line 1: format version 2 is newer",
		"seeds: 1\nworkload: set":               `line 2: unknown key "workload": choose from version, releases, workloads`,
		"workloads:\n- set\n- sets":             `line 3: unknown workload "sets": choose from`,
		"workloads: [set, Set]":                 "line 1: workloads lists set twice",
		"workloads: []":                         "line 1: workloads must have from 1 to",
		"faults:\n- kill\n- kill:observer":      `line 3: kill:observer needs an ensemble with observers`,
		"faults: rolling-upgrade":               "line 1: each run of a campaign has one release",
		"releases: [3.9]":                       `line 1: release "3.9"`,
		"releases: ['']":                        "line 1: a release cannot be empty",
		"seeds: 0":                              "line 1: seeds must be a count",
		"seeds: [1-5, 5]":                       "line 1: seeds lists 5 twice",
		"seeds: 9223372036854775807":            "more than the limit of 100000 runs",
		"seeds: 50000":                          "50000 seeds is more than the limit of 100000 runs",
		"duration: 10":                          "line 1: duration must be a duration",
		"duration: 0s":                          "line 1: duration must be above zero",
		"clients: 0":                            "line 1: clients must be from 1",
		"rate: -1":                              "line 1: rate cannot be negative",
		"ensemble: {servers: 4}":                "line 1: an ensemble needs an odd number",
		"ensemble:\n  config:\n    dataDir: /d": "line 3: the setting dataDir cannot be changed",
	} {
		if _, err := parseDefinition([]byte(text), ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}

func TestTheDefaultAndExampleCampaigns(t *testing.T) {
	if _, err := loadDefinition("../docs/examples/campaign.yaml", ""); err != nil {
		t.Error(err)
	}
	d, err := loadDefinition("", "3.9.5")
	if err != nil {
		t.Fatal(err)
	}
	// With three servers, these two add nothing to the others.
	covered := append(slices.Concat(d.Faults...), "ring", "partition")
	for _, fault := range nemesis.SurvivableFaults() {
		if !slices.Contains(covered, fault) {
			t.Errorf("the default campaign never uses %s", fault)
		}
	}
	if !slices.Equal(d.Releases, []string{"3.9.5"}) || !slices.Equal(d.Workloads, nemesis.WorkloadNames()) {
		t.Errorf("the default campaign tests %v under %v", d.Releases, d.Workloads)
	}
}

func FuzzCampaignFile(f *testing.F) {
	f.Add("workloads: [set]\nfaults: [[kill:1, pause], none]\nseeds: [1, 3-5]\nensemble: {servers: 5, config: {a: b}}\n")
	f.Fuzz(func(t *testing.T, text string) {
		d, err := parseDefinition([]byte(text), "3.9.5")
		if err != nil {
			return
		}
		for _, c := range d.cells() {
			spec := d.base()
			spec.Release, spec.Workload, spec.Faults, spec.Seed = c.release, c.workload, c.faults, c.seed
			if err := spec.Check(); err != nil {
				t.Errorf("the file was taken, but its first run is not: %v", err)
			}
			break
		}
	})
}
