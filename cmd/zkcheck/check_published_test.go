package main

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/zkcheck/zkcheck/checker"
	"github.com/zkcheck/zkcheck/history"
)

func assertPublishedVerdict(t *testing.T, path string, linearizable bool) {
	t.Helper()
	h, err := history.LoadFile(path, history.LoadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	want := checker.Fail
	if linearizable {
		want = checker.Pass
	}
	if result := checker.Check(t.Context(), h, checker.Options{}); result.Verdict != want {
		t.Errorf("%s: got %s %q, want %s", path, result.Verdict, result.Reasons, want)
	}
}

// The logs and their verdicts are read from Porcupine's module, and not copied here.
func TestCheckAgreesOnEtcdLogs(t *testing.T) {
	out, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/anishathalye/porcupine").Output()
	if err != nil {
		t.Fatal(err)
	}
	dir := strings.TrimSpace(string(out))
	source, err := os.ReadFile(filepath.Join(dir, "porcupine_test.go"))
	if err != nil {
		t.Fatal(err)
	}
	verdicts := regexp.MustCompile(`(?m)^func TestEtcdJepsen(\d+).*\n\s*checkJepsen\(t, \d+, (\w+)\)`).
		FindAllStringSubmatch(string(source), -1)
	if len(verdicts) != 102 {
		t.Fatalf("found %d verdicts, want 102", len(verdicts))
	}
	for _, v := range verdicts {
		assertPublishedVerdict(t, filepath.Join(dir, "test_data", "jepsen", "etcd_"+v[1]+".log"), v[2] == "true")
	}
}

// Knossos's histories have a licence of their own, so they are kept outside the project.
func TestCheckAgreesOnKnossosHistories(t *testing.T) {
	dir := cmp.Or(os.Getenv("ZKCHECK_JEPSEN_HISTORIES"), "../../../shared/jepsen")
	for folder, linearizable := range map[string]bool{"linearizable": true, "not-linearizable": false} {
		paths, _ := filepath.Glob(filepath.Join(dir, folder, "*.edn"))
		if len(paths) == 0 {
			missing := t.Skipf
			if os.Getenv("CI") != "" {
				missing = t.Fatalf
			}
			missing("no histories in %s: set ZKCHECK_JEPSEN_HISTORIES to the folder above it", filepath.Join(dir, folder))
		}
		for _, path := range paths {
			assertPublishedVerdict(t, path, linearizable)
		}
	}
}
