package nemesis

import (
	"context"
	"slices"
	"time"

	"github.com/zkcheck/zkcheck/ensemble"
	"github.com/zkcheck/zkcheck/history"
)

// A running server answers srvr within a few milliseconds.
const pauseProof = 150 * time.Millisecond

func injectKill(ctx context.Context, f *fault) (healing, error) {
	return f.killAnd(ctx, "the process is gone", func(id int) error {
		switch f.step.RestartAs {
		case BuildOther:
			f.Ensemble.SetBuild(id, f.Other)
		case BuildOriginal:
			f.Ensemble.SetBuild(id, f.Ensemble.Build())
		}
		return nil
	})
}

func injectWipe(ctx context.Context, f *fault) (healing, error) {
	return f.killAnd(ctx, "the data folder is empty", f.Ensemble.Wipe)
}

func injectRestore(ctx context.Context, f *fault) (healing, error) {
	return f.killAnd(ctx, "the data folder holds the old copy", f.Ensemble.Restore)
}

func injectTornLog(ctx context.Context, f *fault) (healing, error) {
	return f.killAnd(ctx, "the log ends in the middle of an entry", f.Ensemble.TearLog)
}

// killAnd kills the fault's servers and changes each while it is down. Healing restarts them.
func (f *fault) killAnd(ctx context.Context, evidence string, change func(id int) error) (healing, error) {
	restart := func(ctx context.Context) error { return f.Ensemble.Restart(ctx, f.servers...) }
	if err := f.Ensemble.Kill(ctx, f.servers...); err != nil {
		return restart, err
	}
	for _, id := range f.servers {
		if err := change(id); err != nil {
			return restart, err
		}
	}
	f.confirm(evidence)
	return restart, nil
}

func injectPause(ctx context.Context, f *fault) (healing, error) {
	resume := func(ctx context.Context) error { return f.Ensemble.Resume(ctx, f.servers...) }
	if err := f.Ensemble.Pause(ctx, f.servers...); err != nil {
		return resume, err
	}
	answers := func(id int) bool {
		ctx, cancel := context.WithTimeout(ctx, pauseProof)
		defer cancel()
		return ensemble.AskStatus(ctx, f.Ensemble.ClientAddr(id)).Role != history.Down
	}
	// The signal takes a moment to stop every thread, so the first question may still be answered.
	if err := poll(ctx, func() bool { return !slices.ContainsFunc(f.servers, answers) }); err != nil {
		return resume, err
	}
	f.confirm("srvr got no answer in " + pauseProof.String())
	return resume, nil
}

func (r *Runner) backup(ctx context.Context, names Names) error {
	ids, err := r.resolve(ctx, names)
	for i := 0; err == nil && i < len(ids); i++ {
		err = r.Ensemble.Backup(ctx, ids[i])
	}
	return err
}
