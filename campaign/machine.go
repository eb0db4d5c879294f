package campaign

import "runtime"

// idleEnsembles is how many ensembles can run at once without a workload, when they spend
// most of their time waiting for elections.
func idleEnsembles() int { return min(runtime.GOMAXPROCS(0)+1, 8) }
