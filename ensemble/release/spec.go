// Package release finds, fetches and caches ZooKeeper releases.
package release

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/distribution/reference"
)

// pinnedVersion is the default release where apt offers none.
const pinnedVersion = "3.9.5"

const forms = "a version (" + pinnedVersion + "), debian:SUITE, image:REF, the path or URL of a -bin tarball, or an unpacked folder"

type kind uint8

const (
	apacheVersion kind = iota + 1
	debianSuite
	imageRef
	tarballURL
	localPath
)

// Spec is a RELEASE argument. The zero Spec is the default release.
type Spec struct {
	kind  kind
	value string
}

var (
	versionPattern = regexp.MustCompile(`^v?(\d+\.\d+\.\d+(?:-alpha|-beta)?)$`)
	suitePattern   = regexp.MustCompile(`^[a-z][a-z0-9-]*$`)
)

// Parse reads a RELEASE argument, without using the network. The empty string is the default release.
func Parse(arg string) (Spec, error) {
	arg = strings.TrimSpace(arg)
	if arg == "" {
		return Spec{}, nil
	}
	if match := versionPattern.FindStringSubmatch(arg); match != nil {
		return Spec{apacheVersion, match[1]}, nil
	}
	if scheme, rest, found := strings.Cut(arg, ":"); found {
		switch strings.ToLower(scheme) {
		case "debian":
			suite := strings.ToLower(rest)
			if !suitePattern.MatchString(suite) {
				return Spec{}, fmt.Errorf("release %q: name a suite, such as debian:trixie or debian:sid", arg)
			}
			return Spec{debianSuite, suite}, nil
		case "image":
			if _, err := reference.ParseAnyReference(rest); err != nil {
				return Spec{}, fmt.Errorf("release %q: name an image, such as image:zookeeper:%s: %w", arg, pinnedVersion, err)
			}
			return Spec{imageRef, rest}, nil
		case "http", "https":
			if address, err := url.Parse(arg); err != nil || address.Host == "" {
				return Spec{}, fmt.Errorf("release %q is not a valid URL", arg)
			}
			return Spec{tarballURL, arg}, nil
		case "file":
			if address, err := url.Parse(arg); err == nil && address.Path != "" {
				arg = address.Path
			}
		}
	}
	if _, err := os.Stat(arg); err != nil {
		return Spec{}, fmt.Errorf("release %q: %w; a release is %s", arg, err, forms)
	}
	path, err := filepath.Abs(arg)
	return Spec{localPath, path}, err
}

// String is an argument that names the same release, less any password in a URL.
func (s Spec) String() string {
	switch s = s.orDefault(); s.kind {
	case debianSuite:
		return "debian:" + s.value
	case imageRef:
		return "image:" + s.value
	case tarballURL:
		return withoutCredentials(s.value)
	default:
		return s.value
	}
}

// Image returns REF if the release is image:REF.
func (s Spec) Image() (ref string, ok bool) { return s.valueOf(imageRef) }

// Version returns the version if the release is one of Apache's, named by its number.
func (s Spec) Version() (version string, ok bool) { return s.orDefault().valueOf(apacheVersion) }

func (s Spec) valueOf(k kind) (string, bool) {
	if s.kind != k {
		return "", false
	}
	return s.value, true
}

func (s Spec) orDefault() Spec {
	if s != (Spec{}) {
		return s
	}
	if suite := ownSuite(); suite != "" {
		return Spec{debianSuite, suite}
	}
	return Spec{apacheVersion, pinnedVersion}
}

func withoutCredentials(rawURL string) string {
	address, err := url.Parse(rawURL)
	if err != nil {
		return rawURL
	}
	address.User = nil
	return address.String()
}
