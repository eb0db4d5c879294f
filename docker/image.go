package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/client"

	"github.com/zkcheck/zkcheck/ensemble"
	"github.com/zkcheck/zkcheck/ensemble/release"
)

// pullPatience is how long a pull may make no progress.
const pullPatience = 30 * time.Second

// Load implements [ensemble.Backend].
func (b *Backend) Load(ctx context.Context, spec release.Spec) (ensemble.Build, error) {
	if ref, ok := spec.Image(); ok {
		return b.loadImage(ctx, ref)
	}
	var imageErr error
	if version, ok := spec.Version(); ok {
		var build ensemble.Build
		official := cmp.Or(os.Getenv("ZKCHECK_IMAGE_REPOSITORY"), "zookeeper") + ":" + version
		if build, imageErr = b.loadImage(ctx, official); imageErr == nil || ctx.Err() != nil {
			return build, imageErr
		}
		b.progress.Step("cannot get " + official + "; using Apache's tarball")
	}
	found, err := release.Fetch(ctx, spec, b.progress)
	if err != nil {
		return ensemble.Build{}, errors.Join(imageErr, err)
	}
	image, err := b.assemble(ctx, found)
	if err != nil {
		return ensemble.Build{}, fmt.Errorf("assembling an image of %s: %w", spec, err)
	}
	return ensemble.Build{Description: found.Description, Image: image, Classpath: jarPaths(found)}, nil
}

func (b *Backend) loadImage(ctx context.Context, ref string) (ensemble.Build, error) {
	image, err := b.engine.api.ImageInspect(ctx, ref)
	if errdefs.IsNotFound(err) {
		if err = b.pull(ctx, ref); err == nil {
			image, err = b.engine.api.ImageInspect(ctx, ref)
		}
	}
	if err != nil {
		return ensemble.Build{}, fmt.Errorf("cannot get the image %s: %w; check its name, or fetch it with docker pull", ref, err)
	}
	digest := image.ID
	if len(image.RepoDigests) > 0 {
		_, digest, _ = strings.Cut(image.RepoDigests[0], "@")
	}
	build := ensemble.Build{Description: fmt.Sprintf("image %s (%s)", ref, digest), Image: image.ID}
	if image.Config != nil {
		build.Classpath = imageClasspath(image.Config.WorkingDir, image.Config.Env)
	}
	if len(build.Classpath) == 0 {
		return ensemble.Build{}, fmt.Errorf("the image %s does not say where ZooKeeper is: give it a WORKDIR or ZOOKEEPER_HOME that is the release's folder", ref)
	}
	return build, nil
}

// imageClasspath names every folder in which an image may keep its release. Java ignores those
// that do not exist.
func imageClasspath(workingDir string, env []string) (classpath []string) {
	var homes []string
	for _, setting := range env {
		switch key, value, _ := strings.Cut(setting, "="); key {
		case "ZOOKEEPER_HOME", "ZK_HOME":
			homes = slices.Insert(homes, 0, value)
		case "PATH":
			for dir := range strings.SplitSeq(value, ":") {
				if strings.Contains(dir, "zookeeper") {
					homes = append(homes, path.Dir(path.Clean(dir)))
				}
			}
		}
	}
	for _, home := range slices.Compact(append(homes, workingDir)) {
		if home != "" {
			classpath = append(classpath, path.Join(home, "lib/*"), path.Join(home, "*"))
		}
	}
	return classpath
}

// pullFromRegistry tries once, unlike testcontainers, which retries for minutes.
func (b *Backend) pullFromRegistry(ctx context.Context, ref string) error {
	b.progress.Step("pulling " + ref)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(pullPatience, func() { cancel(fmt.Errorf("no progress for %s", pullPatience)) })
	defer silence.Stop()
	pulling, err := b.engine.api.ImagePull(ctx, ref, client.ImagePullOptions{})
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	defer pulling.Close()
	for message, err := range pulling.JSONMessages(ctx) {
		silence.Reset(pullPatience)
		switch {
		case err != nil:
			return cmp.Or(context.Cause(ctx), err)
		case message.Error != nil:
			return message.Error
		case message.Progress != nil && b.progress != nil:
			b.progress("pulling "+ref+", layer "+message.ID, message.Progress.Current, message.Progress.Total)
		}
	}
	return nil
}
