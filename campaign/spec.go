// Package campaign puts the parts together: one run, and the commands that make many.
package campaign

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/zkcheck/zkcheck/ensemble"
	"github.com/zkcheck/zkcheck/ensemble/release"
	"github.com/zkcheck/zkcheck/internal/backends"
	"github.com/zkcheck/zkcheck/internal/yamlfile"
	"github.com/zkcheck/zkcheck/nemesis"
	"github.com/zkcheck/zkcheck/workload"
)

// What a run does unless told otherwise.
const (
	DefaultWorkload = "register"
	DefaultServers  = 3
	DefaultClients  = 10
	DefaultDuration = 10 * time.Second
	// DefaultConnectRate is gentle enough for servers that have other work, in operations a second.
	DefaultConnectRate = 100
)

// Spec describes one run. What it leaves zero comes from the scenario, or else the defaults.
type Spec struct {
	Release, Backend string
	// UpgradeTo is the second release of a mixed-version run.
	UpgradeTo          string
	Servers, Observers int
	Settings           map[string]string
	// Connect lists the user's own servers, to be used in place of a new ensemble.
	Connect []string

	Workload string
	Clients  int
	Rate     float64
	// Seed zero is replaced by a random one.
	Seed int64

	// A run follows either a scenario, or a seeded schedule of Faults for Duration.
	Faults   []string
	Duration time.Duration
	// Scenario is a built-in name or a path. Script, if set, is used in its place.
	Scenario string
	Script   *nemesis.Scenario

	// Out is the run folder. It must be new or empty. If empty, one is made below DefaultOut.
	Out string
}

// plan is a Spec with nothing left open.
type plan struct {
	Spec
	release, other release.Spec
	scenario       *nemesis.Scenario
	schedule       *nemesis.Schedule // nil when the scenario's steps are given
}

// Check reports what is wrong with the spec, without starting anything.
func (s Spec) Check() error {
	_, err := s.plan()
	return err
}

// NewSeed returns a seed that is easy to type.
func NewSeed() int64 { return 1 + rand.Int64N(999_999_999) }

func (s Spec) plan() (p *plan, err error) {
	if err := s.checkCombination(); err != nil {
		return nil, err
	}
	p = &plan{Spec: s, scenario: &nemesis.Scenario{}}
	if s.Script != nil {
		*p.scenario = *s.Script
	} else if s.Scenario != "" {
		if p.scenario, err = nemesis.Load(s.Scenario); err != nil {
			return nil, err
		}
	}
	p.scenario.AddFinalAudit()
	if err := p.settle(); err != nil {
		return nil, err
	}
	needsOther := p.scenario.NeedsOtherRelease()
	if s.Script == nil && s.Scenario == "" {
		if p.schedule, err = nemesis.NewSchedule(p.Faults, p.scenario.Ensemble, p.Seed); err != nil {
			return nil, err
		}
		needsOther = p.schedule.NeedsOtherRelease()
	} else if !p.improvised() {
		if err := p.scenario.Check(); err != nil {
			return nil, fmt.Errorf("the scenario does not fit these options: %w", err)
		}
	}
	if needsOther != (s.UpgradeTo != "") {
		return nil, fmt.Errorf("--upgrade-to goes with the %s fault, or a scenario that uses restart-as: give both or neither", nemesis.RollingUpgrade)
	}
	if p.release, err = release.Parse(s.Release); err == nil && needsOther {
		p.other, err = release.Parse(s.UpgradeTo)
	}
	return p, err
}

func (s Spec) checkCombination() error {
	scripted := s.Scenario != "" || s.Script != nil
	ownsEnsemble := s.Release+s.UpgradeTo != "" || s.Servers != 0 || s.Observers != 0 || len(s.Settings) > 0 || cmp.Or(s.Backend, backends.Auto) != backends.Auto
	switch {
	case scripted && (len(s.Faults) > 0 || s.Duration != 0):
		return errors.New("a scenario has its own faults and length: leave out --faults and --duration")
	case len(s.Connect) > 0 && (scripted || ownsEnsemble || slices.ContainsFunc(s.Faults, func(f string) bool { return f != nemesis.NoFaults })):
		return errors.New("--connect uses your servers as they are: it takes no release, backend, size, settings, faults or scenario")
	case s.Duration < 0:
		return errors.New("the duration must be above zero")
	case !(s.Rate >= 0):
		return errors.New("the rate cannot be negative")
	case s.Clients < 0 || s.Clients > nemesis.MaxClients:
		return fmt.Errorf("clients must be from 1 to %d", nemesis.MaxClients)
	}
	return nil
}

