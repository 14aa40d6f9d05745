package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"
)

func decodeFile(path string, maxBytes int64, c *Config) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	if err != nil {
		return err
	}
	if int64(len(data)) > maxBytes {
		return fmt.Errorf("%s: it is larger than %d MiB; keep large sets of rules in Redis, and import them in parts", path, maxBytes>>20)
	}
	root, err := parse(data)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	d := decoder{budget: maxBytes}
	if err := d.decode(root, reflect.ValueOf(c).Elem(), ""); err != nil {
		return fmt.Errorf("%s:%w", path, err)
	}
	return nil
}

// parse returns the file's one document, or an empty node.
func parse(data []byte) (*yaml.Node, error) {
	root := &yaml.Node{}
	for stream := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		switch err := stream.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil && strings.Contains(err.Error(), "unknown anchor"): // its text could be a password
			return nil, errors.New("a value starts with * but names no anchor; put it in quotes")
		case err != nil:
			return nil, fmt.Errorf("%w; save the file as UTF-8, indent with spaces, type only plain spaces and colons, and put each pattern and prefix in quotes", err)
		case isNull(document.Content[0]):
		case root.Kind != 0:
			return nil, fmt.Errorf("line %d: a second document starts here; remove the ---", document.Line)
		default:
			root = document.Content[0]
		}
	}
}
