package nemesis

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/zkcheck/zkcheck/internal/yamlfile"
)

// longFault outlasts the default syncLimit, after which servers give up on a silent peer.
const longFault = 6 * time.Second

// Schedule draws rounds of faults from a seed: calm, a fault or two, healing and an audit.
type Schedule struct {
	shape  Shape
	random *rand.Rand
	orders []order
	// turn holds the orders that this pass has still to lead a round with.
	turn   []order
	rounds int
}

// order is one entry of --faults: NAME[:TARGET][:MODE][:PORT].
type order struct {
	Recipe
	mode, port string
}

// NewSchedule returns the schedule for entries of --faults. "all" stands for SurvivableFaults.
func NewSchedule(faults []string, shape Shape, seed int64) (*Schedule, error) {
	s := &Schedule{shape: shape, random: rand.New(rand.NewPCG(uint64(seed), 2))}
	for _, entry := range faults {
		switch entry = strings.ToLower(strings.TrimSpace(entry)); entry {
		case NoFaults:
		case All:
			for _, recipe := range Recipes() {
				if slices.Contains(SurvivableFaults(), recipe.Name) {
					s.orders = append(s.orders, order{Recipe: recipe})
				}
			}
		default:
			o, err := parseOrder(entry, shape)
			if err != nil {
				return nil, err
			}
			s.orders = append(s.orders, o)
		}
	}
	return s, nil
}

func parseOrder(entry string, shape Shape) (order, error) {
	words, recipes := strings.Split(entry, ":"), Recipes()
	var names []string
	for _, recipe := range recipes {
		names = append(names, recipe.Name)
	}
	name, err := yamlfile.Choose("fault", words[0], append(names, All, NoFaults))
	if err != nil {
		return order{}, err
	}
	var o order
	if i := slices.Index(names, name); i >= 0 {
		o.Recipe = recipes[i]
	}
	var choices []string
	if o.aim != "" {
		choices = []string{Leader, Follower}
		if shape.Observers > 0 {
			choices = append(choices, Observer)
		}
		for id := range shape.Servers + shape.Observers {
			choices = append(choices, strconv.Itoa(id+1))
		}
	}
	if o.cuts {
		choices = append(choices, ModeSilence, ModeReset, PortQuorum, PortElection)
	}
	for _, word := range words[1:] {
		if len(choices) == 0 {
			return o, fmt.Errorf("the fault %s takes nothing after its name", name)
		}
		if word == Observer && o.aim != "" && shape.Observers == 0 {
			return o, fmt.Errorf("%s needs an ensemble with observers", entry)
		}
		switch word, err = yamlfile.Choose("option of "+name, word, choices); word {
		case "":
			return o, err
		case ModeSilence, ModeReset:
			o.mode = word
		case PortQuorum, PortElection:
			o.port = word
		default:
			o.aim = word
		}
	}
	return o, nil
}

// SurvivableFaults names those that an ensemble of one release is designed for.
func SurvivableFaults() (names []string) {
	for _, recipe := range Recipes() {
		if !recipe.Control && recipe.Name != RollingUpgrade {
			names = append(names, recipe.Name)
		}
	}
	return names
}

// Covered reports whether the performed steps give every fault of the schedule its turn.
func (s *Schedule) Covered(performed []Step) bool {
	struck, inRound := 0, false
	for _, step := range performed {
		if len(step.Roles) > 0 {
			inRound = true
		} else if step.Fault != "" && inRound {
			struck, inRound = struck+1, false
		}
	}
	return struck >= len(s.orders)
}

// Control reports whether any of the faults breaks ZooKeeper's assumptions.
func (s *Schedule) Control() bool {
	return slices.ContainsFunc(s.orders, func(o order) bool { return o.Control })
}

// NeedsOtherRelease reports whether any of the faults restarts servers on a second release.
func (s *Schedule) NeedsOtherRelease() bool {
	return slices.ContainsFunc(s.orders, func(o order) bool { return o.Name == RollingUpgrade })
}

// Next returns the next round, given the time that the run has left. It returns nil once
// that is used up and every fault has had a round.
func (s *Schedule) Next(left time.Duration) []Step {
	const shortestRound = 700 * time.Millisecond
	audit := Step{Audit: Names{All}}
	if s.rounds >= max(len(s.orders), 1) && left < shortestRound {
		return nil
	}
	s.rounds++
	if len(s.orders) == 0 {
		return []Step{{Sleep: max(left.Round(time.Millisecond), time.Millisecond)}, audit}
	}
	if len(s.turn) == 0 {
		s.turn = shuffled(s.random, s.orders)
	}
	lead, second := s.turn[0], pick(s.random, s.orders...)
	s.turn = s.turn[1:]

	d := &draw{shape: s.shape, random: s.random, roles: roleNames(s.shape)}
	steps := []Step{{Roles: d.roles}, {Sleep: d.between(200, 600)}}
	steps = append(steps, s.drawOrder(d, lead)...)
	if s.random.IntN(3) == 0 && second.Name != lead.Name && !lead.alone && !second.alone {
		steps = append(steps, s.drawOrder(d, second)...)
	}
	// Every draw is made whatever the time left, so that a seed always gives the same faults.
	length := d.between(800, 2000)
	if s.random.IntN(6) == 0 && !lead.alone && left > 2*longFault {
		length = longFault
	}
	return append(steps, Step{Sleep: min(length, max(left.Round(100*time.Millisecond), shortestRound))}, audit)
}

func (s *Schedule) drawOrder(d *draw, o order) []Step {
	// The first cut is a silent one, under which a follower goes on serving old data.
	mode := pick(s.random, ModeSilence, ModeSilence, ModeReset)
	if s.rounds == 1 {
		mode = ModeSilence
	}
	d.mode, d.port = cmp.Or(o.mode, mode), o.port
	d.aim(cmp.Or(o.aim, anyServer))
	return o.draw(d)
}

// draw is what a recipe draws one fault from.
type draw struct {
	shape  Shape
	random *rand.Rand
	roles  map[string]string
	// servers names every server once, as the target is named.
	servers            Names
	target, mode, port string
}

func (d *draw) aim(aim string) {
	if _, err := strconv.Atoi(aim); err == nil {
		d.servers, d.target = nil, aim
		for id := range d.shape.Servers + d.shape.Observers {
			d.servers = append(d.servers, strconv.Itoa(id+1))
		}
		return
	}
	d.servers = sortedKeys(d.roles)
	// Faults on the leader are the telling ones, so it gets half of them however many follow.
	if aim == anyServer && d.random.IntN(2) == 0 {
		aim = Leader
	}
	d.target = pick(d.random, slices.DeleteFunc(slices.Clone(d.servers), func(name string) bool {
		return d.roles[name] != aim && (aim != anyServer || d.roles[name] == Leader)
	})...)
}

// targetFirst returns every server: the target, then the others in random order.
func (d *draw) targetFirst() Names {
	others := slices.DeleteFunc(shuffled(d.random, d.servers), func(name string) bool { return name == d.target })
	return append(Names{d.target}, others...)
}

// between draws a duration from a range of milliseconds.
func (d *draw) between(least, most int) time.Duration {
	return time.Duration(least+d.random.IntN(most-least+1)) * time.Millisecond
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func shuffled[T any](random *rand.Rand, items []T) []T {
	items = slices.Clone(items)
	random.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items
}
