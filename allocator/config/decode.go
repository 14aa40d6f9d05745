package config

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A decoder fills a Config from parsed YAML. The library's own decoding cannot
// name the field at fault, quotes values that may be passwords, and reads a
// serial such as 000100 as octal.
type decoder struct {
	budget int64 // nodes left to visit, since aliases can multiply a small file
}

func isNull(n *yaml.Node) bool { return n.Kind == 0 || n.ShortTag() == "!!null" }

func fault(n *yaml.Node, path string, err error) error {
	return fmt.Errorf("%d: %s: %w", n.Line, cmp.Or(path, "the file"), err)
}

func (d *decoder) decode(n *yaml.Node, into reflect.Value, path string) error {
	if d.budget--; d.budget < 0 {
		return fault(n, path, errors.New("the aliases expand too far; write the values out"))
	}
	switch kind := into.Kind(); {
	case n.Kind == yaml.AliasNode:
		return d.decode(n.Alias, into, path)
	case isNull(n):
		return nil
	case kind == reflect.Struct || kind == reflect.Map:
		return d.decodeMapping(n, into, path, false)
	case kind == reflect.Slice:
		if n.Decode(into.Addr().Interface()) != nil {
			return fault(n, path, errors.New(`want a list, such as ["127.0.0.1:26379"]`))
		}
	case n.Kind != yaml.ScalarNode:
		return fault(n, path, errors.New("YAML reads a value that starts with { or [ as a map or list; put it in quotes"))
	default:
		if err := decodeScalar(n, into, path); err != nil {
			return fault(n, path, err)
		}
	}
	return nil
}

func decodeScalar(n *yaml.Node, into reflect.Value, path string) error {
	if text, ok := into.Addr().Interface().(encoding.TextUnmarshaler); ok {
		return text.UnmarshalText([]byte(n.Value))
	}
	switch into.Kind() {
	case reflect.Bool:
		if n.Decode(into.Addr().Interface()) != nil {
			return errors.New("want true or false, without quotes")
		}
	case reflect.String:
		if n.Value == "" && path == "redis.key_prefix" {
			return errors.New("it cannot be empty; to count on a key with no prefix, give the rule a key")
		}
		if n.Style == 0 && strings.HasPrefix(n.LineComment, "#{") {
			return errors.New("YAML reads a space and # as the start of a comment; put the value in quotes")
		}
		into.SetString(n.Value)
	default:
		// Zero stands for the default in a Config, so a zero in the file would be misread.
		least := int64(1)
		if path == "redis.wait_replicas" {
			least = 0
		}
		number, err := strconv.ParseInt(strings.ReplaceAll(n.Value, "_", ""), 10, into.Type().Bits())
		if err != nil || number < least {
			return fmt.Errorf("want a whole number of %d or more, in digits alone; leave it out for the default", least)
		}
		into.SetInt(number)
	}
	return nil
}

func (d *decoder) decodeMapping(n *yaml.Node, into reflect.Value, path string, merged bool) error {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	if n.Kind != yaml.MappingNode {
		return fault(n, path, errors.New("want fields, written as name: value with a space after the colon"))
	}
	seen := map[string]bool{}
	// Merged fields go first, so that the mapping's own replace them.
	for _, merges := range []bool{true, false} {
		for pair := range slices.Chunk(n.Content, 2) {
			key, value := pair[0], pair[1]
			var err error
			switch {
			case (key.ShortTag() == "!!merge") != merges:
				continue
			case seen[key.Value]:
				err = fault(key, path, fmt.Errorf("%.64q is given twice; remove one", key.Value))
			case merges && merged:
				err = fault(key, path, errors.New("a merged mapping cannot merge another; write its fields out"))
			case merges:
				err = d.decodeMapping(value, into, path, true)
			default:
				err = d.decodeField(key, value, into, path)
			}
			if seen[key.Value] = true; err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *decoder) decodeField(key, value *yaml.Node, into reflect.Value, path string) error {
	fieldPath := strings.TrimPrefix(path+"."+key.Value, ".")
	if into.Kind() == reflect.Map {
		if into.IsNil() {
			into.Set(reflect.MakeMap(into.Type()))
		}
		element := reflect.New(into.Type().Elem()).Elem()
		err := d.decode(value, element, fieldPath)
		into.SetMapIndex(reflect.ValueOf(key.Value), element)
		return err
	}
	var names []string
	for field, target := range into.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); name {
		case "-":
		case key.Value:
			target.SetZero()
			return d.decode(value, target, fieldPath)
		default:
			names = append(names, name)
		}
	}
	// Without a space after its colon a key swallows its value, which may be a password.
	name := key.Value
	if end := strings.IndexAny(name, ":：=@ "); end >= 0 {
		name = name[:end] + "…"
	}
	return fault(key, path, fmt.Errorf("%.40q is not a field here; use %s, each followed by a colon and a space", name, strings.Join(names, ", ")))
}
