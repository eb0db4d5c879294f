package campaign

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/zkcheck/zkcheck/checker"
	"github.com/zkcheck/zkcheck/ensemble/ensembletest"
	"github.com/zkcheck/zkcheck/history"
	"github.com/zkcheck/zkcheck/internal/backends"
	"github.com/zkcheck/zkcheck/nemesis"
)

// mustRun runs spec, locally and on the tests' release unless it says otherwise.
func mustRun(ctx context.Context, t *testing.T, spec Spec) *Outcome {
	t.Helper()
	if len(spec.Connect) == 0 {
		if spec.Backend == "" {
			spec.Backend = backends.Local
		}
		if spec.Release == "" {
			spec.Release = ensembletest.Release
		}
		ensembletest.Need(t, spec.Backend, spec.Release)
	}
	if spec.Out == "" {
		spec.Out = t.TempDir()
	}
	outcome, err := Run(ctx, spec, nil)
	if err != nil {
		t.Fatal(err)
	}
	return outcome
}

func wantResult(t *testing.T, r *checker.Result, verdict checker.Verdict, statuses map[checker.Guarantee]checker.Status) {
	t.Helper()
	if r.Verdict != verdict {
		t.Errorf("verdict %s, want %s; reasons %q", r.Verdict, verdict, r.Reasons)
	}
	for _, g := range r.Guarantees {
		if want, given := statuses[g.Name]; given && g.Status != want {
			t.Errorf("%s is %s, want %s", g.Name, g.Status, want)
		}
	}
	for i := 0; t.Failed() && i < len(r.Findings); i++ {
		t.Log(r.Findings[i].Story)
	}
}

func mustParse(t *testing.T, text string) *nemesis.Scenario {
	t.Helper()
	scenario, err := nemesis.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return scenario
}

func TestMonotonicReadsHoldAndLinearizabilityFails(t *testing.T) {
	for _, backend := range []string{backends.Local, backends.Docker} {
		t.Run(backend, func(t *testing.T) {
			outcome := mustRun(t.Context(), t, Spec{Backend: backend, Duration: 3 * time.Second, Seed: 1})
			wantResult(t, outcome.Result, checker.Pass, map[checker.Guarantee]checker.Status{
				checker.MonotonicReads: checker.Held, checker.Linearizability: checker.Violated,
			})
			if stats := outcome.Result.Stats; stats.Faults == 0 || stats.ConfirmedFaults != stats.Faults {
				t.Errorf("%d of %d faults took effect", stats.ConfirmedFaults, stats.Faults)
			}
			replay := mustRun(t.Context(), t, Spec{Backend: backend, Scenario: filepath.Join(outcome.Dir, ScenarioFile)})
			if got, want := replay.Result.Stats.Faults, outcome.Result.Stats.Faults; got != want || replay.Result.Verdict != checker.Pass {
				t.Errorf("the replay is %s with %d faults, want a pass with %d", replay.Result.Verdict, got, want)
			}
		})
	}
}

// The stable suites are used for the bugs because their versions do not move.
func TestBuiltinScenarios(t *testing.T) {
	const zk380, zk393 = "debian:bookworm", "debian:trixie"
	for _, c := range []struct {
		scenario, release, backend string
		verdict                    checker.Verdict
		guarantee                  checker.Guarantee
		status                     checker.Status
	}{
		{"stale-follower", "debian:bullseye", backends.Local, checker.Pass, checker.Linearizability, checker.Violated},
		{"stale-follower", zk393, backends.Docker, checker.Pass, checker.MonotonicReads, checker.Held},
		{"deposed-leader", zk393, backends.Local, checker.Pass, checker.SyncReads, checker.Violated},
		{"control-no-zxid-guard", zk393, backends.Local, checker.Fail, checker.MonotonicReads, checker.Violated},
		{"control-no-zxid-guard", zk380, backends.Docker, checker.Fail, checker.MonotonicReads, checker.Violated},
		{"control-wiped-disk", zk393, backends.Docker, checker.Fail, checker.Durability, checker.Violated},
		{"interrupted-sync", zk380, backends.Local, checker.Fail, checker.Durability, checker.Violated},
		{"interrupted-sync", zk393, backends.Local, checker.Pass, checker.Durability, checker.Held},
		{"commit-log-hole", zk393, backends.Local, checker.Fail, checker.Convergence, checker.Violated},
		{"commit-log-hole", zk380, backends.Local, checker.Pass, checker.Convergence, checker.Held},
		{"stranded-epoch", zk393, backends.Local, checker.Fail, checker.Recovery, checker.Violated},
		{"dirty-snapshot", zk393, backends.Local, checker.Fail, checker.Convergence, checker.Violated},
	} {
		t.Run(c.scenario+"/"+c.release+"/"+c.backend, func(t *testing.T) {
			result := mustRun(t.Context(), t, Spec{Scenario: c.scenario, Release: c.release, Backend: c.backend}).Result
			wantResult(t, result, c.verdict, map[checker.Guarantee]checker.Status{c.guarantee: c.status})
			if c.scenario == "stale-follower" && result.Stats.RefusedMoves != 1 {
				t.Errorf("%d refused moves, want 1", result.Stats.RefusedMoves)
			}
		})
	}
}