// settle fills in the defaults, and makes the spec and the scenario agree.
func (p *plan) settle() (err error) {
	scenario := p.scenario
	if p.Backend, err = yamlfile.Choose("backend", cmp.Or(p.Backend, backends.Auto), backends.Names()); err != nil {
		return err
	}
	definition, err := workload.Lookup(cmp.Or(p.Workload, scenario.Workload, DefaultWorkload))
	if err != nil {
		return err
	}
	p.Workload = definition.Name
	p.Clients = max(cmp.Or(p.Clients, scenario.Clients, DefaultClients), workload.LeastClients(p.Workload))
	p.Rate = cmp.Or(p.Rate, scenario.Rate)
	p.Seed = cmp.Or(p.Seed, scenario.Seed, NewSeed())
	p.Servers = cmp.Or(p.Servers, scenario.Ensemble.Servers, DefaultServers)
	p.Observers = cmp.Or(p.Observers, scenario.Ensemble.Observers)
	settings := map[string]string{}
	maps.Copy(settings, scenario.Ensemble.Config)
	maps.Copy(settings, p.Settings)
	scenario.Ensemble = nemesis.Shape{Servers: p.Servers, Observers: p.Observers, Config: settings}

	scripted := p.Script != nil || p.Scenario != ""
	if scripted && !scenario.StartsWorkload() {
		p.Workload, p.Clients, p.Rate = "", 0, 0
	}
	scenario.Workload, scenario.Clients, scenario.Rate, scenario.Seed = p.Workload, p.Clients, p.Rate, p.Seed
	if !scripted {
		p.Duration = cmp.Or(p.Duration, DefaultDuration)
	}
	if len(p.Connect) > 0 {
		p.Servers, p.Rate = len(p.Connect), cmp.Or(p.Rate, DefaultConnectRate)
		return checkAddresses(p.Connect)
	}
	if !scripted && len(p.Faults) == 0 {
		p.Faults = []string{nemesis.DefaultFault}
	}
	return p.ensembleConfig("").Check()
}

// improvised reports whether the steps are made up as the run goes, by a schedule or a hunt.
func (p *plan) improvised() bool { return len(p.scenario.Steps) == 0 }

func (p *plan) audits() bool { return p.improvised() || p.scenario.Audits() }

func (p *plan) ensembleConfig(dir string) ensemble.Config {
	shape := p.scenario.Ensemble
	return ensemble.Config{Release: p.release, Servers: shape.Servers, Observers: shape.Observers, Settings: shape.Config, OutDir: dir}
}

// command returns the command line that repeats the run. A scenario that is not built in is
// taken from scenarioFile.
func (p *plan) command(backend, scenarioFile string) string {
	words := []string{"zkcheck", "run"}
	add := func(flag, value string, needed bool) {
		if needed {
			words = append(words, "--"+flag, value)
		}
	}
	managed, builtin := len(p.Connect) == 0, slices.Contains(nemesis.BuiltinNames(), strings.ToLower(p.Scenario))
	add("connect", strings.Join(p.Connect, ","), !managed)
	add("zookeeper", p.release.String(), managed)
	add("upgrade-to", p.other.String(), p.UpgradeTo != "")
	add("backend", backend, managed)
	add("rate", fmt.Sprint(p.Rate), p.Rate > 0)
	if p.schedule == nil && !builtin {
		return shellLine(append(words, "--scenario", scenarioFile))
	}
	add("scenario", p.Scenario, builtin)
	add("servers", strconv.Itoa(p.Servers), managed && p.Servers != DefaultServers)
	add("observers", strconv.Itoa(p.Observers), p.Observers > 0)
	words = append(words, settingFlags(p.Settings)...)
	add("workload", p.Workload, p.Workload != "")
	add("clients", strconv.Itoa(p.Clients), p.Workload != "" && p.Clients != DefaultClients)
	add("faults", strings.Join(p.Faults, ","), len(p.Faults) > 0)
	add("duration", p.Duration.String(), !builtin)
	add("seed", strconv.FormatInt(p.Seed, 10), !builtin)
	return shellLine(words)
}

func settingFlags(settings map[string]string) (words []string) {
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		words = append(words, "--zk-config", key+"="+settings[key])
	}
	return words
}

var shellSafe = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// shellQuote returns text as one word of a POSIX shell.
func shellQuote(text string) string {
	if shellSafe.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// Version is zkcheck's own version, as the Go toolchain stamped it.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
