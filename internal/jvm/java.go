// Package jvm finds Java and says how to run a ZooKeeper server on it, the same for every backend.
package jvm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
)

const remedy = "install Java 17 (apt install default-jre-headless, or brew install openjdk@17) or set JAVA_HOME"

var (
	homePattern    = regexp.MustCompile(`(?m)^\s*java\.home = (.+)$`)
	versionPattern = regexp.MustCompile(`(?m)^\s*java\.specification\.version = (?:1\.)?(\d+)`)
)

// Java is an installed Java runtime.
type Java struct {
	Home    string
	Version int
}

// Find returns the Java of JAVA_HOME if that is set, and otherwise the one on PATH.
func Find(ctx context.Context) (Java, error) {
	program, place := "java", "on PATH"
	if home := os.Getenv("JAVA_HOME"); home != "" {
		program, place = filepath.Join(home, "bin", "java"), "in JAVA_HOME ("+home+")"
	}
	output, err := exec.CommandContext(ctx, program, "-XX:-UsePerfData", "-XshowSettings:properties", "-version").CombinedOutput()
	if ctx.Err() != nil {
		return Java{}, ctx.Err()
	}
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, os.ErrNotExist) {
		return Java{}, fmt.Errorf("there is no Java %s: %s", place, remedy)
	}
	home, version := homePattern.FindSubmatch(output), versionPattern.FindSubmatch(output)
	if err != nil || home == nil || version == nil {
		return Java{}, fmt.Errorf("the Java %s does not run (%.200q): %s", place, output, remedy)
	}
	number, err := strconv.Atoi(string(version[1]))
	return Java{Home: string(home[1]), Version: number}, err
}

// Program is the path of the launcher itself, not of a wrapper that signals would stop at.
func (j Java) Program() string { return filepath.Join(j.Home, "bin", "java") }

// Require fails if this Java is older than the given version, or than any that ServerArgs suits.
func (j Java) Require(version int) error {
	if version = max(version, 8); j.Version < version {
		return fmt.Errorf("this release needs Java %d or later, but %s is Java %d: %s", version, j.Home, j.Version, remedy)
	}
	return nil
}
