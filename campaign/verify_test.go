package campaign

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/zkcheck/zkcheck/checker"
	"github.com/zkcheck/zkcheck/nemesis"
	"github.com/zkcheck/zkcheck/report"
)

const newer, older = "3.9.3", "3.8.0"

// verdicts gives, by "RELEASE TEST", a letter for each successive run: pass, fail, inconclusive
// or error. The last one repeats. Left out, controls fail and all else passes.
type verdicts map[string]string

func (v verdicts) of(_ context.Context, spec Spec, before int) (checker.Verdict, error) {
	name := spec.Scenario + spec.Workload
	if spec.UpgradeTo != "" {
		name = "upgrade"
	}
	letters := v[spec.Release+" "+name]
	if letters == "" && strings.HasPrefix(name, "control-") {
		letters = "f"
	} else if letters == "" {
		letters = "p"
	}
	verdict, known := map[byte]checker.Verdict{'p': checker.Pass, 'f': checker.Fail, 'i': checker.Inconclusive}[letters[min(before, len(letters)-1)]]
	if !known {
		return "", errors.New("no quorum")
	}
	return verdict, nil
}

func verifyWith(ctx context.Context, t *testing.T, servers *scriptedRig, baselineRelease string) *report.Summary {
	t.Helper()
	batch, err := servers.rig().verify(ctx, Verification{BatchOptions: BatchOptions{Out: t.TempDir(), Parallel: 1}, Release: newer, Baseline: baselineRelease, Seed: 7}, nil)
	if err != nil {
		t.Fatal(err)
	}
	stored, err := report.ReadSummary(filepath.Join(batch.Dir, report.ResultFile))
	if err != nil {
		t.Fatal(err)
	}
	return stored
}

func TestVerifyMarks(t *testing.T) {
	for _, c := range []struct {
		name     string
		verdicts verdicts
		want     checker.Verdict
		marks    string
		warning  string
	}{
		{"all clean", nil, checker.Pass, "", ""},
		{"one of each", verdicts{"3.9.3 commit-log-hole": "f", "3.8.0 interrupted-sync": "f", "3.9.3 dirty-snapshot": "f", "3.8.0 dirty-snapshot": "f"},
			checker.Fail, "commit-log-hole=new dirty-snapshot=shared interrupted-sync=fixed", ""},
		{"the baseline was lucky", verdicts{"3.9.3 dirty-snapshot": "f", "3.8.0 dirty-snapshot": "pf"}, checker.Pass, "dirty-snapshot=shared", "passed at first"},
		{"the candidate was lucky", verdicts{"3.9.3 dirty-snapshot": "pf", "3.8.0 dirty-snapshot": "f"}, checker.Pass, "dirty-snapshot=shared", "passed at first"},
		{"the baseline is undecided", verdicts{"3.9.3 dirty-snapshot": "f", "3.8.0 dirty-snapshot": "i"}, checker.Inconclusive, "dirty-snapshot=unclear", "run again"},
		{"a new symptom by chance", verdicts{"3.9.3 set": "fp"}, checker.Fail, "set=new", ""},
		{"a rare bug in both", verdicts{"3.9.3 set": "fp", "3.8.0 set": "pppf"}, checker.Pass, "set=shared", "passed at first"},
		{"a known symptom by chance", verdicts{"3.9.3 set": "f", "3.8.0 interrupted-sync": "f"}, checker.Inconclusive, "interrupted-sync=fixed set=unclear", ""},
		{"chance proves no fix", verdicts{"3.8.0 set": "f"}, checker.Pass, "", ""},
		{"the upgrade fails", verdicts{"3.8.0 upgrade": "f"}, checker.Fail, "mixed=new", ""},
		{"one retry", verdicts{"3.9.3 lock": "ip", "3.9.3 set": "ep"}, checker.Pass, "", "run again"},
		{"no second retry", verdicts{"3.9.3 lock": "iip"}, checker.Inconclusive, "", "run again"},
		{"a control stays quiet", verdicts{"3.9.3 control-no-zxid-guard": "p"}, checker.Inconclusive, "", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			summary := verifyWith(t.Context(), t, &scriptedRig{verdict: c.verdicts.of}, older)
			var marks []string
			for _, row := range summary.Rows {
				if name := row.Name; row.Mark != "" {
					if row.Random {
						name = row.Workload
					}
					marks = append(marks, fmt.Sprintf("%s=%s", name, row.Mark))
				}
			}
			if got := strings.Join(marks, " "); summary.Verdict != c.want || got != c.marks {
				t.Errorf("%s with %q, want %s with %q; reasons: %q", summary.Verdict, got, c.want, c.marks, summary.Reasons)
			}
			if got := strings.Join(summary.Warnings, "\n"); (got == "") != (c.warning == "") || !strings.Contains(got, c.warning) {
				t.Errorf("warnings %q, want %q", got, c.warning)
			}
		})
	}
}

