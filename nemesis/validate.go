package nemesis

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/zkcheck/zkcheck/ensemble"
	"github.com/zkcheck/zkcheck/ensemble/relay"
	"github.com/zkcheck/zkcheck/internal/yamlfile"
	"github.com/zkcheck/zkcheck/workload"
)

const (
	// MaxClients bounds a workload's clients, each of which is a socket and a few goroutines.
	MaxClients        = 1000
	maxCount          = 100_000
	leastAuditTimeout = 10 * time.Second
	maxDelay          = time.Hour
)

// options says which keys a kind of step takes besides its verb.
type options struct{ needs, takes []string }

var (
	// A client operation names a client, or a server whose standing session is to be used.
	operationOptions = []string{"client", "server", "outcome"}
	verbs            = map[string]options{
		"roles": {}, "fault": {takes: []string{"id", "before", "after", "replace"}}, "heal": {}, "wait": {},
		"sleep": {}, "workload": {}, "audit": {}, "backup": {}, "close": {},
		"connect":  {needs: []string{"server"}},
		"move":     {needs: []string{"server"}, takes: []string{"drop-zxid-guard", "outcome"}},
		"create":   {takes: append([]string{"value", "count", "ephemeral"}, operationOptions...)},
		"write":    {takes: append([]string{"value", "count", "expect"}, operationOptions...)},
		"delete":   {takes: append([]string{"expect"}, operationOptions...)},
		"read":     {takes: operationOptions},
		"children": {takes: operationOptions},
		"sync":     {takes: operationOptions},
	}
	commonOptions = []string{"timeout", "optional", "note"}
	roleWords     = []string{All, Leader, Follower, Followers, Observer, Observers}
	namePattern   = regexp.MustCompile(`^\pL[\pL\pN_-]*$`)
)

// validator checks a scenario's steps in order, and gives their words the proper spelling.
type validator struct {
	shape Shape
	// What earlier steps have introduced.
	servers, clients, faults []string
	backedUp, loaded         bool
}

// Validate reports whether the ensemble that node describes can be started.
func (s Shape) Validate(node *yaml.Node) error {
	for _, key := range sortedKeys(s.Config) {
		if err := ensemble.CheckSetting(key); err != nil {
			return yamlfile.Errorf(yamlfile.Field(yamlfile.Field(node, "config"), key), "%w", err)
		}
	}
	if err := ensemble.CheckSize(s.Servers, s.Observers); err != nil {
		return yamlfile.Errorf(node, "%w", err)
	}
	return nil
}

func validate(s *Scenario, root *yaml.Node) error {
	if err := s.Ensemble.Validate(yamlfile.Field(root, "ensemble")); err != nil {
		return err
	}
	if math.IsNaN(s.Rate) || s.Rate < 0 {
		return yamlfile.Errorf(yamlfile.Field(root, "rate"), "the rate cannot be negative")
	}
	if s.Workload != "" {
		definition, err := workload.Lookup(s.Workload)
		if err != nil {
			return yamlfile.Errorf(yamlfile.Field(root, "workload"), "%w", err)
		}
		s.Workload = definition.Name
	}
	if s.Clients < 0 || s.Clients > MaxClients {
		return yamlfile.Errorf(yamlfile.Field(root, "clients"), "clients must be from 1 to %d", MaxClients)
	}
	if len(s.Steps) == 0 {
		return yamlfile.Errorf(root, "the scenario has no steps")
	}
	v := validator{shape: s.Ensemble}
	for i, node := range yamlfile.Field(root, "steps").Content {
		if err := v.step(&s.Steps[i], yamlfile.Keys(node)); err != nil {
			return yamlfile.Errorf(node, "step %d: %w", i+1, err)
		}
	}
	return nil
}

// WorkloadNames lists the workloads.
func WorkloadNames() (names []string) {
	for _, definition := range workload.Definitions() {
		names = append(names, definition.Name)
	}
	return names
}

