package nemesis

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/zkcheck/zkcheck/history"
)

// bindRoles waits for the whole ensemble to form, and names its servers. Servers of one role
// are dealt in order, so that the last name has the highest id.
func (r *Runner) bindRoles(ctx context.Context, roles map[string]string) error {
	return r.awaitFormed(ctx, r.IDs, func(leader int) {
		voters := r.Ensemble.Voters()
		free := map[string][]int{Leader: {leader}, Follower: without(voters, []int{leader}), Observer: without(r.IDs, voters)}
		for _, name := range sortedKeys(roles) {
			role := roles[name]
			r.names[name], free[role] = free[role][0], free[role][1:]
		}
	})
}

// resolve returns the ids that names stand for now. Sender and Receiver give none: only a
// packet can say who they are.
func (r *Runner) resolve(ctx context.Context, names Names) (ids []int, err error) {
	for _, name := range names {
		id, err := strconv.Atoi(name)
		switch bound, isBound := r.names[name]; {
		case err == nil:
			ids = append(ids, id)
		case isBound:
			ids = append(ids, bound)
		case name == All:
			ids = append(ids, r.IDs...)
		case name != Sender && name != Receiver:
			holders, err := r.holdersOf(ctx, name)
			if err != nil {
				return nil, err
			}
			ids = append(ids, holders...)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids), nil
}

func (r *Runner) holdersOf(ctx context.Context, role string) ([]int, error) {
	var holders []int
	switch statuses := r.Ensemble.Statuses(ctx); role {
	case Leader:
		if leader, ok := statuses.Leader(r.IDs); ok {
			holders = []int{leader}
		}
	case Follower, Followers:
		holders = statuses.WithRole(history.Follower)
	case Observer, Observers:
		holders = without(r.IDs, r.Ensemble.Voters())
	}
	if len(holders) == 0 {
		return nil, fmt.Errorf("no server is %q at this point", role)
	}
	if role == Follower || role == Observer {
		holders = holders[:1]
	}
	return holders, nil
}

func (r *Runner) resolveOne(ctx context.Context, name string) (int, error) {
	ids, err := r.resolve(ctx, Names{name})
	if err != nil {
		return 0, err
	}
	if len(ids) != 1 {
		return 0, fmt.Errorf("%q is %d servers, not one", name, len(ids))
	}
	return ids[0], nil
}

func without(ids, excluded []int) []int {
	return slices.DeleteFunc(slices.Clone(ids), func(id int) bool { return slices.Contains(excluded, id) })
}
