package campaign

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/zkcheck/zkcheck/checker"
	"github.com/zkcheck/zkcheck/ensemble"
	"github.com/zkcheck/zkcheck/ensemble/release"
	"github.com/zkcheck/zkcheck/internal/backends"
	"github.com/zkcheck/zkcheck/internal/progress"
	"github.com/zkcheck/zkcheck/report"
)

const (
	// BatchRate is the load of each run of a verification or campaign, in operations a second.
	// It lets an ensemble fit on one core, and a lagging server catch up by DIFF, where more
	// can go wrong than in a snapshot.
	BatchRate = 500
	// MaxParallel bounds the number of ensembles at once.
	MaxParallel = 256

	runsFolder  = "runs"
	setUpFolder = "set-up"
)

// BatchOptions are those of every command that makes a planned set of runs.
type BatchOptions struct {
	Backend string
	// Parallel is how many ensembles run at once. Zero means as many as the machine bears.
	Parallel int
	// Out is the folder for the results. If empty, one is made below DefaultOut.
	Out string
}

func (o BatchOptions) check() error {
	if o.Parallel < 0 || o.Parallel > MaxParallel {
		return fmt.Errorf("--parallel must be from 1 to %d", MaxParallel)
	}
	return Spec{Backend: o.Backend}.Check()
}

// flags are the options that a repeat of the command needs.
func (o BatchOptions) flags() []string {
	if cmp.Or(o.Backend, backends.Auto) == backends.Auto {
		return nil
	}
	return []string{"--backend", o.Backend}
}

// Batch is a finished set of runs.
type Batch struct {
	Dir     string
	Summary *report.Summary
}

// rig is what starts servers. Tests of planning and bookkeeping put another in its place.
type rig struct {
	try func(ctx context.Context, base Spec, releases []string, dir string, printer *progress.Printer) (*readiness, error)
	run func(context.Context, Spec, *progress.Printer) (*Outcome, error)
}

var realRig = rig{tryReleases, Run}

// readiness is what starting each release once has shown.
type readiness struct {
	// backend is never auto: an engine that comes or goes must not move later runs elsewhere.
	backend string
	// versions are those that the servers reported.
	versions []string
}

// parallel is how many ensembles to run at once unless told otherwise.
func (r *readiness) parallel(servers int, rate float64) int {
	// Each ensemble takes one of the thirty or so networks that Docker has addresses for.
	const dockerNetworks = 24
	if r.backend == backends.Docker {
		return min(bearable(servers, rate), dockerNetworks)
	}
	return bearable(servers, rate)
}

// tryReleases fetches every release, then starts an ensemble of each, so that one that cannot
// work ends the command before any run. It leaves the servers' logs below dir only if it fails.
func tryReleases(ctx context.Context, base Spec, releases []string, dir string, printer *progress.Printer) (*readiness, error) {
	plans := make([]*plan, len(releases))
	for i, name := range releases {
		base.Release = name
		var err error
		if plans[i], err = base.plan(); err != nil {
			return nil, err
		}
		if err := fetch(ctx, plans[i], printer); err != nil {
			return nil, err
		}
	}
	dir = filepath.Join(dir, setUpFolder)
	ready := &readiness{backend: plans[0].Backend}
	for i, p := range plans {
		backend, err := backends.Open(ctx, ready.backend, nil)
		if err != nil {
			return nil, err
		}
		e, err := ensemble.Start(ctx, backend, p.ensembleConfig(filepath.Join(dir, strconv.Itoa(i+1))))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", p.release, err)
		}
		printer.Say(fmt.Sprintf("%s is ZooKeeper %s, and starts on the %s backend", p.release, e.Version(), backend.Name()))
		ready.backend, ready.versions = backend.Name(), append(ready.versions, e.Version())
		if err := e.Close(); err != nil {
			return nil, err
		}
	}
	return ready, os.RemoveAll(dir)
}

// bearable is how many ensembles of a size this machine, or the container that zkcheck is in,
// can run at once.
func bearable(servers int, rate float64) int {
	memory := uint64(math.MaxUint64)
	for _, limit := range []memlimit.Provider{memlimit.FromSystem, memlimit.FromCgroup} {
		if bytes, err := limit(); err == nil && bytes > 0 {
			memory = min(memory, bytes)
		}
	}
	return ensemblesFor(runtime.GOMAXPROCS(0), memory, servers, rate)
}

func ensemblesFor(cores int, memory uint64, servers int, rate float64) int {
	// zkcheck's own share, for recording and checking, counts as one more server.
	const memoryPerServer = 384 << 20
	coresEach := max(servers/3, 1)
	if rate == 0 || rate > 4*BatchRate {
		coresEach *= 2
	}
	byMemory := min(memory/memoryPerServer/uint64(servers+1), MaxParallel)
	return max(min(cores/coresEach, int(byMemory)), 1)
}

// pace follows runs made side by side, to say how long the rest will take.
type pace struct {
	parallel int
	began    time.Time

	mu            sync.Mutex
	total, done   int
	failed, timed int
	spent         time.Duration
}

func (p *pace) expect(runs int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.total += runs
}

func (p *pace) count(took time.Duration, failed bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.done++
	p.timed++
	p.spent += took
	if failed {
		p.failed++
	}
}

// usual is how long a run takes, or zero until one has ended.
func (p *pace) usual() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.spent / time.Duration(max(p.timed, 1))
}

// status is the progress line. The time left is at most what remains of budget, if that is set.
func (p *pace) status(budget time.Duration) string {
	usual, elapsed := p.usual(), time.Since(p.began)
	p.mu.Lock()
	defer p.mu.Unlock()
	line := fmt.Sprintf("%d of %d runs done, %d with a violation", p.done, p.total, p.failed)
	left := usual * time.Duration(p.total-p.done) / time.Duration(p.parallel)
	switch {
	case budget > 0 && (usual == 0 || budget-elapsed < left):
		return fmt.Sprintf("%s; %s of the budget left", line, max(budget-elapsed, 0).Round(time.Second))
	case usual > 0:
		return fmt.Sprintf("%s; about %s left", line, left.Round(time.Second))
	}
	return line
}

// describeOutcome is a run's verdict in a few words.
func describeOutcome(o *report.Outcome) string {
	switch {
	case len(o.Causes) > 0:
		return fmt.Sprintf("%s (%s)", o.Verdict, o.Causes[0].Guarantee)
	case len(o.Reasons) > 0:
		return fmt.Sprintf("%s (%s)", o.Verdict, o.Reasons[0])
	}
	return string(o.Verdict)
}

func shellLine(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = shellQuote(word)
	}
	return strings.Join(quoted, " ")
}

// releaseName is how a RELEASE argument that has been checked is shown and stored: in full,
// but without any password.
func releaseName(arg string) string {
	spec, _ := release.Parse(arg)
	return spec.String()
}

// cutShort reports whether ctx ended a run, which may be nil, before it proved anything. A
// violation stands however the run ended.
func cutShort(ctx context.Context, run *Outcome) bool {
	if run == nil {
		return ctx.Err() != nil
	}
	return run.Interrupted && run.Result.Verdict != checker.Fail
}

func is(o *report.Outcome, verdict checker.Verdict) bool { return o != nil && o.Verdict == verdict }