// No release is free of dirty-snapshot, so its clean case is the same steps with a write in
// the new epoch: the old leader then gets a snapshot in place of TRUNC.
func TestDirtySnapshotIsCleanOnceTheNewEpochHasAWrite(t *testing.T) {
	scenario, err := nemesis.Load("dirty-snapshot")
	if err != nil {
		t.Fatal(err)
	}
	scenario.Steps = slices.Insert(scenario.Steps, len(scenario.Steps)-1, nemesis.Step{Create: "/later", Server: "F"})
	wantResult(t, mustRun(t.Context(), t, Spec{Script: scenario, Release: "debian:trixie"}).Result,
		checker.Pass, map[checker.Guarantee]checker.Status{checker.Convergence: checker.Held})
}

// This is about the nemesis. Real bugs may strike under these faults, so the verdict is open.
func TestEveryKindOfFaultTakesEffectAndHeals(t *testing.T) {
	scenario := mustParse(t, `
workload: register
steps:
- workload: start
- roles: {L: leader, F: follower, G: follower}
- backup: F
- {fault: expire-session, servers: F}
- {fault: move-session, servers: F}
- {fault: drop-reply, servers: F}
- {fault: delay, from: G, delay: 5ms, jitter: 5ms}
- {fault: cut-clients, servers: G}
- {fault: cut, from: F, to: L, one-way: true, port: quorum}
- {sleep: 1s}
- {fault: partition, groups: [[L, G]], mode: reset, replace: true}
- {fault: kill, servers: receiver, before: {packet: NEWLEADER}}
- {fault: pause, servers: G, replace: true}
- {wait: fault}
- {heal: all}
- {wait: quorum}
- {fault: tear-log, servers: F}
- {fault: restore, servers: F}
- {fault: wipe, servers: F}
- {heal: all}
- {wait: quorum}
- {fault: isolate, servers: leader, mode: half-open}
- {audit: all}`)
	for _, backend := range []string{backends.Local, backends.Docker} {
		t.Run(backend, func(t *testing.T) {
			outcome := mustRun(t.Context(), t, Spec{Backend: backend, Script: scenario, Rate: 300})
			h, _, err := checkFolder(t.Context(), outcome.Dir)
			if err != nil {
				t.Fatal(err)
			}
			stages := map[string][]string{}
			for _, note := range h.Notes {
				if note.Type == history.FaultNote {
					stages[note.Name] = append(stages[note.Name], note.Event.Event)
				} else if note.Event.Event == history.Unreached || note.Event.Event == history.Unserved {
					t.Errorf("%s: %s", note.Event.Event, note.Detail)
				}
			}
			for _, step := range scenario.Steps {
				if want := []string{history.Started, history.Confirmed, history.Healed}; step.Fault != "" && !slices.Equal(stages[step.Fault], want) {
					t.Errorf("%s went through %v", step.Fault, stages[step.Fault])
				}
			}
		})
	}
}

func TestTheManualsExampleScenarioRuns(t *testing.T) {
	page, err := os.ReadFile("../docs/scenarios.md")
	if err != nil {
		t.Fatal(err)
	}
	_, example, _ := strings.Cut(string(page), "```yaml")
	example, _, _ = strings.Cut(example, "```")
	wantResult(t, mustRun(t.Context(), t, Spec{Script: mustParse(t, example)}).Result,
		checker.Pass, map[checker.Guarantee]checker.Status{checker.Durability: checker.Held})
}

