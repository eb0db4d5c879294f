package campaign

import (
	"cmp"
	"errors"
	"slices"
	"sort"
	"time"

	"github.com/zkcheck/zkcheck/history"
	"github.com/zkcheck/zkcheck/report"
	"github.com/zkcheck/zkcheck/workload"
)

// availabilitySlot is the stretch within which a client must get something done to count as served.
const availabilitySlot = 250 * time.Millisecond

// span is a stretch of a run.
type span struct{ start, end time.Duration }

// errand is a reader's or writer's whole effort, from its first attempt to its success.
type errand struct {
	span
	server int16
}

// measureStrategy takes the costs of a strategy from its history, whose times it alters.
func measureStrategy(h *history.History, strategy workload.Strategy, servers int) (report.ReadStrategy, error) {
	costs := report.ReadStrategy{Name: strategy.Name, About: strategy.About, Dir: strategy.Name}
	partition := faultSpan(h)
	node, started := h.Paths.Lookup(workload.DefaultRoot + workload.StrategyNode)
	if !started || partition.end-partition.start < availabilitySlot {
		return costs, errors.New("its run did not get through the partition")
	}

	var lags []time.Duration
	seen := sightingsOf(h, servers)
	for i := range h.Ops {
		write := &h.Ops[i]
		if write.F != history.Write || write.Path != node || write.Outcome != history.Succeeded {
			continue
		}
		last := seen.everywhere(write)
		if last != nil {
			lags = append(lags, last.End-write.End)
		}
		// Such a writer tells nobody of its write until it is everywhere.
		if strategy.WaitsForAll && last == nil {
			write.Outcome = history.Unknown
		} else if strategy.WaitsForAll {
			write.Return, write.End = last.Return, last.End
		}
	}
	costs.Visibility = report.NewPercentiles(lags)

	backdateReads(h)
	for i, staleness := range report.StaleReads(h) {
		if read := &h.Ops[i]; read.F == history.Read && read.Audit == 0 {
			costs.StaleReads++
			costs.WorstStaleness.Time = max(costs.WorstStaleness.Time, staleness.Time)
			costs.WorstStaleness.Versions = max(costs.WorstStaleness.Versions, staleness.Versions)
		}
	}
	reads, writes := errands(h, history.Read, node), errands(h, history.Write, node)
	costs.Reads = len(reads)
	costs.ReadLatency, costs.ReadAvailability = latency(reads), availability(reads, partition, servers)
	costs.WriteLatency, costs.WriteAvailability = latency(writes), availability(writes, partition, servers)
	return costs, nil
}

// backdateReads makes each read begin with the sync or barrier before it, which is the
// moment from which it is meant to be fresh.
func backdateReads(h *history.History) {
	previous := map[int32]*history.Op{}
	for i := range h.Ops {
		op := &h.Ops[i]
		if before := previous[op.Process]; op.F == history.Read && before != nil && before.F != history.Read {
			op.Call, op.Start = before.Call, before.Start
		}
		previous[op.Process] = op
	}
}

func faultSpan(h *history.History) (fault span) {
	for _, note := range h.Notes {
		if note.Type == history.FaultNote && note.Event.Event == history.Started {
			fault.start = note.Time
		} else if note.Type == history.FaultNote && note.Event.Event == history.Healed {
			fault.end = note.Time
		}
	}
	return fault
}

// sightings holds, for each server, the looks at which it first showed each newer write.
type sightings [][]*history.Op

func sightingsOf(h *history.History, servers int) sightings {
	var looks []*history.Op
	for i := range h.Ops {
		if op := &h.Ops[i]; op.F == history.Exists && op.Outcome == history.Succeeded {
			looks = append(looks, op)
		}
	}
	slices.SortFunc(looks, func(a, b *history.Op) int { return cmp.Compare(a.Return, b.Return) })
	seen := make(sightings, servers)
	for _, look := range looks {
		if shown := &seen[look.Server-1]; len(*shown) == 0 || (*shown)[len(*shown)-1].Mzxid < look.Mzxid {
			*shown = append(*shown, look)
		}
	}
	return seen
}

// everywhere returns the operation by whose end write was acknowledged and every server had
// shown it, or nil if some server never did.
func (s sightings) everywhere(write *history.Op) *history.Op {
	last := write
	for _, shown := range s {
		i := sort.Search(len(shown), func(i int) bool { return shown[i].Mzxid >= write.Zxid })
		if i == len(shown) {
			return nil
		}
		if shown[i].Return > last.Return {
			last = shown[i]
		}
	}
	return last
}

// errands returns each success of f on node, with the syncs, barriers and failures before it.
func errands(h *history.History, f history.Func, node history.Symbol) (done []errand) {
	began := map[int32]time.Duration{}
	for i := range h.Ops {
		op := &h.Ops[i]
		start, pending := began[op.Process]
		if !pending {
			start = op.Start
		}
		began[op.Process] = start
		if op.F == f && op.Path == node && op.Outcome == history.Succeeded && op.Audit == 0 {
			done = append(done, errand{span{start, op.End}, op.Server})
			delete(began, op.Process)
		}
	}
	return done
}

// latency allows for coordinated omission: a stalled client makes no requests, so a long
// stall would be one sample. Those that it would have made count with the wait they faced.
func latency(errands []errand) report.Percentiles {
	var samples []time.Duration
	for _, e := range errands {
		samples = append(samples, e.end-e.start)
	}
	usualGap := workload.StrategyPace + report.NewPercentiles(samples).P50
	for _, e := range errands {
		for wait := e.end - e.start - usualGap; wait >= usualGap; wait -= usualGap {
			samples = append(samples, wait)
		}
	}
	return report.NewPercentiles(samples)
}

// availability is the share of the partition's slots, over all servers, in which that
// server's client finished an errand that it began within the partition.
func availability(errands []errand, partition span, servers int) float64 {
	slots := int((partition.end - partition.start) / availabilitySlot)
	served := map[[2]int]bool{}
	for _, e := range errands {
		if slot := int((e.end - partition.start) / availabilitySlot); e.start >= partition.start && slot < slots {
			served[[2]int{int(e.server), slot}] = true
		}
	}
	return float64(len(served)) / float64(slots*servers)
}
