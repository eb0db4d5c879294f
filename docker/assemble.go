package docker

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/zkcheck/zkcheck/ensemble/release"
	"github.com/zkcheck/zkcheck/internal/jvm"
)

// publicRuntime stands in for this machine's Java where that cannot run in a container.
const publicRuntime = "eclipse-temurin:17-jre"

var libraryPattern = regexp.MustCompile(`(?m)(/\S+) \(0x[0-9a-f]+\)$`)

// layer maps paths in an image to the files of this machine that they are copied from.
type layer map[string]string

func jarPaths(found release.Release) []string {
	paths := make([]string, len(found.Classpath))
	for i, jar := range found.Classpath {
		paths[i] = path.Join("/zookeeper/lib", filepath.Base(jar))
	}
	return paths
}

// assemble returns an image of a Java runtime, which all releases share, and this release's jars.
func (b *Backend) assemble(ctx context.Context, found release.Release) (string, error) {
	base, err := b.runtimeImage(ctx, found.MinJava)
	if err != nil {
		return "", err
	}
	digest, err := release.Digest(found.Classpath)
	if err != nil {
		return "", err
	}
	paths := jarPaths(found)
	tag := fmt.Sprintf("zkcheck-zookeeper:%.8x", sha256.Sum256(fmt.Append(nil, base, digest, paths)))
	if b.hasImage(ctx, tag) {
		return tag, nil
	}
	b.progress.Step("assembling an image of " + found.Description)
	jars := layer{}
	for i, jar := range found.Classpath {
		jars[paths[i]] = jar
	}
	return tag, b.addLayer(ctx, base, jars, client.ContainerCommitOptions{Reference: tag, Changes: []string{"WORKDIR /zookeeper"}})
}

func (b *Backend) hasImage(ctx context.Context, ref string) bool {
	_, err := b.engine.api.ImageInspect(ctx, ref)
	return err == nil
}

func (b *Backend) addLayer(ctx context.Context, base string, files layer, commit client.ContainerCommitOptions) error {
	b.open.RLock()
	defer b.open.RUnlock()
	if b.closed {
		return errClosed
	}
	ctx, cancel := uninterrupted(ctx)
	defer cancel()
	var content bytes.Buffer
	if err := files.writeTar(&content); err != nil {
		return err
	}
	made, err := b.engine.api.ContainerCreate(ctx, client.ContainerCreateOptions{
		Config: &container.Config{Image: base, Cmd: []string{"java"}, Labels: b.labels()},
	})
	if err != nil {
		return err
	}
	if _, err = b.engine.api.CopyToContainer(ctx, made.ID, client.CopyToContainerOptions{DestinationPath: "/", Content: &content}); err == nil {
		// A user's own container of this image would inherit the labels, and be swept.
		commit.Changes = append(commit.Changes, fmt.Sprintf(`LABEL %s="" %s=""`, runLabel, ownerLabel))
		_, err = b.engine.api.ContainerCommit(ctx, made.ID, commit)
	}
	return errors.Join(err, b.engine.removeContainer(ctx, made.ID))
}

// runtimeImage returns an image that has java on its PATH.
func (b *Backend) runtimeImage(ctx context.Context, minJava int) (string, error) {
	java, err := jvm.Find(ctx)
	if err == nil {
		err = java.Require(minJava)
	}
	if err == nil && runtime.GOOS == "linux" {
		return b.importJava(ctx, java)
	}
	if !b.hasImage(ctx, publicRuntime) {
		if pullErr := b.pull(ctx, publicRuntime); pullErr != nil {
			return "", errors.Join(err, fmt.Errorf("cannot pull %s in place of a Linux Java: %w", publicRuntime, pullErr))
		}
	}
	return publicRuntime, nil
}

// importJava copies the runtime as it is installed. Unlike jlink, that needs no JDK, and keeps
// the class-data archive that speeds every start.
func (b *Backend) importJava(ctx context.Context, java jvm.Java) (string, error) {
	files, identity := layer{}, sha256.New()
	var binaries []string
	err := fs.WalkDir(os.DirFS(java.Home), ".", func(name string, entry fs.DirEntry, err error) error {
		if slices.Contains([]string{"jmods", "man", "include", "legal", "docs", "demo"}, name) && err == nil && entry.IsDir() {
			return fs.SkipDir
		}
		source := filepath.Join(java.Home, name)
		info, statErr := os.Stat(source)
		if statErr != nil || !info.Mode().IsRegular() || info.Mode()&0o004 == 0 || path.Ext(name) == ".zip" {
			return err
		}
		files[source] = source
		fmt.Fprintln(identity, source, info.Size(), info.ModTime().Unix())
		if slices.Contains([]string{"java", "libjvm.so", "libjava.so", "libzip.so", "libnet.so", "libnio.so"}, entry.Name()) {
			binaries = append(binaries, source)
		}
		return nil
	})
	tag := fmt.Sprintf("zkcheck-java:%.8x", identity.Sum(nil))
	if err != nil || b.hasImage(ctx, tag) {
		return tag, err
	}
	b.progress.Step("copying Java into an image")
	libraries, err := exec.CommandContext(ctx, "ldd", binaries...).Output()
	if err != nil {
		return "", fmt.Errorf("listing Java's libraries with ldd: %w", err)
	}
	for _, match := range libraryPattern.FindAllSubmatch(libraries, -1) {
		library := filepath.Clean(string(match[1]))
		files[library] = library
	}
	content, feed := io.Pipe()
	defer content.Close()
	go func() { feed.CloseWithError(files.writeTar(feed)) }()
	imported, err := b.engine.api.ImageImport(ctx, client.ImageImportSource{Source: content, SourceName: "-"}, tag,
		client.ImageImportOptions{Changes: []string{fmt.Sprintf("ENV PATH=%q", filepath.Dir(java.Program()))}})
	if err != nil {
		return "", err
	}
	defer imported.Close()
	report, err := io.ReadAll(imported)
	if err == nil && !b.hasImage(ctx, tag) {
		err = fmt.Errorf("the engine did not import Java: %s", report)
	}
	return tag, err
}

// writeTar follows links, and makes everything readable by the user that a container runs as.
func (l layer) writeTar(w io.Writer) error {
	archive := tar.NewWriter(w)
	written := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(l)) {
		for i := 1; i < len(name); i++ {
			if dir := name[1:i]; name[i] == '/' && !written[dir] {
				written[dir] = true
				if err := archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: dir + "/", Mode: 0o755}); err != nil {
					return err
				}
			}
		}
		content, err := os.ReadFile(l[name])
		if err != nil {
			return err
		}
		if err := archive.WriteHeader(&tar.Header{Name: name[1:], Mode: 0o755, Size: int64(len(content))}); err != nil {
			return err
		}
		if _, err := archive.Write(content); err != nil {
			return err
		}
	}
	return archive.Close()
}
