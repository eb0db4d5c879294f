// Package yamlfile reads the YAML files that people write, strictly: a mistake is reported
// with its line and the valid choices.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// MaxSize is the largest file that is read.
const MaxSize = 8 << 20

// Read returns the content of a file of at most MaxSize.
func Read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	if len(data) > MaxSize {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", path, MaxSize>>20)
	}
	return data, err
}

// Decode fills the struct target from data, and returns the document for its positions. Keys
// may be in any letter case, and a single value may stand for a list of one. A file whose
// "version" is above newest is refused before anything else is held against it.
func Decode[T any](data []byte, newest int, target *T) (*yaml.Node, error) {
	var document, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, errors.New("the file is empty")
	} else if err != nil {
		return nil, syntaxError(data, err)
	}
	if err := decoder.Decode(&second); !errors.Is(err, io.EOF) && (err != nil || !isNull(second.Content[0])) {
		return nil, errors.New("the file holds more than one YAML document")
	}
	root := document.Content[0]
	var version int
	if node := Field(root, "version"); node != root && node.Decode(&version) == nil && version > newest {
		return nil, Errorf(node, "format version %d is newer than this zkcheck, which reads up to %d: upgrade zkcheck", version, newest)
	}
	if err := conform(root, reflect.TypeFor[T](), "the file"); err != nil {
		return nil, err
	}
	return root, root.Decode(target)
}

// Errorf returns an error that names node's line.
func Errorf(node *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("line %d: %w", node.Line, fmt.Errorf(format, args...))
}

// Field returns the value of a mapping's key or, for lack of one, the mapping itself: either
// way the best place to point an error at.
func Field(mapping *yaml.Node, key string) *yaml.Node {
	if i := slices.IndexFunc(Keys(mapping), func(k string) bool { return strings.EqualFold(k, key) }); i >= 0 {
		return mapping.Content[2*i+1]
	}
	return mapping
}

// Keys returns a mapping's keys in order.
func Keys(mapping *yaml.Node) (keys []string) {
	for i := 0; mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		keys = append(keys, mapping.Content[i].Value)
	}
	return keys
}

// Choose returns the one of choices that value names in any letter case.
func Choose(what, value string, choices []string) (string, error) {
	if i := slices.IndexFunc(choices, func(c string) bool { return strings.EqualFold(c, strings.TrimSpace(value)) }); i >= 0 {
		return choices[i], nil
	}
	return "", fmt.Errorf("unknown %s %q: choose from %s", what, value, strings.Join(choices, ", "))
}

// syntaxError adds the likely cause where it is one that the parser's message does not name.
func syntaxError(data []byte, err error) error {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	for _, trap := range []struct{ text, cause string }{
		{"\t", "a tab: indent with spaces"}, {"\u00a0", "a no-break space: use an ordinary one"}, {"```", "a Markdown fence: remove it"},
	} {
		if before, _, found := bytes.Cut(data, []byte(trap.text)); found {
			return fmt.Errorf("%s (line %d has %s)", message, 1+bytes.Count(before, []byte("\n")), trap.cause)
		}
	}
	return errors.New(message)
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" }

// conform checks that node can be decoded as t, in words that do not mention Go's types.
func conform(node *yaml.Node, t reflect.Type, name string) error {
	switch {
	case node.Kind == yaml.AliasNode:
		return Errorf(node, "aliases such as *%s are not supported: write the value out", node.Value)
	case isNull(node):
		return Errorf(node, "%s has no value", name)
	}
	switch t.Kind() {
	case reflect.Pointer:
		return conform(node, t.Elem(), name)
	case reflect.Struct, reflect.Map:
		return conformMapping(node, t, name)
	case reflect.Slice:
		if node.Kind != yaml.SequenceNode {
			only := *node
			*node = yaml.Node{Kind: yaml.SequenceNode, Line: only.Line, Content: []*yaml.Node{&only}}
		}
		for _, item := range node.Content {
			if err := conform(item, t.Elem(), "an entry of "+name); err != nil {
				return err
			}
		}
		return nil
	}
	if t.Kind() != reflect.String {
		node.Style, node.Tag = 0, "" // a number in quotes is still a number
	}
	want := "a whole number"
	switch {
	case t == reflect.TypeFor[time.Duration]():
		want = "a duration such as 300ms or 2s"
		node.Value = strings.ToLower(node.Value)
	case t.Kind() == reflect.String:
		want = "a single value"
	case t.Kind() == reflect.Float64:
		want = "a number"
	case t.Kind() == reflect.Bool:
		want = "true or false"
	}
	fraction := t.Kind() != reflect.String && t.Kind() != reflect.Float64 && node.ShortTag() == "!!float"
	if node.Kind != yaml.ScalarNode || fraction || node.Decode(reflect.New(t).Interface()) != nil {
		return Errorf(node, "%s must be %s", name, want)
	}
	return nil
}

func conformMapping(node *yaml.Node, t reflect.Type, name string) error {
	const maxKeys = 1000 // the YAML library compares every pair of them
	if node.Kind != yaml.MappingNode {
		return Errorf(node, "%s must be written as key: value pairs", name)
	}
	if len(node.Content) > 2*maxKeys {
		return Errorf(node, "%s has more than %d keys", name, maxKeys)
	}
	seen := map[string]bool{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		valueType, err := typeOfValue(t, key)
		if err != nil {
			return Errorf(key, "%w", err)
		}
		if seen[strings.ToLower(key.Value)] {
			return Errorf(key, "%s is given twice", key.Value)
		}
		seen[strings.ToLower(key.Value)] = true
		if err := conform(value, valueType, key.Value); err != nil {
			return err
		}
	}
	return nil
}

// typeOfValue returns what a key of t holds, and gives a struct's key its proper spelling.
func typeOfValue(t reflect.Type, key *yaml.Node) (reflect.Type, error) {
	if t.Kind() == reflect.Map {
		return t.Elem(), nil
	}
	var names []string
	var types []reflect.Type
	for field := range t.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); name != "" && name != "-" {
			names, types = append(names, name), append(types, field.Type)
		}
	}
	name, err := Choose("key", key.Value, names)
	if err != nil {
		return nil, err
	}
	key.Value = name
	return types[slices.Index(names, name)], nil
}
