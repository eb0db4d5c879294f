package release

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// errNotOffered means that apt has no ZooKeeper for the suite, as opposed to being offline.
var errNotOffered = errors.New("apt does not offer it")

var (
	codenamePattern = regexp.MustCompile(`(?m)^VERSION_CODENAME="?([a-z]+)`)
	signedByPattern = regexp.MustCompile(`(?im)^[^#\n]*signed-by[=:][ \t]*(/[^\s\]]+)`)
)

// ownSuite is this machine's suite, or "" if it does not use apt.
func ownSuite() string {
	if _, err := exec.LookPath("apt-get"); err != nil {
		return ""
	}
	text, _ := os.ReadFile("/etc/os-release")
	if match := codenamePattern.FindSubmatch(text); match != nil {
		return string(match[1])
	}
	return ""
}

// aptSource is an archive that the machine is configured to use.
type aptSource struct {
	uri, component, keyring string
}

func (s aptSource) line(suite string) string {
	options := "target=Packages"
	if s.keyring != "" {
		options += " signed-by=" + s.keyring
	}
	return fmt.Sprintf("deb [%s] %s %s %s\n", options, s.uri, suite, s.component)
}

// configuredSources lists the sources that may be the distribution's own archive, likeliest first.
func configuredSources(ctx context.Context) ([]aptSource, error) {
	if _, err := exec.LookPath("apt-get"); err != nil {
		return nil, fmt.Errorf("%w: this machine has no apt-get; name a version instead, such as %s", errNotOffered, pinnedVersion)
	}
	targets, err := run(ctx, "", "apt-get", "indextargets", "--no-release-info",
		"--format", "$(REPO_URI)\t$(RELEASE)\t$(COMPONENT)\t$(SOURCESENTRY)", "Identifier: Packages")
	if err != nil {
		return nil, err
	}
	suites := []string{ownSuite(), "oldstable", "stable", "testing", "unstable", "sid"}
	var sources []aptSource
	for line := range strings.Lines(targets) {
		fields := strings.Split(strings.TrimSpace(line), "\t")
		if len(fields) != 4 || !slices.Contains(suites, fields[1]) || (fields[2] != "main" && fields[2] != "universe") {
			continue
		}
		if source := (aptSource{fields[0], fields[2], keyringOf(fields[3])}); !slices.Contains(sources, source) {
			sources = append(sources, source)
		}
	}
	unlikelihood := func(s aptSource) int {
		switch {
		case s.component == "universe": // where Ubuntu keeps ZooKeeper
			return 0
		case strings.Contains(s.keyring, "debian-archive") || s.keyring == "":
			return 1
		default:
			return 2
		}
	}
	slices.SortStableFunc(sources, func(a, b aptSource) int { return cmp.Compare(unlikelihood(a), unlikelihood(b)) })
	if len(sources) == 0 {
		return nil, fmt.Errorf("%w: no Debian archive is among apt's sources; name a version instead, such as %s", errNotOffered, pinnedVersion)
	}
	return sources, nil
}

// keyringOf returns the Signed-By files of the source at FILE:NUMBER, which apt does not report.
func keyringOf(position string) string {
	file, number, _ := strings.Cut(position, ":")
	text, _ := os.ReadFile(file)
	lines := bytes.Split(text, []byte("\n"))
	if n, _ := strconv.Atoi(number); filepath.Ext(file) == ".list" && n >= 1 && n <= len(lines) {
		text = lines[n-1]
	}
	var keyrings []string
	for _, match := range signedByPattern.FindAllSubmatch(text, -1) {
		keyrings = append(keyrings, string(match[1]))
	}
	return strings.Join(slices.Compact(keyrings), ",")
}

// privateAptConfig keeps the machine's proxies and credentials, but not its pins, nor its hooks,
// which would change the system.
const privateAptConfig = `#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
#clear APT::Update::Post-Invoke-Stats;
#clear APT::Default-Release;
APT::Update::Error-Mode "any";
APT::Sandbox::User "root";
Acquire::Retries "1";
Acquire::http::Timeout "15";
Acquire::https::Timeout "15";
Acquire::GzipIndexes "false";
Dir::Cache::pkgcache "pkgcache.bin";
Dir::Cache::srcpkgcache "";
`

// privateApt is an apt that knows one suite and keeps all its state in dir.
type privateApt struct{ dir string }

func newPrivateApt(dir string, source aptSource, suite string) (privateApt, error) {
	return privateApt{dir}, errors.Join(
		os.MkdirAll(filepath.Join(dir, "lists", "partial"), 0o755),
		os.MkdirAll(filepath.Join(dir, "empty"), 0o755),
		os.WriteFile(filepath.Join(dir, "status"), nil, 0o600),
		os.WriteFile(filepath.Join(dir, "apt.conf"), []byte(privateAptConfig), 0o600),
		os.WriteFile(filepath.Join(dir, "sources.list"), []byte(source.line(suite)), 0o600),
	)
}

func (a privateApt) run(ctx context.Context, program string, args ...string) (string, error) {
	options := []string{"-q", "-c", filepath.Join(a.dir, "apt.conf")}
	for option, name := range map[string]string{
		"Dir::Etc::SourceList": "sources.list", "Dir::Etc::SourceParts": "empty",
		"Dir::Etc::Preferences": "preferences", "Dir::Etc::PreferencesParts": "empty",
		"Dir::State::Lists": "lists", "Dir::State::status": "status", "Dir::Cache": "",
	} {
		options = append(options, "-o", option+"="+filepath.Join(a.dir, name))
	}
	return run(ctx, a.dir, program, append(options, args...)...)
}

func run(ctx context.Context, dir, program string, args ...string) (string, error) {
	var complaints strings.Builder
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), "LC_ALL=C"), &complaints
	cmd.WaitDelay = time.Second
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %s", program, cmp.Or(strings.TrimSpace(complaints.String()), err.Error()))
	}
	return string(output), nil
}
