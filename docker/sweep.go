package docker

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/client"
	"golang.org/x/sync/errgroup"

	"github.com/zkcheck/zkcheck/internal/scratch"
)

const (
	// runLabel holds the run's scratch folder, whose lock shows whether the run is alive.
	runLabel = "zkcheck.run"
	// ownerLabel says who can see that folder, and so may judge.
	ownerLabel = "zkcheck.owner"
)

func owner() string {
	host, _ := os.Hostname()
	return fmt.Sprintf("%d@%s", os.Getuid(), host)
}

func (b *Backend) labels() map[string]string {
	return map[string]string{runLabel: b.ScratchDir(), ownerLabel: owner()}
}

// Sweep removes the containers, networks and folders of this user's dead runs, and returns how
// many such runs there were. Without an engine its error is ErrUnavailable.
func Sweep(ctx context.Context) (removed int, err error) {
	found, err := connect(ctx)
	if err != nil {
		return 0, err
	}
	defer found.Close()
	return found.sweep(ctx)
}

func (e engine) sweep(ctx context.Context) (removed int, err error) {
	runs, err := e.removeRuns(ctx, scratch.Dead)
	if err != nil {
		return 0, err
	}
	folders, err := scratch.Sweep(name, nil)
	return max(runs, folders), err
}

// removeRuns removes the containers and networks of the runs whose folders are chosen.
func (e engine) removeRuns(ctx context.Context, chosen func(dir string) bool) (runs int, err error) {
	owned := client.Filters{}.Add("label", ownerLabel+"="+owner())
	containers, err := e.api.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: owned})
	if err != nil {
		return 0, err
	}
	var removing errgroup.Group
	for _, container := range containers.Items {
		if chosen(container.Labels[runLabel]) {
			removing.Go(func() error { return e.removeContainer(ctx, container.ID) })
		}
	}
	containersErr := removing.Wait()
	networks, err := e.api.NetworkList(ctx, client.NetworkListOptions{Filters: owned})
	for _, network := range networks.Items {
		if !chosen(network.Labels[runLabel]) {
			continue
		}
		if _, failure := e.api.NetworkRemove(ctx, network.ID, client.NetworkRemoveOptions{}); failure == nil {
			runs++
		} else if !errdefs.IsNotFound(failure) {
			err = errors.Join(err, failure)
		}
	}
	return runs, errors.Join(containersErr, err)
}

func (e engine) removeContainer(ctx context.Context, id string) error {
	_, err := e.api.ContainerRemove(ctx, id, client.ContainerRemoveOptions{Force: true, RemoveVolumes: true})
	if errdefs.IsNotFound(err) || errdefs.IsConflict(err) { // another sweep was first
		return nil
	}
	return err
}
