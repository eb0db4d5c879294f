package release

import (
	"archive/zip"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const serverClass = "org/apache/zookeeper/server/quorum/QuorumPeerMain.class"

var errNoServer = errors.New("it holds no ZooKeeper server jar; use the binary release (apache-zookeeper-VERSION-bin.tar.gz), not the source")

func fromFolder(dir string) (Release, error) {
	found, err := readJars(dir)
	if err != nil {
		return Release{}, err
	}
	digest, err := Digest(found.Classpath)
	found.Description = fmt.Sprintf("folder %s (jars sha256:%.16s)", dir, digest)
	return found, err
}

// Digest identifies the jars of a classpath by their content and order.
func Digest(classpath []string) (string, error) {
	hash := sha256.New()
	for _, jar := range classpath {
		content, err := os.ReadFile(jar)
		if err != nil {
			return "", err
		}
		hash.Write(content)
	}
	return fmt.Sprintf("%x", hash.Sum(nil)), nil
}

// readJars finds the release in dir, or in the one folder of dir that holds a release.
func readJars(dir string) (Release, error) {
	found, err := readHome(dir)
	if !errors.Is(err, errNoServer) {
		return found, err
	}
	children, err := os.ReadDir(dir)
	if err != nil {
		return Release{}, err
	}
	var homes []string
	for _, child := range children {
		switch inner, err := readHome(filepath.Join(dir, child.Name())); {
		case err == nil:
			found, homes = inner, append(homes, child.Name())
		case !errors.Is(err, errNoServer):
			return Release{}, err
		}
	}
	switch len(homes) {
	case 0:
		return Release{}, errNoServer
	case 1:
		return found, nil
	default:
		return Release{}, fmt.Errorf("it holds several releases (%s); name one", strings.Join(homes, ", "))
	}
}

// readHome reads a release's top folder. The server's jar is in lib, or beside it up to 3.5.4.
func readHome(home string) (Release, error) {
	// Debian's jars name the system's in their manifests, and Java searches those straight after
	// the jar that names them. So each jar must follow all that it depends on.
	const (
		library = iota
		jute
		server
		addOn
	)
	var found Release
	rank := map[string]int{}
	for _, pattern := range []string{"*.jar", "lib/*.jar"} {
		names, _ := fs.Glob(os.DirFS(home), pattern)
		for _, name := range names {
			jar := filepath.Join(home, name)
			switch base := filepath.Base(name); {
			case strings.HasPrefix(base, "."):
				continue
			case !strings.HasPrefix(base, "zookeeper"):
				rank[jar] = library
			case strings.HasPrefix(base, "zookeeper-jute"):
				rank[jar] = jute
			default:
				minJava, err := serverJavaVersion(jar)
				if err != nil {
					return Release{}, fmt.Errorf("%s: %w", base, err)
				}
				if rank[jar] = addOn; minJava > 0 {
					rank[jar], found.MinJava = server, minJava
				}
			}
			found.Classpath = append(found.Classpath, jar)
		}
	}
	if found.MinJava == 0 {
		return Release{}, errNoServer
	}
	slices.SortStableFunc(found.Classpath, func(a, b string) int { return cmp.Compare(rank[a], rank[b]) })
	return found, nil
}

// serverJavaVersion returns the Java that a jar's server was compiled for, or 0 if it has no server.
func serverJavaVersion(jar string) (int, error) {
	archive, err := zip.OpenReader(jar)
	if err != nil {
		return 0, err
	}
	defer archive.Close()
	index := slices.IndexFunc(archive.File, func(f *zip.File) bool { return f.Name == serverClass })
	if index < 0 {
		return 0, nil
	}
	class, err := archive.File[index].Open()
	if err != nil {
		return 0, err
	}
	defer class.Close()
	var header struct {
		Magic        uint32
		Minor, Major uint16
	}
	const majorOfJava0 = 44
	err = binary.Read(class, binary.BigEndian, &header)
	return int(header.Major) - majorOfJava0, err
}