// choose respells an option as the choice that it names. An option left out is fine.
func choose(what string, value *string, choices []string) (err error) {
	if *value != "" {
		*value, err = yamlfile.Choose(what, *value, choices)
	}
	return err
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

func (v *validator) step(s *Step, keys []string) error {
	outcomes := []string{OutcomeOK, OutcomeRefused, OutcomeAny, OutcomeUnknown}
	if s.Move != "" {
		outcomes = outcomes[:3]
	}
	if _, isKind := faultKinds[s.Fault]; !isKind && slices.Contains(SurvivableFaults(), s.Fault) {
		return fmt.Errorf("%s is a name for --faults: a step chooses from %s", s.Fault, strings.Join(sortedKeys(faultKinds), ", "))
	}
	err := cmp.Or(
		choose("fault", &s.Fault, sortedKeys(faultKinds)),
		choose("condition", &s.Wait, sortedKeys(conditions)),
		checkKeys(s, keys),
		choose("workload action", &s.Workload, []string{WorkloadStart, WorkloadPause, WorkloadResume, WorkloadStop}),
		choose("mode", &s.Mode, []string{ModeSilence, ModeReset, ModeHalfOpen}),
		choose("port", &s.Port, []string{PortQuorum, PortElection}),
		choose("release", &s.RestartAs, []string{BuildOriginal, BuildOther}),
		choose("outcome", &s.Outcome, outcomes),
		choose("packet", &s.Packet, relay.PacketNames()))
	if err != nil {
		return err
	}
	switch {
	case min(s.Sleep, s.Delay, s.Jitter, s.Timeout) < 0:
		return errors.New("a duration cannot be negative")
	case slices.Contains(keys, "count") && (s.Count < 1 || s.Count > maxCount):
		return fmt.Errorf("count must be from 1 to %d", maxCount)
	case max(s.Delay, s.Jitter) > maxDelay:
		return fmt.Errorf("delay and jitter may be at most %s", maxDelay)
	case len(s.Audit) > 0 && s.Timeout > 0 && s.Timeout < leastAuditTimeout:
		return fmt.Errorf("an audit's timeout must be at least %s, or a slow machine would pass for a failed recovery", leastAuditTimeout)
	case s.OneWay && s.Mode == ModeReset:
		return fmt.Errorf("a reset closes both directions: for one side only, use mode %s", ModeHalfOpen)
	case s.Expect != nil && *s.Expect < 0:
		return errors.New("expect is a version, from 0")
	case !s.hasAction():
		return errors.New("the step's action is empty or zero")
	}
	return cmp.Or(v.serverNames(s), v.faultStep(s), v.clientStep(s), v.workloadStep(s), v.bindings(s))
}

func (s *Step) hasAction() bool {
	_, isOperation := s.operation()
	return isOperation || s.Sleep > 0 || len(s.Roles)+len(s.Audit)+len(s.Backup) > 0 ||
		s.Fault+s.Heal+s.Wait+s.Workload+s.Connect+s.Move+s.Close != ""
}

// checkKeys makes sure of one verb, with the options that it needs and no others.
func checkKeys(s *Step, keys []string) error {
	used := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { _, isVerb := verbs[key]; return !isVerb })
	if len(used) == 0 {
		return fmt.Errorf("a step needs one of %s", strings.Join(sortedKeys(verbs), ", "))
	} else if len(used) > 1 {
		return fmt.Errorf("%s are separate steps: begin each with \"- \"", strings.Join(used, " and "))
	}
	verb, fault, wait := verbs[used[0]], faultKinds[s.Fault].options, conditions[s.Wait].options
	what := strings.TrimSpace(used[0] + " " + s.Fault + s.Wait)
	needs := slices.Concat(verb.needs, fault.needs, wait.needs)
	allowed := slices.Concat(needs, fault.takes, wait.takes, verb.takes, commonOptions)
	for _, key := range keys {
		if key != used[0] && !slices.Contains(allowed, key) {
			return fmt.Errorf("%s does not take %s: choose from %s", what, key, strings.Join(allowed, ", "))
		}
	}
	for _, key := range needs {
		if !slices.Contains(keys, key) {
			return fmt.Errorf("%s needs %s", what, key)
		}
	}
	return nil
}

func (v *validator) serverNames(s *Step) error {
	choices := slices.Concat(v.servers, roleWords)
	for id := range v.shape.Servers + v.shape.Observers {
		choices = append(choices, strconv.Itoa(id+1))
	}
	check := func(lists ...Names) error {
		for _, names := range lists {
			if names != nil && len(names) == 0 || slices.Contains(names, "") {
				return errors.New("a list of servers is empty")
			}
			for i := range names {
				if err := choose("server", &names[i], choices); err != nil {
					return err
				}
			}
		}
		return nil
	}
	if ref := s.trigger(); ref != nil {
		if err := check(ref.From, ref.To); err != nil {
			return err
		}
		choices = append(choices, Sender, Receiver)
	}
	return cmp.Or(choose("server", &s.Server, choices), check(s.Servers, s.From, s.To, s.Audit, s.Backup), check(s.Groups...))
}

