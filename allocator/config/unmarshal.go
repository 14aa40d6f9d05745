package config

import (
	"fmt"
	"reflect"

	"go.yaml.in/yaml/v3"
)

// UnmarshalYAML reads a config that is part of another YAML file, with the
// names and checks of [Load]. The environment is not read, and paths stay as written.
func (c *Config) UnmarshalYAML(node *yaml.Node) error { return decodePart(node, c, "") }

// UnmarshalJSON is [Config.UnmarshalYAML] for JSON.
func (c *Config) UnmarshalJSON(data []byte) error { return decodeJSONPart(data, c, "") }

// UnmarshalJSON reads the section alone, as [Config.UnmarshalJSON] would.
func (r *Redis) UnmarshalJSON(data []byte) error { return decodeJSONPart(data, r, "redis") }

// UnmarshalJSON reads the section alone, as [Config.UnmarshalJSON] would.
func (l *Ledger) UnmarshalJSON(data []byte) error { return decodeJSONPart(data, l, "ledger") }

func decodeJSONPart[T Config | Redis | Ledger](data []byte, into *T, path string) error {
	node, err := parse(data, true)
	if err != nil {
		return fmt.Errorf("seqlease config: %w", err)
	}
	return decodePart(node, into, path)
}

func decodePart[T Config | Redis | Ledger](node *yaml.Node, into *T, path string) error {
	d := decoder{budget: maxConfigBytes}
	if err := d.decode(node, reflect.ValueOf(into).Elem(), path); err != nil {
		return fmt.Errorf("seqlease config: line %w", err)
	}
	return nil
}
