// Package releasetest makes releases for tests, so that none of them contacts Apache.
package releasetest

import (
	"archive/tar"
	"bytes"
	"crypto/sha512"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/klauspost/compress/gzip"

	"github.com/zkcheck/zkcheck/ensemble/release"
)

// Missing skips a test for want of a tool, or fails it under CI.
func Missing(tb testing.TB, cause error) {
	tb.Helper()
	if os.Getenv("CI") != "" {
		tb.Fatal(cause)
	}
	tb.Skip(cause)
}

// Spec parses a RELEASE argument.
func Spec(tb testing.TB, arg string) release.Spec {
	tb.Helper()
	spec, err := release.Parse(arg)
	if err != nil {
		tb.Fatal(err)
	}
	return spec
}

// Debian fetches a suite's package.
func Debian(tb testing.TB, suite string) release.Release {
	tb.Helper()
	if _, err := exec.LookPath("apt-get"); err != nil {
		Missing(tb, err)
	}
	found, err := release.Fetch(tb.Context(), Spec(tb, "debian:"+suite), nil)
	if err != nil {
		tb.Fatal(err)
	}
	return found
}

// File is an entry of a tarball: a symbolic link if Link is set.
type File struct {
	Name, Link string
	Content    []byte
}

// Tarball packs files as a .tar.gz.
func Tarball(tb testing.TB, files ...File) []byte {
	tb.Helper()
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressor)
	var err error
	for _, file := range files {
		header := &tar.Header{Name: file.Name, Mode: 0o644, Size: int64(len(file.Content))}
		if file.Link != "" {
			header.Typeflag, header.Linkname = tar.TypeSymlink, file.Link
		}
		headerErr := archive.WriteHeader(header)
		_, contentErr := archive.Write(file.Content)
		err = errors.Join(err, headerErr, contentErr)
	}
	if err := errors.Join(err, archive.Close(), compressor.Close()); err != nil {
		tb.Fatal(err)
	}
	return packed.Bytes()
}

// ApacheTarball lays a release's jars out as Apache does.
func ApacheTarball(tb testing.TB, from release.Release, version string) []byte {
	tb.Helper()
	var files []File
	for _, jar := range from.Classpath {
		content, err := os.ReadFile(jar)
		if err != nil {
			tb.Fatal(err)
		}
		files = append(files, File{Name: "apache-zookeeper-" + version + "-bin/lib/" + filepath.Base(jar), Content: content})
	}
	return Tarball(tb, files...)
}

// Checksum is the content of a tarball's .sha512 file.
func Checksum(tarball []byte) []byte {
	return fmt.Appendf(nil, "%x  release.tar.gz\n", sha512.Sum512(tarball))
}

// Mirror serves a tarball, under any name, in place of Apache's servers, and empties the cache.
func Mirror(tb testing.TB, tarball []byte) {
	tb.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		content := tarball
		if filepath.Ext(r.URL.Path) == ".sha512" {
			content = Checksum(tarball)
		}
		_, _ = w.Write(content)
	}))
	tb.Cleanup(server.Close)
	tb.Setenv("ZKCHECK_APACHE_MIRROR", server.URL)
	tb.Setenv("ZKCHECK_CACHE", tb.TempDir())
}
