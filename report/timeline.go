package report

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/zkcheck/zkcheck/history"
)

// These bound the page's size, whatever the run's.
const (
	maxBuckets     = 4000
	minBucket      = 5 * time.Millisecond
	maxSpans       = 2500 // of each kind
	maxServers     = 15
	maxLabelLength = 120
)

// timeline is the data that assets/timeline.js draws. Times are in seconds.
type timeline struct {
	Start    float64      `json:"start"`
	End      float64      `json:"end"`
	Bucket   float64      `json:"bucket"`
	Findings []span       `json:"findings"`
	Steps    []span       `json:"steps"`
	Faults   []span       `json:"faults"`
	Servers  []serverLane `json:"servers"`
	// The series have an entry per bucket. Operations count where they ended, and stale reads
	// where they began. Durations are in microseconds.
	OK            []int64 `json:"ok"`
	NotOK         []int64 `json:"notOk"`
	TotalLatency  []int64 `json:"totalLatency"`
	WorstLatency  []int64 `json:"worstLatency"`
	StaleReads    []int64 `json:"staleReads"`
	StaleTime     []int64 `json:"staleTime"`
	StaleVersions []int64 `json:"staleVersions"`
	// Abridged says that spans were left out.
	Abridged bool `json:"-"`

	whole period
}

type span struct {
	From  float64 `json:"from"`
	To    float64 `json:"to"`
	Kind  string  `json:"kind,omitempty"`
	Label string  `json:"label"`
	Text  string  `json:"text"`
}

type serverLane struct {
	ID    int    `json:"id"`
	Roles []span `json:"roles"`
	Syncs []span `json:"syncs"`
	// Zxids are [bucket, epoch, counter], one for each bucket in which the zxid changed.
	Zxids [][3]int64 `json:"zxids"`
}

// newTimeline returns nil for a history that takes no time.
func newTimeline(h *history.History, c *chronicle, findings []*finding) *timeline {
	whole := extent(h)
	if whole.to <= whole.from {
		return nil
	}
	t := &timeline{whole: whole, Start: whole.from.Seconds(), End: whole.to.Seconds()}
	t.Bucket = max((t.End-t.Start)/maxBuckets, minBucket.Seconds())
	t.addOperations(h)
	for _, f := range findings {
		if f.Evidence != nil {
			t.Findings = append(t.Findings, t.span(f.Evidence.witnessed, string(f.Tone), number(f.Number), f.Title))
		}
	}
	for i, s := range capped(t, c.steps) {
		end := forever
		if i+1 < len(c.steps) {
			end = c.steps[i+1].at
		}
		t.Steps = append(t.Steps, t.span(period{s.at, end}, "", number(s.number), s.label()+": "+s.words()))
	}
	for _, f := range capped(t, c.faults) {
		t.Faults = append(t.Faults, t.span(period{f.start, f.end}, "", join(" ", f.name, numbered("server", f.servers)), f.text()))
	}
	t.addServers(h, c)
	return t
}

func extent(h *history.History) period {
	p := period{forever, -forever}
	for i := range h.Ops {
		op := &h.Ops[i]
		p = period{min(p.from, op.Start), max(p.to, op.Start)}
		if op.Return != history.Never {
			p.to = max(p.to, op.End)
		}
	}
	for i := range h.Notes {
		p = period{min(p.from, h.Notes[i].Time), max(p.to, h.Notes[i].Time)}
	}
	return p
}

func capped[T step | *fault | *tenure | *zabSync](t *timeline, items []T) []T {
	t.Abridged = t.Abridged || len(items) > maxSpans
	return items[:min(len(items), maxSpans)]
}

func (t *timeline) span(p period, kind, label, text string) span {
	seconds := func(at time.Duration) float64 { return min(at, t.whole.to).Round(time.Microsecond).Seconds() }
	return span{seconds(p.from), seconds(p.to), kind, printable(clip(label, maxLabelLength)), printable(clip(text, maxLabelLength))}
}

func (t *timeline) bucket(at time.Duration) int {
	return max(0, min(len(t.OK)-1, int((float64(at)/1e9-t.Start)/t.Bucket)))
}

func (t *timeline) addOperations(h *history.History) {
	buckets := max(1, int(math.Ceil((t.End-t.Start)/t.Bucket)))
	for _, series := range []*[]int64{&t.OK, &t.NotOK, &t.TotalLatency, &t.WorstLatency, &t.StaleReads, &t.StaleTime, &t.StaleVersions} {
		*series = make([]int64, buckets)
	}
	for i := range h.Ops {
		switch op := &h.Ops[i]; {
		case op.Return == history.Never:
			t.NotOK[t.bucket(op.Start)]++
		case op.Outcome != history.Succeeded:
			t.NotOK[t.bucket(op.End)]++
		default:
			b, latency := t.bucket(op.End), (op.End - op.Start).Microseconds()
			t.OK[b]++
			t.TotalLatency[b] += latency
			t.WorstLatency[b] = max(t.WorstLatency[b], latency)
		}
	}
	for i, stale := range StaleReads(h) {
		b := t.bucket(h.Ops[i].Start)
		t.StaleReads[b]++
		t.StaleTime[b] = max(t.StaleTime[b], stale.Time.Microseconds())
		t.StaleVersions[b] = max(t.StaleVersions[b], int64(stale.Versions))
	}
}

func (t *timeline) addServers(h *history.History, c *chronicle) {
	lanes := map[int]*serverLane{}
	lane := func(id int) *serverLane {
		if lanes[id] == nil {
			lanes[id] = &serverLane{ID: id}
		}
		return lanes[id]
	}
	for _, r := range capped(t, c.roles) {
		label := r.role + when(r.serving() && r.epoch > 0, ", epoch "+number(int(r.epoch)))
		lane(r.server).Roles = append(lane(r.server).Roles, t.span(period{r.start, r.end}, r.role, label, label))
	}
	for _, s := range capped(t, c.syncs) {
		if s.kind != "" {
			lane(s.learner).Syncs = append(lane(s.learner).Syncs, t.span(period{s.start, s.start}, "", s.kind, s.text()))
		}
	}
	for id, zxids := range t.sampleZxids(h) {
		var last history.Zxid
		for b, z := range zxids {
			if z != 0 && z != last {
				lane(id).Zxids, last = append(lane(id).Zxids, [3]int64{int64(b), z.Epoch(), int64(uint32(z))}), z
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(lanes))[:min(len(lanes), maxServers)] {
		t.Servers = append(t.Servers, *lanes[id])
	}
}

// sampleZxids gives each server's zxid in each bucket: the highest in its replies to clients,
// or else the last that it reported when asked.
func (t *timeline) sampleZxids(h *history.History) map[int][]history.Zxid {
	samples := map[int][]history.Zxid{}
	slot := func(server int, at time.Duration) *history.Zxid {
		series := samples[server]
		if series == nil {
			if len(samples) == maxServers {
				return new(history.Zxid)
			}
			series = make([]history.Zxid, len(t.OK))
			samples[server] = series
		}
		return &series[t.bucket(at)]
	}
	for i := range h.Ops {
		if op := &h.Ops[i]; op.Server > 0 && op.Zxid > 0 && op.Outcome == history.Succeeded {
			z := slot(int(op.Server), op.End)
			*z = max(*z, op.Zxid)
		}
	}
	for _, n := range slices.Backward(h.Notes) {
		if n.Type == history.StatusNote || n.Type == history.RoleNote {
			z := slot(n.Server, n.Time)
			*z = cmp.Or(*z, n.Zxid)
		}
	}
	return samples
}
