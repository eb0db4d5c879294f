package campaign

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/zkcheck/zkcheck/ensemble"
	"github.com/zkcheck/zkcheck/history"
)

// ownServers are servers that the user runs, numbered in the order given.
type ownServers []string

func (s ownServers) Servers() []int {
	ids := make([]int, len(s))
	for i := range ids {
		ids[i] = i + 1
	}
	return ids
}

func (s ownServers) ClientAddr(id int) string { return s[id-1] }

func checkAddresses(addresses []string) error {
	for i, address := range addresses {
		if host, port, err := net.SplitHostPort(address); err != nil || host == "" || port == "" || strings.Contains(port, "/") {
			return fmt.Errorf("--connect takes HOST:PORT,... and %q is not of that form", address)
		}
		if slices.Contains(addresses[:i], address) {
			return fmt.Errorf("--connect names %s twice", address)
		}
	}
	return nil
}

// reachOwnServers makes sure that each server serves now, so that a wrong address is a
// failed set-up and never a finding.
func reachOwnServers(ctx context.Context, addresses []string, run *history.Run) (ownServers, error) {
	var versions []string
	for _, address := range addresses {
		status := ensemble.AskStatus(ctx, address)
		if !status.Serving() {
			return nil, fmt.Errorf("no ZooKeeper is serving at %s: check the address, that the server is in a quorum, and that it allows the srvr command", address)
		}
		if !slices.Contains(versions, status.Version) {
			versions = append(versions, status.Version)
		}
	}
	run.Build, run.ServerVersion = "the servers at "+strings.Join(addresses, ", "), strings.Join(versions, ", ")
	return addresses, nil
}

func privateRoot() string {
	return "/zkcheck-" + time.Now().UTC().Format("20060102-150405") + "-" + strings.ToLower(rand.Text()[:8])
}
