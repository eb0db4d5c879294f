package release_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/zkcheck/zkcheck/ensemble/release"
	"github.com/zkcheck/zkcheck/ensemble/release/releasetest"
)

type file = releasetest.File

const tarballPath = "/zookeeper-3.9.5/apache-zookeeper-3.9.5-bin.tar.gz"

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want an error with %q", err, words)
	}
}

// serverJar is enough of a jar to be taken for a server compiled for the given Java.
func serverJar(t *testing.T, name string, java byte) file {
	var content bytes.Buffer
	jar := zip.NewWriter(&content)
	class, err := jar.Create("org/apache/zookeeper/server/quorum/QuorumPeerMain.class")
	must(t, err)
	_, err = class.Write([]byte{0xca, 0xfe, 0xba, 0xbe, 0, 0, 0, 44 + java})
	must(t, err, jar.Close())
	return file{Name: name, Content: content.Bytes()}
}

// mirror serves a folder on loopback in place of Apache.
type mirror struct {
	*httptest.Server
	dir       string
	downloads atomic.Int32
	truncate  atomic.Bool
}

func newMirror(t *testing.T) *mirror {
	m := &mirror{dir: t.TempDir()}
	m.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		content, err := os.ReadFile(filepath.Join(m.dir, r.URL.Path))
		if err != nil {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Length", strconv.Itoa(len(content)))
		if strings.HasSuffix(r.URL.Path, ".gz") {
			if m.downloads.Add(1); m.truncate.Load() {
				content = content[:len(content)/2]
			}
		}
		_, _ = w.Write(content)
	}))
	t.Cleanup(m.Close)
	t.Setenv("ZKCHECK_APACHE_MIRROR", m.URL)
	t.Setenv("ZKCHECK_CACHE", t.TempDir())
	return m
}

func (m *mirror) publish(t *testing.T, path string, files ...file) string {
	tarball := releasetest.Tarball(t, files...)
	path = filepath.Join(m.dir, path)
	must(t, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, tarball, 0o644), os.WriteFile(path+".sha512", releasetest.Checksum(tarball), 0o644))
	return path
}

func fetch(t *testing.T, arg string) (release.Release, error) {
	return release.Fetch(t.Context(), releasetest.Spec(t, arg), nil)
}

func TestParse(t *testing.T) {
	dir := t.TempDir()
	for arg, want := range map[string]string{
		"v3.9.5": "3.9.5", "Debian:SID": "debian:sid", "image:zookeeper:3.9": "image:zookeeper:3.9",
		"https://user:secret@example.org/a.tar.gz": "https://example.org/a.tar.gz", dir: dir, "file://" + dir: dir,
	} {
		if got := releasetest.Spec(t, arg).String(); got != want {
			t.Errorf("%q: got %q, want %q", arg, got, want)
		}
	}
	for arg, want := range map[string]string{
		"3.9": "a release is a version", "debian:": "name a suite", "debian:../x": "name a suite", "image:": "name an image", "http://": "not a valid URL",
	} {
		_, err := release.Parse(arg)
		wantError(t, err, want)
	}
}

func TestDefaultWithoutAptIsApaches(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if _, ok := releasetest.Spec(t, "").Version(); !ok {
		t.Error("the default is no Apache version")
	}
}

