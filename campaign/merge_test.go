package campaign

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/zkcheck/zkcheck/checker"
	"github.com/zkcheck/zkcheck/report"
)

func runShard(ctx context.Context, t *testing.T, servers *scriptedRig, text string, shard Shard) string {
	t.Helper()
	c := campaignOf(t, text)
	c.Shard = shard
	if _, err := servers.rig().campaign(ctx, c, nil); err != nil {
		t.Fatal(err)
	}
	return c.Out
}

func mustMerge(t *testing.T, want checker.Verdict, dirs ...string) *Batch {
	t.Helper()
	batch, err := Merge(dirs, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	if batch.Summary.Verdict != want {
		t.Fatalf("verdict %s, want %s; reasons: %q", batch.Summary.Verdict, want, batch.Summary.Reasons)
	}
	return batch
}

func TestMergedShardsEqualTheWhole(t *testing.T) {
	whole := (&scriptedRig{verdict: failsOnce}).mustRun(t.Context(), t, campaignOf(t, twelveRuns), checker.Fail, 12)
	var dirs []string
	for _, index := range []int{3, 1, 2} {
		dirs = append(dirs, runShard(t.Context(), t, &scriptedRig{verdict: failsOnce}, twelveRuns, Shard{index, 3}))
	}
	merged := mustMerge(t, checker.Fail, dirs...)
	if diff := cmp.Diff(whole.Summary.Rows, merged.Summary.Rows); diff != "" {
		t.Error(diff)
	}
	failed := slices.IndexFunc(merged.Summary.Rows, func(row report.Row) bool { return row.Outcome.Verdict == checker.Fail })
	link := merged.Summary.Rows[failed].Outcome.Dir + "/" + report.PageFile
	page, err := os.ReadFile(filepath.Join(merged.Dir, report.MarkdownFile))
	if err != nil || !strings.Contains(string(page), link) || !exists(filepath.Join(merged.Dir, link)) {
		t.Errorf("no working link to %s (%v) in:\n%s", link, err, page)
	}
}

func TestMergeNamesWhatIsMissing(t *testing.T) {
	shard := func(index int) string { return runShard(t.Context(), t, &scriptedRig{}, twelveRuns, Shard{index, 3}) }
	partial := mustMerge(t, checker.Inconclusive, shard(1), shard(3))
	if want := []string{"missing shard 2 of 3"}; !slices.Equal(partial.Summary.Reasons, want) {
		t.Errorf("reasons %q, want %q", partial.Summary.Reasons, want)
	}
	mustMerge(t, checker.Pass, partial.Dir, shard(2))

	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	stopped := runShard(ctx, t, &scriptedRig{}, twelveRuns, Shard{2, 3})
	reasons := mustMerge(t, checker.Inconclusive, partial.Dir, stopped).Summary.Reasons
	if want := []string{stopped + ": the campaign was interrupted"}; !slices.Equal(reasons, want) {
		t.Errorf("reasons %q, want %q", reasons, want)
	}
}

func TestMergeRefusesWhatDoesNotBelong(t *testing.T) {
	shard := func(text string, s Shard) string { return runShard(t.Context(), t, &scriptedRig{}, text, s) }
	holding := func(text string) string {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, manifestFile), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		return dir
	}
	first := shard(twelveRuns, Shard{1, 6})
	for dir, want := range map[string]string{
		first:                          "both hold shard 1 of 6",
		shard(twelveRuns, Shard{2, 4}): "one is split into 6 shards, and the other into 4",
		shard(twelveRuns+"duration: 1s", Shard{2, 6}): "they differ in duration",
		t.TempDir(): "is not the folder of a campaign",
		holding(`{"format":"zkcheck-campaign","version":2,"matrix":7}`): "upgrade zkcheck",
		holding(`{"format":"zkcheck-campaign","version":1}`):            "does not describe a campaign",
		holding(`{"format":`): "is damaged",
	} {
		out := filepath.Join(t.TempDir(), "merged")
		_, err := Merge([]string{first, dir}, out)
		wantError(t, err, want)
		if exists(out) {
			t.Errorf("a refused merge left %s", out)
		}
	}
	_, err := Merge([]string{first}, first)
	wantError(t, err, "is not empty")
}