func TestAnAuditFollowsTheLastFaultUnlessDeclined(t *testing.T) {
	const kill = "- {fault: kill, servers: 1}\n"
	for file, want := range map[string]int{
		"steps:\n" + kill: 2, "steps:\n- audit: all\n" + kill: 3, "steps:\n" + kill + "- audit: all\n": 2,
		"final-audit: false\nsteps:\n" + kill: 1, "steps:\n- sleep: 1s\n": 1,
	} {
		if p, err := (Spec{Script: mustParse(t, file)}).plan(); err != nil || len(p.scenario.Steps) != want {
			t.Errorf("%q: %v, want %d steps", file, err, want)
		}
	}
}

func TestUnreachedStepIsNamedAndNeverAPass(t *testing.T) {
	for steps, want := range map[string]string{
		"- {wait: packet, packet: SNAP, timeout: 100ms}":      "step 2 (Wait for SNAP): not reached within 100ms",
		"- {fault: kill, servers: 1, after: {packet: TRUNC}}": "step 2 (Kill server 1 just after TRUNC): the packet never came",
	} {
		result := mustRun(t.Context(), t, Spec{Script: mustParse(t, "steps:\n- {create: /a, server: 1}\n"+steps+"\n- audit: all")}).Result
		wantResult(t, result, checker.Inconclusive, map[checker.Guarantee]checker.Status{checker.Durability: checker.Held})
		if !strings.Contains(strings.Join(result.Reasons, "\n"), want) {
			t.Errorf("reasons %q lack %q", result.Reasons, want)
		}
	}
}

func TestInterruptedRunIsHealedAndChecked(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	dir := t.TempDir()
	go func() {
		defer interrupt()
		for ctx.Err() == nil {
			if text, _ := os.ReadFile(filepath.Join(dir, HistoryFile)); strings.Contains(string(text), `"`+history.Confirmed+`"`) {
				return
			}
			time.Sleep(100 * time.Millisecond)
		}
	}()
	outcome := mustRun(ctx, t, Spec{Duration: time.Hour, Rate: 500, Out: dir})
	if !outcome.Interrupted || outcome.Result.Verdict == checker.Fail || outcome.Result.Stats.OK == 0 {
		t.Errorf("interrupted %t, %s, %+v", outcome.Interrupted, outcome.Result.Verdict, outcome.Result.Stats)
	}
	if _, err := nemesis.Load(filepath.Join(dir, ScenarioFile)); err != nil {
		t.Error(err)
	}
}

func TestServersThatTurnClientsAwayAreAFailedSetUp(t *testing.T) {
	ensembletest.Need(t, backends.Local, ensembletest.Release)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	outcome, err := Run(ctx, Spec{
		Release: ensembletest.Release, Backend: backends.Local, Settings: map[string]string{"maxClientCnxns": "1"}, Clients: 30, Out: t.TempDir(),
	}, nil)
	if err == nil {
		t.Errorf("got the verdict %s, want an error", outcome.Result.Verdict)
	}
}

func TestOwnEnsembleIsLeftAsItWas(t *testing.T) {
	e := ensembletest.Start(t, ensembletest.Options{})
	conn, _, err := zk.Connect([]string{e.ClientAddr(1)}, time.Minute, zk.WithLogInfo(false))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if _, err := conn.Create("/zkcheck", []byte("theirs"), 0, zk.WorldACL(zk.PermAll)); err != nil {
		t.Fatal(err)
	}
	result := mustRun(t.Context(), t, Spec{Connect: []string{e.ClientAddr(1), e.ClientAddr(2), e.ClientAddr(3)}, Duration: 2 * time.Second}).Result
	wantResult(t, result, checker.Pass, map[checker.Guarantee]checker.Status{checker.MonotonicReads: checker.Held})
	if _, err := conn.Sync("/"); err != nil {
		t.Fatal(err)
	}
	children, _, err := conn.Children("/")
	slices.Sort(children)
	if _, stat, _ := conn.Get("/zkcheck"); err != nil || !slices.Equal(children, []string{"zkcheck", "zookeeper"}) || stat.Version+stat.Cversion != 0 {
		t.Errorf("the root holds %q (%v), and their node is at %+v", children, err, stat)
	}
}

func TestCommandQuotesUsersText(t *testing.T) {
	p, err := Spec{Release: "3.9.5", Seed: 7, Settings: map[string]string{"note": "it's $HOME"}}.plan()
	if err != nil {
		t.Fatal(err)
	}
	const want = `zkcheck run --zookeeper 3.9.5 --backend local --zk-config 'note=it'\''s $HOME' --workload register --faults partition-follower --duration 10s --seed 7`
	if got := p.command(backends.Local, ScenarioFile); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
