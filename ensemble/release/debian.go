package release

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

const debianPackage = "libzookeeper-java"

var (
	packageVersionPattern = regexp.MustCompile(`(?m)^Version: ([\w.+~:-]+)$`)
	// serverPackages are those dependencies that a server loads. The rest serve the admin web
	// server, the shell and the tests.
	serverPackages = regexp.MustCompile(`\blib(commons-io|dropwizard-metrics|jctools|log4j1\.2|netty(-buffer|-common)?|slf4j|snappy)-java\b`)
	// serverJars are taken from those packages, where a suite has them.
	serverJars = []string{
		"zookeeper", "zookeeper-jute", "slf4j-api", "slf4j-simple", "log4j-1.2", "commons-io", "metrics-core", "snappy-java",
		"jctools-core", "netty-buffer", "netty-codec", "netty-common", "netty-handler", "netty-resolver",
		"netty-transport", "netty-transport-native-epoll", "netty-transport-native-unix-common",
	}
)

// fetchDebian installs a suite's current package from the first source that has it.
func (c cache) fetchDebian(ctx context.Context, suite string) (entry, error) {
	sources, err := configuredSources(ctx)
	if err != nil {
		return entry{}, err
	}
	var found entry
	var firstErr error
	for _, source := range sources {
		err := c.inWorkspace(ctx, "apt-"+suite, func(dir string) error {
			apt, err := newPrivateApt(dir, source, suite)
			if err == nil {
				found, err = c.fetchPackage(ctx, apt, suite)
			}
			return err
		})
		if err == nil {
			return found, nil
		}
		if firstErr == nil {
			firstErr = err
		}
	}
	return entry{}, firstErr
}

func (c cache) fetchPackage(ctx context.Context, apt privateApt, suite string) (entry, error) {
	c.progress.Step("reading the package list of " + suite)
	if _, err := apt.run(ctx, "apt-get", "update"); err != nil {
		return entry{}, fmt.Errorf("%w; check the suite's name and the network: %w", errUnreachable, err)
	}
	record, err := apt.run(ctx, "apt-cache", "show", "--no-all-versions", debianPackage)
	version := packageVersionPattern.FindStringSubmatch(record)
	if err != nil || version == nil {
		return entry{}, fmt.Errorf("%w: %s has no %s", errNotOffered, suite, debianPackage)
	}
	found := entry{
		// A colon, as in a version's epoch, would split the classpath.
		Folder:      "debian-" + suite + "-" + strings.ReplaceAll(version[1], ":", "_"),
		Description: fmt.Sprintf("%s %s (debian:%s)", debianPackage, version[1], suite),
	}
	return found, c.install(ctx, found.Folder, func(dir string) error {
		c.progress.Step("downloading " + found.Description)
		dependencies, err := apt.run(ctx, "apt-cache", "depends", "--recurse", "--important", debianPackage)
		if err != nil {
			return err
		}
		download := append([]string{"download", debianPackage}, serverPackages.FindAllString(dependencies, -1)...)
		if _, err := apt.run(ctx, "apt-get", download...); err != nil {
			return fmt.Errorf("%w: %w", errUnreachable, err)
		}
		return unpackPackages(ctx, apt.dir, filepath.Join(dir, "lib"))
	})
}

// unpackPackages copies the server's jars from the .deb files in dir to lib.
func unpackPackages(ctx context.Context, dir, lib string) error {
	packages, _ := fs.Glob(os.DirFS(dir), "*.deb")
	for _, name := range packages {
		if _, err := run(ctx, dir, "dpkg-deb", "--extract", name, "tree"); err != nil {
			return err
		}
	}
	tree, err := os.OpenRoot(filepath.Join(dir, "tree"))
	if err != nil {
		return err
	}
	defer tree.Close()
	if err := os.Mkdir(lib, 0o755); err != nil {
		return err
	}
	for _, name := range serverJars {
		content, err := tree.ReadFile("usr/share/java/" + name + ".jar")
		if err == nil {
			err = os.WriteFile(filepath.Join(lib, name+".jar"), content, 0o644)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