func TestChecksumFormats(t *testing.T) {
	sum := strings.Repeat("0123abcd", 16)
	for _, text := range []string{
		sum, "\ufeff" + strings.ToUpper(sum) + " *a.tar.gz\r\n", "SHA512 (a.tar.gz) = " + sum, "a.tar.gz: " + strings.Repeat("0123ABCD\n  ", 16),
	} {
		if got, err := release.ParseChecksum(text); got != sum {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
	_, err := release.ParseChecksum(sum[1:])
	wantError(t, err, "no SHA-512")
}

func TestConcurrentFetchesDownloadOnceAndThenNeedNoNetwork(t *testing.T) {
	m := newMirror(t)
	m.publish(t, tarballPath, serverJar(t, "top/lib/zookeeper-3.9.5.jar", 11), file{Name: "top/lib/zookeeper-jute-3.9.5.jar"})
	spec := releasetest.Spec(t, "3.9.5")
	var complete atomic.Bool
	var fetching sync.WaitGroup
	for range 8 {
		fetching.Go(func() {
			if _, err := release.Fetch(t.Context(), spec, func(_ string, done, total int64) { complete.CompareAndSwap(false, total > 0 && done == total) }); err != nil {
				t.Error(err)
			}
		})
	}
	fetching.Wait()
	m.Close()
	release.Forget()
	found, err := fetch(t, "3.9.5")
	must(t, err)
	if m.downloads.Load() != 1 || !complete.Load() || found.MinJava != 11 || filepath.Base(found.Classpath[1]) != "zookeeper-3.9.5.jar" {
		t.Errorf("%d downloads, progress shown %v, %+v", m.downloads.Load(), complete.Load(), found)
	}
}

func TestOldTarballLayout(t *testing.T) {
	newMirror(t).publish(t, "/zookeeper-3.4.14/zookeeper-3.4.14.tar.gz", serverJar(t, "top/zookeeper-3.4.14.jar", 6), file{Name: "top/lib/log4j.jar"})
	if found, err := fetch(t, "3.4.14"); err != nil || len(found.Classpath) != 2 {
		t.Errorf("got %+v, %v", found, err)
	}
}

func TestFailedDownloadsLeaveNothingBehind(t *testing.T) {
	m := newMirror(t)
	_, err := fetch(t, "3.9.5")
	wantError(t, err, "check the version")

	jar := serverJar(t, "top/lib/zookeeper.jar", 8)
	path := m.publish(t, tarballPath, jar)
	must(t, os.WriteFile(path+".sha512", releasetest.Checksum(nil), 0o644))
	for _, arg := range []string{"3.9.5", m.URL + tarballPath, path} {
		_, err = fetch(t, arg)
		wantError(t, err, "wrong checksum")
	}

	m.publish(t, tarballPath, jar)
	m.truncate.Store(true)
	_, err = fetch(t, "3.9.5")
	wantError(t, err, "did not finish")

	m.truncate.Store(false)
	_, err = fetch(t, "3.9.5")
	must(t, err)
}

func TestURLFollowsARebuildAndOutlivesItsServer(t *testing.T) {
	m := newMirror(t)
	wantJava := func(want int) {
		t.Helper()
		if found, err := fetch(t, m.URL+"/rc.tar.gz"); err != nil || found.MinJava != want {
			t.Errorf("got %+v, %v; want the build for Java %d", found, err, want)
		}
	}
	m.publish(t, "rc.tar.gz", serverJar(t, "top/lib/zookeeper.jar", 8))
	wantJava(8)
	must(t, os.Remove(m.publish(t, "rc.tar.gz", serverJar(t, "top/lib/zookeeper.jar", 11))+".sha512"))
	wantJava(8)
	release.Forget()
	wantJava(11)
	m.Close()
	release.Forget()
	wantJava(11)
}

func TestBadArchivesAreRefused(t *testing.T) {
	m, outside := newMirror(t), t.TempDir()
	jar := serverJar(t, "top/lib/zookeeper.jar", 8)
	for _, c := range []struct {
		want  string
		files []file
	}{
		{"escapes", []file{jar, {Name: "../out.txt"}}},
		{"escapes", []file{jar, {Name: outside + "/out.jar"}}},
		{"escapes", []file{jar, {Name: "top/lib/a.jar", Link: outside}}},
		{"cannot unpack", []file{jar, {Name: "a.jar", Link: outside}, {Name: "a.jar/out.jar"}}},
		{"not the source", []file{{Name: "top/pom.xml"}}},
		{"several releases", []file{jar, serverJar(t, "other/lib/zookeeper.jar", 8)}},
	} {
		_, err := fetch(t, m.publish(t, "bad.tar.gz", c.files...))
		wantError(t, err, c.want)
	}
	if left, _ := os.ReadDir(outside); len(left) > 0 {
		t.Errorf("written outside the cache: %v", left)
	}
}

func TestFolderAndImage(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "zookeeper.jar"), serverJar(t, "", 8).Content, 0o644))
	if found, err := fetch(t, dir); err != nil || !strings.Contains(found.Description, "sha256:") {
		t.Errorf("got %+v, %v", found, err)
	}
	_, err := fetch(t, "image:zookeeper")
	wantError(t, err, "--backend docker")
}

func TestSuiteIsKeptWhenAptCannotRefreshIt(t *testing.T) {
	cache := t.TempDir()
	t.Setenv("ZKCHECK_CACHE", cache)
	first := releasetest.Debian(t, "bullseye")

	names, _ := filepath.Glob(filepath.Join(cache, "*", "name-*.json"))
	lastWeek := time.Now().AddDate(0, 0, -7)
	offline := filepath.Join(t.TempDir(), "apt.conf")
	must(t, os.Chtimes(names[0], lastWeek, lastWeek), os.WriteFile(offline, []byte(`Dir::Bin::Methods "`+t.TempDir()+`";`), 0o644))
	t.Setenv("APT_CONFIG", offline)
	release.Forget()
	var last string
	second, err := release.Fetch(t.Context(), releasetest.Spec(t, "debian:bullseye"), func(what string, _, _ int64) { last = what })
	if err != nil || second.Description != first.Description || !strings.Contains(last, "using the cached copy") {
		t.Errorf("got %+v, %v after %q", second, err, last)
	}
}
