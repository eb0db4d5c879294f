// Package release finds, fetches and caches ZooKeeper releases.
package release

// Spec is a RELEASE argument.
type Spec struct{}