func (v *validator) faultStep(s *Step) error {
	if ref := s.trigger(); ref != nil {
		switch {
		case s.Before != nil && s.After != nil:
			return errors.New("a fault fires before a packet or after one, not both")
		case s.Replace:
			return errors.New("a fault that waits for a packet cannot replace others")
		case len(ref.Packet) == 0 || slices.Contains(ref.Packet, ""):
			return fmt.Errorf("before and after need a packet: choose from %s", strings.Join(relay.PacketNames(), ", "))
		}
		for i := range ref.Packet {
			if err := choose("packet", &ref.Packet[i], relay.PacketNames()); err != nil {
				return err
			}
		}
	}
	v.backedUp = v.backedUp || len(s.Backup) > 0
	switch {
	case s.Fault == FaultRestore && !v.backedUp:
		return errors.New("restore needs an earlier backup step")
	case s.Fault != "" && s.ID != "":
		return introduce(&v.faults, &s.ID)
	case s.Wait == WaitFault:
		return choose("fault id", &s.ID, v.faults)
	}
	return choose("fault id", &s.Heal, append([]string{All}, v.faults...))
}

func (v *validator) clientStep(s *Step) error {
	if s.Connect != "" {
		return introduce(&v.clients, &s.Connect)
	}
	if op, isOperation := s.operation(); isOperation {
		if (s.Client == "") == (s.Server == "") {
			return fmt.Errorf("%s needs either client or server", op.F)
		}
		if err := checkPath(op.Path); err != nil {
			return err
		}
	}
	if len(v.clients) == 0 && s.Client+s.Move+s.Close != "" {
		return fmt.Errorf("no earlier connect step opens the client %q", s.Client+s.Move+s.Close)
	}
	return cmp.Or(choose("client", &s.Client, v.clients), choose("client", &s.Move, v.clients), choose("client", &s.Close, v.clients))
}

func checkPath(path string) error {
	parts := strings.Split(path, "/")
	wellFormed := path == "/" || parts[0] == "" && !slices.ContainsFunc(parts[1:], func(p string) bool { return p == "" || p == "." || p == ".." })
	if !wellFormed {
		return fmt.Errorf("%q is not a ZooKeeper path such as /a/b", path)
	}
	if parts[1] == "zookeeper" {
		return errors.New("/zookeeper differs between servers by design, so it cannot be checked")
	}
	return nil
}

func (v *validator) workloadStep(s *Step) error {
	switch starting := s.Workload == WorkloadStart; {
	case starting && v.loaded:
		return errors.New("the workload is started only once: use pause and resume")
	case !v.loaded && !starting && (s.Workload != "" || faultKinds[s.Fault].needsLoad):
		return errors.New("no earlier step starts the workload")
	case starting:
		v.loaded = true
	}
	return nil
}

func (v *validator) bindings(s *Step) error {
	roles := maps.Clone(s.Roles)
	clear(s.Roles)
	wanted := map[string]int{}
	for _, name := range sortedKeys(roles) {
		role, err := yamlfile.Choose("role", roles[name], []string{Leader, Follower, Observer})
		if err = cmp.Or(err, introduce(&v.servers, &name)); err != nil {
			return err
		}
		s.Roles[name] = role
		wanted[role]++
	}
	for role, have := range map[string]int{Leader: 1, Follower: v.shape.Servers - 1, Observer: v.shape.Observers} {
		if wanted[role] > have {
			return fmt.Errorf("%d servers are named %s, but the ensemble has %d", wanted[role], role, have)
		}
	}
	if s.As != "" {
		return introduce(&v.servers, &s.As)
	}
	return nil
}

// introduce adds a name to those known, or respells it as the one that it repeats.
func introduce(known *[]string, name *string) error {
	if !namePattern.MatchString(*name) || slices.Contains(slices.Concat(roleWords, []string{Sender, Receiver}), strings.ToLower(*name)) {
		return fmt.Errorf("%q cannot be a name: begin with a letter, use no spaces, and avoid the words for roles", *name)
	}
	if same, err := yamlfile.Choose("name", *name, *known); err == nil {
		*name = same
	} else {
		*known = append(*known, *name)
	}
	return nil
}
