package workload

import "time"

// leaseTimeout is short enough to expire within a two-second run, and long enough that a
// busy machine seldom expires it by accident.
const leaseTimeout = 600 * time.Millisecond

// holdLease makes sure that the client has a lease, and reports whether it could.
func (c *client) holdLease() bool {
	if c.lease == nil || c.lease.Ended() {
		// On failure there is no lease, and the next step tries again.
		c.lease, _ = c.openWithin(c.shift.working, c.role.callTimeout, c.options(c.name+"'s lease", leaseTimeout))
	}
	return c.lease != nil
}

// endLease closes the lease, unless it learns that the lease has expired.
func (c *client) endLease() {
	if c.lease != nil {
		c.lease.resume(c.shift.calls)
		retire(c.shift.calls, c.lease)
		c.lease = nil
	}
}

// stallUntilGone silences the lease, as a long pause of its process would, until the main
// session sees that the lease's node has gone. It gives up when the node should have gone.
func (c *client) stallUntilGone(node string) {
	deadline := time.Now().Add(outlast(c.lease.suspend()))
	for seen := false; c.rest(leaseTimeout/20) && time.Now().Before(deadline); {
		if succeeded(c.do(exists(node))) {
			seen = true
		} else if seen {
			return
		}
	}
}
