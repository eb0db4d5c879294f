package campaign

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/zkcheck/zkcheck/nemesis"
)

func TestMinimizerKeepsExactlyTheStepsThatMatter(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		var steps []nemesis.Step
		var vital []string
		for i := range 1 + random.IntN(120) {
			step := nemesis.Step{Note: strconv.Itoa(i)}
			if random.IntN(15) == 0 {
				step.Audit = nemesis.Names{nemesis.All}
			}
			if steps = append(steps, step); i == 0 || random.IntN(20) == 0 {
				vital = append(vital, step.Note)
			}
		}
		notes := func(steps []nemesis.Step) (notes []string) {
			for _, step := range steps {
				notes = append(notes, step.Note)
			}
			return notes
		}
		m := minimizer{width: 1 + int(seed%4), stages: [][]nemesis.Step{steps}, stopped: func() bool { return false }, shrunk: func([]nemesis.Step) {}}
		m.test = func(variants [][]nemesis.Step) (shows []bool) {
			for _, variant := range variants {
				shows = append(shows, !slices.ContainsFunc(vital, func(note string) bool { return !slices.Contains(notes(variant), note) }))
			}
			return shows
		}
		if !m.run() || !slices.Equal(notes(m.current()), vital) {
			t.Errorf("seed %d: kept %v, want %v", seed, notes(m.current()), vital)
		}
	}
}
