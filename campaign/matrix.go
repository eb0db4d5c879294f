package campaign

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/zkcheck/zkcheck/nemesis"
	"github.com/zkcheck/zkcheck/report"
)

// MaxRuns bounds the size of a campaign's matrix.
const MaxRuns = 100_000

// matrix is a campaign with nothing left open: a run for each release, workload, set of faults
// and seed. Two campaigns are the same if their matrices are.
type matrix struct {
	Releases  []string          `json:"releases"`
	Workloads []string          `json:"workloads"`
	Faults    [][]string        `json:"faults"`
	Seeds     []int64           `json:"seeds"`
	Duration  time.Duration     `json:"duration"`
	Clients   int               `json:"clients"`
	Rate      float64           `json:"rate"`
	Servers   int               `json:"servers"`
	Observers int               `json:"observers"`
	Config    map[string]string `json:"config,omitempty"`
}

// cell is one run of a matrix.
type cell struct {
	release, workload string
	faults            []string
	seed              int64
}

// size stops counting past MaxRuns.
func (m *matrix) size() int {
	size := 1
	for _, axis := range []int{len(m.Releases), len(m.Workloads), len(m.Faults), len(m.Seeds)} {
		size = min(size*axis, MaxRuns+1)
	}
	return size
}

// cells yields every run, numbered, in an order of which any beginning covers the matrix
// broadly: each seed is finished before the next, workloads and faults advance together, along
// diagonals, and the releases take turns at each.
func (m *matrix) cells() iter.Seq2[int, cell] {
	return func(yield func(int, cell) bool) {
		workloads, faults := len(m.Workloads), len(m.Faults)
		diagonal := workloads
		for diagonal%faults != 0 {
			diagonal += workloads
		}
		number := 0
		for _, seed := range m.Seeds {
			for i := range workloads * faults {
				for _, release := range m.Releases {
					if !yield(number, cell{release, m.Workloads[i%workloads], m.Faults[(i+i/diagonal)%faults], seed}) {
						return
					}
					number++
				}
			}
		}
	}
}

// cellsOf yields the runs of the shards that are present.
func (m *matrix) cellsOf(shards report.Shards) iter.Seq[cell] {
	return func(yield func(cell) bool) {
		for number, c := range m.cells() {
			// Each deal starts one shard later, or a shard could get the same release every time.
			shard := (number+number/shards.Total)%shards.Total + 1
			if _, present := slices.BinarySearch(shards.Present, shard); present && !yield(c) {
				return
			}
		}
	}
}

// base is what all runs share.
func (m *matrix) base() Spec {
	return Spec{Duration: m.Duration, Clients: m.Clients, Rate: m.Rate, Servers: m.Servers, Observers: m.Observers, Settings: m.Config}
}

func (m *matrix) schedule(faults []string) (*nemesis.Schedule, error) {
	return nemesis.NewSchedule(faults, nemesis.Shape{Servers: m.Servers, Observers: m.Observers}, 1)
}

func (m *matrix) isControl(c cell) bool {
	schedule, err := m.schedule(c.faults)
	return err == nil && schedule.Control()
}

func (m *matrix) String() string {
	return strings.Join([]string{
		plural(len(m.Releases), "release"), plural(len(m.Workloads), "workload"), plural(len(m.Faults), "fault set"), plural(len(m.Seeds), "seed"),
	}, " × ")
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// difference names the first setting in which two matrices differ, or returns "".
func (m *matrix) difference(other *matrix) string {
	for _, setting := range []struct{ key, ours, theirs string }{
		{"releases", fmt.Sprint(m.Releases), fmt.Sprint(other.Releases)},
		{"workloads", fmt.Sprint(m.Workloads), fmt.Sprint(other.Workloads)},
		{"faults", fmt.Sprint(m.Faults), fmt.Sprint(other.Faults)},
		{"seeds", fmt.Sprint(m.Seeds), fmt.Sprint(other.Seeds)},
		{"duration", m.Duration.String(), other.Duration.String()},
		{"clients", fmt.Sprint(m.Clients), fmt.Sprint(other.Clients)},
		{"rate", fmt.Sprint(m.Rate), fmt.Sprint(other.Rate)},
		{"ensemble", fmt.Sprint(m.Servers, m.Observers, m.Config), fmt.Sprint(other.Servers, other.Observers, other.Config)},
	} {
		if setting.ours != setting.theirs {
			return setting.key
		}
	}
	return ""
}

var notInFolderNames = regexp.MustCompile(`[^a-z0-9.]+`)

// folder is the name of the run's folder, by which resuming and merging know it: a change
// here is a change of the stored format.
func (c cell) folder() string {
	const partLength = 30
	faults := strings.Join(c.faults, ",")
	var parts []string
	for _, part := range []string{c.workload, faults, c.release[strings.LastIndex(c.release, "/")+1:]} {
		part = notInFolderNames.ReplaceAllString(strings.ToLower(part), "-")
		parts = append(parts, part[:min(len(part), partLength)])
	}
	// The hash tells apart what the shortening made alike.
	hash := sha256.Sum256([]byte(c.release + "\n" + faults))
	return fmt.Sprintf("%s_seed-%d_%x", strings.Join(parts, "_"), c.seed, hash[:6])
}

func (c cell) String() string {
	return fmt.Sprintf("%s, %s under %s, seed %d", c.release, c.workload, strings.Join(c.faults, "+"), c.seed)
}

// Shard is part Index, from 1, of a campaign split into Count parts. The zero Shard is the whole.
type Shard struct{ Index, Count int }

// ParseShard reads I/N.
func ParseShard(text string) (Shard, error) {
	before, after, _ := strings.Cut(text, "/")
	index, indexErr := strconv.Atoi(strings.TrimSpace(before))
	count, countErr := strconv.Atoi(strings.TrimSpace(after))
	if indexErr != nil || countErr != nil || index < 1 || index > count {
		return Shard{}, errors.New("a shard is I/N with I from 1 to N, such as 1/3")
	}
	return Shard{index, count}, nil
}
