package campaign

import (
	"slices"

	"github.com/zkcheck/zkcheck/nemesis"
)

// minimizer is delta debugging for a test that is slow, can run several at once, and now and
// then passes by luck.
type minimizer struct {
	// test reports which of some variants show the finding. It is given at most width.
	test    func(variants [][]nemesis.Step) []bool
	width   int
	stopped func() bool
	shrunk  func([]nemesis.Step)
	// stages are the variants accepted so far, each shorter than the last.
	stages [][]nemesis.Step
}

func (m *minimizer) current() []nemesis.Step { return m.stages[len(m.stages)-1] }

// run reports whether the finding showed at all. If it does not there is nothing to steer by.
func (m *minimizer) run() bool {
	const chances = 6
	if !m.keepLastRounds() && !m.showsWithin(chances, m.current()) {
		return false
	}
	m.dropUnits(rounds(m.current()))
	var steps [][]nemesis.Step
	for step := range slices.Chunk(m.current(), 1) {
		steps = append(steps, step)
	}
	m.dropUnits(steps)
	return true
}

func (m *minimizer) showsWithin(replays int, steps []nemesis.Step) bool {
	for ; replays > 0 && !m.stopped(); replays -= m.width {
		if slices.Contains(m.test(slices.Repeat([][]nemesis.Step{steps}, min(m.width, replays))), true) {
			return true
		}
	}
	return false
}

// rounds splits steps after each audit, and after the start of the workload.
func rounds(steps []nemesis.Step) (parts [][]nemesis.Step) {
	begin := 0
	for i, step := range steps {
		if len(step.Audit) > 0 || step.Workload == nemesis.WorkloadStart || i == len(steps)-1 {
			parts, begin = append(parts, steps[begin:i+1]), i+1
		}
	}
	return parts
}

// keepLastRounds tries the likeliest cut first: a hunt stops at the round that did the damage.
func (m *minimizer) keepLastRounds() bool {
	parts := rounds(m.current())
	for keep := 1; keep <= 2 && keep < len(parts); keep++ {
		tail := slices.Concat(parts[len(parts)-keep:]...)
		if m.showsWithin(3, tail) {
			m.accept(tail)
			return true
		}
	}
	return false
}

// dropUnits removes runs of units, long ones first, for as long as the finding stays.
func (m *minimizer) dropUnits(units [][]nemesis.Step) {
	for size := max(len(units)/3, 1); size > 0 && len(units) > 1; size /= 2 {
		// From the end, so that a step goes before the one that it depends on.
		for end := len(units); end > 0 && !m.stopped(); {
			var candidates [][][]nemesis.Step
			var variants [][]nemesis.Step
			for at := end; at > 0 && len(variants) < m.width; at -= size {
				rest := slices.Concat(units[:max(at-size, 0)], units[at:])
				candidates, variants = append(candidates, rest), append(variants, slices.Concat(rest...))
			}
			tried := len(variants)
			for i, reproduced := range m.test(variants) {
				if reproduced && m.confirmed(variants[i]) {
					m.accept(variants[i])
					units, tried = candidates[i], i+1
					break
				}
			}
			end -= tried * size
		}
	}
}

// confirmed replays a variant again, which keeps out most that showed the finding by luck.
func (m *minimizer) confirmed(steps []nemesis.Step) bool {
	return !slices.Contains(m.test(slices.Repeat([][]nemesis.Step{steps}, min(m.width, 2))), false)
}

func (m *minimizer) accept(steps []nemesis.Step) {
	m.stages = append(m.stages, steps)
	m.shrunk(steps)
}
