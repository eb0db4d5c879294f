package nemesis

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// drawn returns the scenario of a schedule's first rounds.
func drawn(t *testing.T, faults string, shape Shape, seed int64, left ...time.Duration) *Scenario {
	t.Helper()
	schedule, err := NewSchedule(strings.Split(faults, ","), shape, seed)
	if err != nil {
		t.Fatal(err)
	}
	scenario := &Scenario{Ensemble: shape, Steps: []Step{{Workload: WorkloadStart}}}
	for _, left := range left {
		scenario.Steps = append(scenario.Steps, schedule.Next(left)...)
	}
	return scenario
}

func faultsOf(s *Scenario) []Step {
	return slices.DeleteFunc(slices.Clone(s.Steps), func(step Step) bool { return step.Fault == "" })
}

func TestEveryRecipeDrawsAValidScenario(t *testing.T) {
	for _, shape := range []Shape{{Servers: 3}, {Servers: 5, Observers: 2}, {Servers: 13}} {
		for _, recipe := range Recipes() {
			faults := recipe.Name + ",pause"
			if recipe.aim != "" {
				faults += "," + recipe.Name + ":2"
			}
			scenario := drawn(t, faults, shape, int64(shape.Servers), slices.Repeat([]time.Duration{time.Minute}, 6)...)
			if err := scenario.Check(); err != nil || scenario.Control() != recipe.Control {
				t.Errorf("%s on %+v: control %t, %v", recipe.Name, shape, scenario.Control(), err)
			}
		}
	}
}

func TestSeedAloneDecidesTheFaults(t *testing.T) {
	shape := Shape{Servers: 5}
	slow, quick := slices.Repeat([]time.Duration{time.Second}, 10), slices.Repeat([]time.Duration{time.Hour}, 10)
	if diff := cmp.Diff(faultsOf(drawn(t, All, shape, 7, slow...)), faultsOf(drawn(t, All, shape, 7, quick...))); diff != "" {
		t.Errorf("one seed gave two schedules:\n%s", diff)
	}
	if cmp.Equal(faultsOf(drawn(t, All, shape, 7, slow...)), faultsOf(drawn(t, All, shape, 8, slow...))) {
		t.Error("two seeds gave one schedule")
	}
}

func TestEveryFaultGetsARoundEvenPastTheDuration(t *testing.T) {
	scenario := drawn(t, "kill:leader,pause:2,partition:follower:reset:quorum", Shape{Servers: 3}, 1, 0, 0, 0, 0, 0)
	if got := len(rolesSteps(scenario)); got != 3 {
		t.Errorf("%d rounds, want 3", got)
	}
	for _, step := range faultsOf(scenario) {
		got := strings.Join([]string{step.Fault, step.Servers[0][:1], step.Mode, step.Port}, " ")
		if !slices.Contains([]string{"kill L  ", "pause 2  ", "isolate F reset quorum"}, got) {
			t.Errorf("unasked-for fault %q", got)
		}
	}
}

func rolesSteps(s *Scenario) []Step {
	return slices.DeleteFunc(slices.Clone(s.Steps), func(step Step) bool { return step.Roles == nil })
}

func TestBadFaultsGiveTheChoices(t *testing.T) {
	for entry, want := range map[string]string{
		"explode": "choose from partition-follower", "kill:observer": "needs an ensemble with observers", "kill:4": "choose from leader, follower, 1, 2, 3",
		"kill:reset": "unknown option of kill", "kill-all:1": "takes nothing", "all:1": "takes nothing", "": "unknown fault",
	} {
		if _, err := NewSchedule([]string{entry}, Shape{Servers: 3}, 1); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", entry, err, want)
		}
	}
}
