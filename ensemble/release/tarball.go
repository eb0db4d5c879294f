package release

import (
	"archive/tar"
	"context"
	"crypto/sha512"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/klauspost/compress/gzip"
)

// maxTarballBytes bounds a tarball, packed and unpacked. Real ones are under 100 MB.
const maxTarballBytes = 1 << 30

var (
	errTooLarge   = fmt.Errorf("it is larger than the limit of %d MiB", maxTarballBytes>>20)
	sha512Pattern = regexp.MustCompile(`(?i)\b[0-9a-f]{128}\b`)
)

// parseChecksum reads a .sha512 file as sha512sum, BSD's sha512 or gpg --print-md writes it.
func parseChecksum(text string) (string, error) {
	sum := sha512Pattern.FindString(text)
	if _, groups, found := strings.Cut(text, ":"); sum == "" && found {
		sum = sha512Pattern.FindString(strings.Join(strings.Fields(groups), ""))
	}
	if sum == "" {
		return "", errors.New("its .sha512 file holds no SHA-512 checksum")
	}
	return strings.ToLower(sum), nil
}

// unpackFile installs a local tarball, checked against the .sha512 file beside it if there is one.
func (c cache) unpackFile(ctx context.Context, file string) (entry, error) {
	var published string
	text, err := os.ReadFile(file + ".sha512")
	if err == nil {
		published, err = parseChecksum(string(text))
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return entry{}, err
	}
	return c.unpack(ctx, file, filepath.Base(file), published)
}

func tarballEntry(name, sum string, verified bool) entry {
	note := "no published checksum"
	if verified {
		note = "verified"
	}
	return entry{Folder: "tarball-" + sum[:32], Description: fmt.Sprintf("%s (sha512:%.32s, %s)", name, sum, note)}
}

// unpack installs a tarball, which must have the published checksum unless that is empty.
func (c cache) unpack(ctx context.Context, file, name, published string) (entry, error) {
	tarball, err := os.Open(file)
	if err != nil {
		return entry{}, err
	}
	defer tarball.Close()
	hash := sha512.New()
	if err := copyBounded(hash, tarball); err != nil {
		return entry{}, err
	}
	sum := fmt.Sprintf("%x", hash.Sum(nil))
	if published != "" && sum != published {
		return entry{}, fmt.Errorf("wrong checksum: the SHA-512 of %s is %s, but %s was published", name, sum, published)
	}
	found := tarballEntry(name, sum, published != "")
	return found, c.install(ctx, found.Folder, func(dir string) error {
		c.progress.Step("unpacking " + name)
		if err := extractJars(io.NewSectionReader(tarball, 0, maxTarballBytes), dir); err != nil {
			return fmt.Errorf("cannot unpack %s as a .tar.gz: %w", name, err)
		}
		return nil
	})
}

func copyBounded(w io.Writer, r io.Reader) error {
	n, err := io.Copy(w, io.LimitReader(r, maxTarballBytes+1))
	if n > maxTarballBytes {
		return errTooLarge
	}
	return err
}

// extractJars unpacks the jars of a gzipped tarball, and nothing else, below dir.
func extractJars(packed io.Reader, dir string) error {
	unpacked, err := gzip.NewReader(packed)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	var links []string
	var total int64
	archive := tar.NewReader(unpacked)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		const headerBytes = 512
		if total += min(header.Size, maxTarballBytes) + headerBytes; total > maxTarballBytes {
			return errTooLarge
		}
		if !filepath.IsLocal(header.Name) {
			return fmt.Errorf("the path %q escapes the archive", header.Name)
		}
		if path.Ext(header.Name) != ".jar" {
			continue
		}
		if err := extractEntry(root, header, archive); err != nil {
			return err
		}
		if header.Typeflag == tar.TypeSymlink {
			links = append(links, header.Name)
		}
	}
	// Java follows links without root's protection.
	for _, link := range links {
		if _, err := root.Stat(link); err != nil {
			return fmt.Errorf("a link leads to no jar of the archive: %w", err)
		}
	}
	// Reading to the end checks gzip's own checksum.
	return copyBounded(io.Discard, unpacked)
}

func extractEntry(root *os.Root, header *tar.Header, content io.Reader) error {
	if err := root.MkdirAll(path.Dir(header.Name), 0o755); err != nil {
		return err
	}
	switch header.Typeflag {
	case tar.TypeSymlink:
		return root.Symlink(header.Linkname, header.Name)
	case tar.TypeLink:
		if info, err := root.Lstat(header.Linkname); err != nil || !info.Mode().IsRegular() {
			return fmt.Errorf("the link %q leads to no jar of the archive", header.Name)
		}
		return root.Link(header.Linkname, header.Name)
	case tar.TypeReg:
		file, err := root.Create(header.Name)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		return errors.Join(err, file.Close())
	default:
		return nil
	}
}
