package nemesis

import "context"

func injectCutClients(_ context.Context, f *fault) (healing, error) {
	var heals []func() string
	for _, id := range f.servers {
		heals = append(heals, f.Pool.CutOff(id))
	}
	return func(context.Context) error {
		for _, heal := range heals {
			if evidence := heal(); evidence != "" {
				f.confirm(evidence)
			}
		}
		return nil
	}, nil
}

func injectExpiry(ctx context.Context, f *fault) (healing, error) {
	return f.strikeSessions(ctx, f.Pool.ExpireSession)
}

func injectMove(ctx context.Context, f *fault) (healing, error) {
	return f.strikeSessions(ctx, f.Pool.MoveSession)
}

func injectDropReply(ctx context.Context, f *fault) (healing, error) {
	return f.strikeSessions(ctx, f.Pool.DropReply)
}

// strikeSessions hits one session of each server. The clients recover by themselves.
func (f *fault) strikeSessions(ctx context.Context, strike func(context.Context, int) (string, error)) (healing, error) {
	nothing := func(context.Context) error { return nil }
	for _, id := range f.servers {
		evidence, err := strike(ctx, id)
		if err != nil {
			return nothing, err
		}
		f.confirm(evidence)
	}
	return nothing, nil
}
