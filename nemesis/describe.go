package nemesis

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/zkcheck/zkcheck/history"
)

// describe puts a step into words, with servers by their ids as the logs and findings have them.
func (r *Runner) describe(s Step) string {
	if s.Note != "" {
		return r.describeAction(s) + ": " + s.Note
	}
	return r.describeAction(s)
}

func (r *Runner) describeAction(s Step) string {
	if op, isOperation := s.operation(); isOperation {
		return r.describeOperation(s, op)
	}
	switch {
	case len(s.Roles) > 0:
		return "Name the servers by role"
	case s.Fault != "":
		return r.describeFault(s)
	case s.Heal != "":
		return r.describeHeal(s.Heal)
	case s.Wait == WaitPacket:
		return "Wait for " + r.describePacket(PacketRef{Packet: []string{s.Packet}, From: s.From, To: s.To})
	case s.Wait == WaitFault:
		return "Wait for the armed fault to fire"
	case s.Wait != "":
		return "Wait until " + fmt.Sprintf(conditions[s.Wait].words, r.describeServers(s.Servers, "all servers"))
	case s.Sleep > 0:
		return "Let " + s.Sleep.String() + " pass"
	case s.Workload != "":
		return strings.ToUpper(s.Workload[:1]) + s.Workload[1:] + " the " + r.scenario.Workload + " workload"
	case len(s.Audit) > 0 && len(r.faults) > 0:
		return "Heal everything and audit " + r.describeServers(s.Audit, "")
	case len(s.Audit) > 0:
		return "Audit " + r.describeServers(s.Audit, "")
	case len(s.Backup) > 0:
		return "Back up " + r.describeServers(s.Backup, "")
	case s.Connect != "":
		return s.Connect + " connects to " + r.describeServers(Names{s.Server}, "")
	case s.Move != "" && s.DropZxidGuard:
		return s.Move + " moves to " + r.describeServers(Names{s.Server}, "") + ", hiding the last zxid it saw"
	case s.Move != "":
		return s.Move + " moves to " + r.describeServers(Names{s.Server}, "")
	}
	return s.Close + " closes its session"
}

func (r *Runner) describeOperation(s Step, op history.Event) string {
	who := cmp.Or(s.Client, "A client of "+r.describeServers(Names{s.Server}, ""))
	switch {
	case op.F == history.Create && s.Count > 0:
		return fmt.Sprintf("%s creates %d nodes, %s-*", who, s.Count, op.Path)
	case op.F == history.Write && s.Count > 0:
		return fmt.Sprintf("%s writes to %s %d times", who, op.Path, s.Count)
	case op.F == history.Write:
		return fmt.Sprintf("%s writes %s to %s", who, cmp.Or(s.Value, "a new value"), op.Path)
	case op.F == history.Create && s.Value != "":
		return fmt.Sprintf("%s creates %s with %s", who, op.Path, s.Value)
	case op.F == history.Children:
		return who + " lists " + op.Path
	}
	return fmt.Sprintf("%s %ss %s", who, op.F, op.Path)
}

func (r *Runner) describeFault(s Step) string {
	if ref := s.trigger(); ref != nil {
		return fmt.Sprintf("%s %s %s", r.describeEffect(s), s.side(), r.describePacket(*ref))
	}
	return r.describeEffect(s)
}

func (s Step) side() string {
	if s.Before != nil {
		return "just before"
	}
	return "just after"
}

func (r *Runner) describeEffect(s Step) string {
	var words string
	switch s.Fault {
	case FaultCut, FaultDelay:
		links := "the links between %s and %s"
		if s.OneWay || s.Mode == ModeHalfOpen {
			links = "the links from %s to %s"
		}
		words = fmt.Sprintf(links, r.describeServers(s.From, ""), r.describeServers(s.To, "the others"))
		if s.Fault == FaultCut {
			words = "Cut " + words
		} else {
			words = fmt.Sprintf("Delay %s by %s to %s", words, s.Delay, s.Delay+s.Jitter)
		}
	case FaultPartition:
		var groups []string
		for _, group := range s.Groups {
			groups = append(groups, "["+r.describeServers(group, "")+"]")
		}
		words = "Allow traffic only within " + cmp.Or(strings.Join(groups, " and "), "each server")
	default:
		words = fmt.Sprintf(faultKinds[s.Fault].words, r.describeServers(s.Servers, ""))
	}
	if slices.Contains(faultKinds[s.Fault].options.takes, "mode") {
		manner := cmp.Or(s.Mode, ModeSilence)
		if s.Port != "" {
			manner += ", " + s.Port + " port only"
		}
		words += " (" + manner + ")"
	}
	if s.Replace {
		words += ", in place of other faults"
	}
	if s.RestartAs != "" {
		words += ", to restart on the " + s.RestartAs + " release"
	}
	return words
}

func (r *Runner) describeHeal(id string) string {
	if i := slices.IndexFunc(r.faults, func(f *fault) bool { return f.step.ID == id }); i >= 0 {
		return fmt.Sprintf("Heal %q", r.describeFault(r.faults[i].step))
	}
	return "Heal " + id
}

func (r *Runner) describePacket(ref PacketRef) string {
	words := strings.Join(ref.Packet, " or ")
	if len(ref.From) > 0 {
		words += " from " + r.describeServers(ref.From, "")
	}
	if len(ref.To) > 0 {
		words += " to " + r.describeServers(ref.To, "")
	}
	return words
}

func (r *Runner) describeServers(names Names, otherwise string) string {
	var ids, roles []string
	for _, name := range names {
		_, notID := strconv.Atoi(name)
		switch id, bound := r.names[name]; {
		case bound:
			ids = append(ids, strconv.Itoa(id))
		case notID == nil:
			ids = append(ids, name)
		case name == All:
			roles = append(roles, "all servers")
		case name == Follower || name == Observer:
			roles = append(roles, "one "+name)
		default:
			roles = append(roles, "the "+name)
		}
	}
	slices.SortFunc(ids, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	if len(ids) == 1 {
		roles = append(roles, "server "+ids[0])
	} else if len(ids) > 1 {
		roles = append(roles, "servers "+strings.Join(ids[:len(ids)-1], ", ")+" and "+ids[len(ids)-1])
	}
	return cmp.Or(strings.Join(roles, " and "), otherwise)
}

// describeBindings says which servers a step has just named.
func (r *Runner) describeBindings(s Step) string {
	var parts []string
	for _, name := range sortedKeys(s.Roles) {
		parts = append(parts, fmt.Sprintf("%s is %s %d", name, s.Roles[name], r.names[name]))
	}
	if s.As != "" {
		parts = append(parts, fmt.Sprintf("%s is leader %d", s.As, r.names[s.As]))
	}
	return strings.Join(parts, ", ")
}

func describeRead(done history.Event) string {
	if done.Error == history.NoNode {
		return fmt.Sprintf("no such node from server %d", done.Server)
	}
	return fmt.Sprintf("%s from server %d", done.Value.Value, done.Server)
}

func describeOutcome(done history.Event) string {
	if done.Type == history.OK {
		return OutcomeOK
	}
	return fmt.Sprintf("%s (%s)", outcomeOf(done), done.Error)
}
