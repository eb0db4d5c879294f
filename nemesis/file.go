package nemesis

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/zkcheck/zkcheck/internal/yamlfile"
)

// FileName is what a run folder calls its scenario.
const FileName = "scenario.yaml"

//go:embed scenarios/*.yaml
var builtinFiles embed.FS

// BuiltinNames lists the built-in scenarios.
func BuiltinNames() (names []string) {
	files, _ := fs.Glob(builtinFiles, "scenarios/*.yaml") // the pattern is well formed
	for _, file := range files {
		names = append(names, strings.TrimSuffix(path.Base(file), ".yaml"))
	}
	return names
}

// Load returns the built-in scenario with a name, or else the scenario in the file or run
// folder at that path.
func Load(nameOrPath string) (*Scenario, error) {
	data, err := builtinFiles.ReadFile("scenarios/" + strings.ToLower(nameOrPath) + ".yaml")
	if err != nil {
		if info, err := os.Stat(nameOrPath); err == nil && info.IsDir() {
			nameOrPath = filepath.Join(nameOrPath, FileName)
		}
		data, err = yamlfile.Read(nameOrPath)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%q is neither a file nor a built-in scenario: choose from %s", nameOrPath, strings.Join(BuiltinNames(), ", "))
	} else if err != nil {
		return nil, err
	}
	scenario, err := Parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", nameOrPath, err)
	}
	return scenario, nil
}

// Parse reads and validates a scenario.
func Parse(data []byte) (*Scenario, error) {
	scenario := &Scenario{Ensemble: Shape{Servers: 3}}
	root, err := yamlfile.Decode(data, FormatVersion, scenario)
	if err != nil {
		return nil, err
	}
	if err := validate(scenario, root); err != nil {
		return nil, err
	}
	return scenario, nil
}

// Format returns the scenario as a file, a step to a line.
func (s *Scenario) Format() ([]byte, error) {
	versioned := *s
	versioned.Version = FormatVersion
	var root yaml.Node
	if err := root.Encode(versioned); err != nil {
		return nil, err
	}
	for i, step := range s.Steps {
		node := yamlfile.Field(&root, "steps").Content[i]
		node.Style, node.LineComment = yaml.FlowStyle, strings.Join(strings.Fields(step.Remark), " ")
	}
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(&root), encoder.Close())
	return text.Bytes(), err
}

// Check reports whether a scenario that a program composed is one that Parse would take.
func (s *Scenario) Check() error {
	text, err := s.Format()
	if err == nil {
		_, err = Parse(text)
	}
	return err
}