func TestVerifyAloneFailsOnAnyViolation(t *testing.T) {
	servers := &scriptedRig{verdict: verdicts{"3.9.3 dirty-snapshot": "f"}.of}
	if summary := verifyWith(t.Context(), t, servers, ""); summary.Verdict != checker.Fail {
		t.Errorf("verdict %s, want fail", summary.Verdict)
	}
	if want := len(nemesis.BuiltinNames()) + len(nemesis.WorkloadNames()); len(servers.specs) != want {
		t.Errorf("%d runs, want %d: one for each scenario and workload", len(servers.specs), want)
	}
}

func TestVerifyGivesBothReleasesEveryFault(t *testing.T) {
	servers := &scriptedRig{verdict: verdicts{}.of}
	verifyWith(t.Context(), t, servers, older)
	loads, used := map[string][]string{}, []string{}
	for _, spec := range servers.specs {
		used = append(used, spec.Faults...)
		if spec.UpgradeTo != "" && (spec.Release != older || spec.UpgradeTo != newer) {
			t.Errorf("the upgrade goes from %s to %s", spec.Release, spec.UpgradeTo)
		} else if spec.UpgradeTo == "" && spec.Workload != "" {
			loads[spec.Release] = append(loads[spec.Release], fmt.Sprint(spec.Workload, spec.Faults, spec.Seed, spec.Servers))
		}
	}
	if diff := cmp.Diff(loads[older], loads[newer]); diff != "" || len(loads[newer]) != len(nemesis.WorkloadNames()) {
		t.Errorf("the releases did not both get every workload alike: %v", loads)
	}
	for _, recipe := range nemesis.Recipes() {
		if slices.Contains(used, recipe.Name) == recipe.Control {
			t.Errorf("%s: used is %t, and control is too", recipe.Name, recipe.Control)
		}
	}
}

func TestVerifyLeavesOutAnUnsupportedUpgrade(t *testing.T) {
	summary := verifyWith(t.Context(), t, &scriptedRig{verdict: verdicts{"3.4.13 upgrade": "f"}.of}, "3.4.13")
	if summary.Verdict != checker.Pass || len(summary.Warnings) != 1 || !strings.Contains(summary.Warnings[0], "No rolling upgrade") {
		t.Errorf("verdict %s with warnings %q, want a pass that says what it left out", summary.Verdict, summary.Warnings)
	}
}

func TestInterruptedVerifyNamesWhatWasNotRun(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	summary := verifyWith(ctx, t, &scriptedRig{verdict: func(_ context.Context, spec Spec, _ int) (checker.Verdict, error) {
		if spec.Release == newer {
			return checker.Fail, nil
		}
		interrupt()
		return checker.Pass, nil
	}}, older)
	if first := summary.Rows[0]; summary.Verdict != checker.Inconclusive || first.Mark != report.Unclear {
		t.Errorf("verdict %s and mark %q: a baseline that was cut short cannot make a violation new", summary.Verdict, first.Mark)
	}
	for _, want := range []string{"the verification was interrupted", summary.Rows[1].Name + " was not run"} {
		if !slices.Contains(summary.Reasons, want) {
			t.Errorf("reasons %q lack %q", summary.Reasons, want)
		}
	}
}
