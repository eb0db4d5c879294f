package release

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// patience is how long a server may stay silent.
const patience = 30 * time.Second

var (
	errNotFound = errors.New("not found")
	// Before 3.5.5 one tarball held both the source and the jars, under a shorter name.
	oldTarballPattern = regexp.MustCompile(`^3\.([0-4]\.\d+|5\.[0-4])(-|$)`)
)

// apacheMirrors are tried in order. The first has only current releases, and is much faster.
func apacheMirrors() []string {
	if mirror := os.Getenv("ZKCHECK_APACHE_MIRROR"); mirror != "" {
		return []string{strings.TrimRight(mirror, "/")}
	}
	return []string{"https://downloads.apache.org/zookeeper", "https://archive.apache.org/dist/zookeeper"}
}

func (c cache) fetchApache(ctx context.Context, version string) (entry, error) {
	name := "apache-zookeeper-" + version + "-bin.tar.gz"
	if oldTarballPattern.MatchString(version) {
		name = "zookeeper-" + version + ".tar.gz"
	}
	var failure error
	for _, mirror := range apacheMirrors() {
		address, err := url.Parse(mirror + "/zookeeper-" + version + "/" + name)
		if err != nil {
			return entry{}, fmt.Errorf("ZKCHECK_APACHE_MIRROR: %w", err)
		}
		published, err := fetchChecksum(ctx, *address)
		if err == nil {
			return c.download(ctx, address, published)
		}
		failure = err
	}
	if errors.Is(failure, errNotFound) {
		return entry{}, fmt.Errorf("%w; check the version, or give the tarball's URL if it has no SHA-512", failure)
	}
	return entry{}, fmt.Errorf("%w; set ZKCHECK_APACHE_MIRROR, or give a tarball's path or debian:SUITE", failure)
}

func (c cache) fetchURL(ctx context.Context, rawURL string) (entry, error) {
	address, err := url.Parse(rawURL)
	if err != nil {
		return entry{}, err
	}
	published, err := fetchChecksum(ctx, *address)
	if err != nil && !errors.Is(err, errNotFound) {
		return entry{}, err
	}
	return c.download(ctx, address, published)
}

func fetchChecksum(ctx context.Context, tarball url.URL) (string, error) {
	tarball.Path += ".sha512"
	var text []byte
	err := get(ctx, &tarball, func(body io.Reader, _ int64) (err error) {
		text, err = io.ReadAll(io.LimitReader(body, 1<<16))
		return err
	})
	if err != nil {
		return "", err
	}
	return parseChecksum(string(text))
}

// download installs a tarball, which must have the published checksum unless that is empty.
func (c cache) download(ctx context.Context, address *url.URL, published string) (found entry, err error) {
	name := path.Base(address.Path)
	if published != "" {
		if known := tarballEntry(name, published, true); c.has(known.Folder) {
			return known, nil
		}
	}
	err = c.inWorkspace(ctx, fmt.Sprintf("download-%.8x", sha256.Sum256([]byte(address.String()))), func(dir string) error {
		file, err := os.Create(filepath.Join(dir, "tarball"))
		if err != nil {
			return err
		}
		err = get(ctx, address, func(body io.Reader, size int64) error {
			if size > maxTarballBytes {
				return errTooLarge
			}
			var done int64
			return copyBounded(file, watchedReader{body, func(n int) {
				if done += int64(n); c.progress != nil {
					c.progress("downloading "+name, done, max(size, 0))
				}
			}})
		})
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
		found, err = c.unpack(ctx, file.Name(), name, published)
		return err
	})
	return found, err
}

// get passes a URL's content, and its size or -1, to read.
func get(ctx context.Context, address *url.URL, read func(body io.Reader, size int64) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(patience, func() { cancel(fmt.Errorf("the server was silent for %s", patience)) })
	defer silence.Stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return err
	}
	// Some servers label a .tar.gz as gzip-encoded, and decoding it would change its checksum.
	request.Header.Set("Accept-Encoding", "identity")
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return fmt.Errorf("%w: %w", errUnreachable, err)
	}
	defer response.Body.Close()
	shown := withoutCredentials(address.String())
	switch response.StatusCode {
	case http.StatusOK:
	case http.StatusNotFound, http.StatusForbidden: // object stores answer 403 for a missing file
		return fmt.Errorf("%w: %s: %w (HTTP %d)", errUnreachable, shown, errNotFound, response.StatusCode)
	default:
		return fmt.Errorf("%w: %s: HTTP %s", errUnreachable, shown, response.Status)
	}
	if err := read(watchedReader{response.Body, func(int) { silence.Reset(patience) }}, response.ContentLength); err != nil {
		return fmt.Errorf("the download of %s did not finish: %w", shown, err)
	}
	return nil
}

// watchedReader reports the size of each read.
type watchedReader struct {
	source io.Reader
	onRead func(n int)
}

func (w watchedReader) Read(p []byte) (int, error) {
	n, err := w.source.Read(p)
	w.onRead(n)
	return n, err
}
