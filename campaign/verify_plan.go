package campaign

import (
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/zkcheck/zkcheck/nemesis"
	"github.com/zkcheck/zkcheck/report"
)

// verifyDuration leaves room for two or three rounds. Each fault gets one whatever the time.
const verifyDuration = 5 * time.Second

// test is one row of a verification. Its spec lacks the releases and the folder.
type test struct {
	report.Row
	spec Spec
}

func scenarioTests(base Spec) (tests []*test, err error) {
	var controls []*test
	for _, name := range nemesis.BuiltinNames() {
		scenario, err := nemesis.Load(name)
		if err != nil {
			return nil, err
		}
		t := &test{report.Row{Name: name, About: scenario.About, Issue: scenario.Issue, Control: scenario.Control()}, base}
		t.spec.Scenario = name
		if t.Control {
			controls = append(controls, t)
		} else {
			tests = append(tests, t)
		}
	}
	return append(tests, controls...), nil
}

// workloadTests deals each survivable fault to one of the workloads.
func workloadTests(base Spec) (tests []*test) {
	faults, random := nemesis.SurvivableFaults(), rand.New(rand.NewPCG(uint64(base.Seed), 3))
	random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
	workloads := nemesis.WorkloadNames()
	for i, workload := range workloads {
		spec := base
		spec.Seed, spec.Faults = 1+random.Int64N(999_999_999), faults[i*len(faults)/len(workloads):(i+1)*len(faults)/len(workloads)]
		if slices.Contains(spec.Faults, "ring") {
			spec.Servers = 5 // a ring of three is only a bridge
		}
		tests = append(tests, loadTest(workload+" under "+strings.Join(spec.Faults, ", "), workload, spec))
	}
	return tests
}

func upgradeTest(base Spec) *test {
	base.Faults = []string{nemesis.RollingUpgrade}
	t := loadTest("rolling upgrade and downgrade", "mixed", base)
	t.About = "Under load, each server moves from the baseline to the candidate, and then each moves back."
	t.spec.Duration = time.Second // one round
	return t
}

func loadTest(name, workload string, spec Spec) *test {
	spec.Workload, spec.Duration, spec.Rate = workload, verifyDuration, BatchRate
	return &test{report.Row{Name: name, Workload: workload, Faults: spec.Faults, Seed: spec.Seed, Random: true}, spec}
}

func (t *test) mixesReleases() bool { return slices.Contains(t.Faults, nemesis.RollingUpgrade) }

// folder is the name that the test's run folders begin with.
func (t *test) folder() string {
	switch {
	case t.mixesReleases():
		return nemesis.RollingUpgrade
	case t.Random:
		return t.Workload
	}
	return t.Name
}

// canRoll reports whether servers can move between two versions, both ways, on their own data.
// From 3.5 on a server refuses a log with no snapshot, which is what 3.4 leaves, and writes
// transactions that 3.4 cannot read.
func canRoll(a, b string) bool { return strings.HasPrefix(a, "3.4.") == strings.HasPrefix(b, "3.4.") }
