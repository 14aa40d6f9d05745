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

// A decoder fills a Config from parsed YAML or JSON. The library's own decoding cannot
// name the field at fault, quotes values that may be passwords, and reads a
// serial such as 000100 as octal.
type decoder struct {
	budget int64 // nodes left to visit, since aliases can multiply a small file
}

// A selfDecoder is a field with a form of its own, which it decodes through the function that it is given.
type selfDecoder interface {
	UnmarshalYAML(decode func(any) error) error
}

func isNull(n *yaml.Node) bool { return n.Kind == 0 || n.ShortTag() == "!!null" }

// A placedError starts with the line and the field at fault.
type placedError struct{ error }

func fault(n *yaml.Node, path string, err error) error {
	if _, placed := errors.AsType[placedError](err); placed || err == nil {
		return err
	}
	return placedError{fmt.Errorf("%d: %s: %w", n.Line, cmp.Or(path, "the file"), err)}
}

// pathTo quotes a name that could steer a terminal, or pass for a line of its own in a log.
func pathTo(path, name string) string {
	if len(name) > 128 || name == "" || strings.ContainsFunc(name, func(c rune) bool { return !strconv.IsPrint(c) }) {
		name = fmt.Sprintf("%.128q", name)
	}
	if path == "" {
		return name
	}
	return path + "." + name
}

func (d *decoder) decode(n *yaml.Node, into reflect.Value, path string) error {
	if d.budget--; d.budget < 0 {
		return fault(n, path, errors.New("the aliases expand too far; write the values out"))
	}
	own, decodesItself := into.Addr().Interface().(selfDecoder)
	switch kind := into.Kind(); {
	case n.Kind == yaml.AliasNode:
		return d.decode(n.Alias, into, path)
	case isNull(n):
		return nil
	case decodesItself:
		return fault(n, path, own.UnmarshalYAML(func(target any) error { return d.decode(n, reflect.ValueOf(target).Elem(), path) }))
	case kind == reflect.Struct || kind == reflect.Map:
		return d.decodeMapping(n, into, path, false)
	case kind == reflect.Slice:
		return d.decodeList(n, into, path)
	case n.Kind != yaml.ScalarNode:
		return fault(n, path, errors.New("YAML reads a value that starts with { or [ as a map or list; put it in quotes"))
	}
	return fault(n, path, decodeScalar(n, into, path))
}

func (d *decoder) decodeList(n *yaml.Node, into reflect.Value, path string) error {
	if n.Kind != yaml.SequenceNode {
		return fault(n, path, errors.New(`want a list, such as ["first", "second"]`))
	}
	into.Set(reflect.MakeSlice(into.Type(), len(n.Content), len(n.Content)))
	for i, item := range n.Content {
		if isNull(item) {
			return fault(item, path, errors.New("an item is empty or null; remove it, or put it in quotes"))
		}
		if err := d.decode(item, into.Index(i), path); err != nil {
			return err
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
		// Python writes a whole float as 1000.0. More zeros, as in 1.000, may mean a thousand.
		number, err := strconv.ParseInt(strings.TrimSuffix(strings.ReplaceAll(n.Value, "_", ""), ".0"), 10, into.Type().Bits())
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
	if n.Kind == yaml.SequenceNode && len(n.Content) == 0 { // how PHP and Lua write an empty object
		return nil
	}
	if n.Kind != yaml.MappingNode {
		want := "want fields, written as name: value with a space after the colon"
		if into.Kind() == reflect.Struct {
			want += "; they are " + fieldNames(into.Type())
		}
		return fault(n, path, errors.New(want))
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
				err = d.decodeField(n, key, value, into, path)
			}
			if seen[key.Value] = true; err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *decoder) decodeField(mapping, key, value *yaml.Node, into reflect.Value, path string) error {
	fieldPath := pathTo(path, key.Value)
	if into.Kind() == reflect.Map {
		if into.IsNil() {
			into.Set(reflect.MakeMap(into.Type()))
		}
		element := reflect.New(into.Type().Elem()).Elem()
		err := d.decode(value, element, fieldPath)
		into.SetMapIndex(reflect.ValueOf(key.Value), element)
		return err
	}
	for field, target := range into.Fields() {
		if name, inFile := nameOf(field); inFile && name == key.Value {
			// A field replaces a merged one whole, but a section keeps what was set in code.
			if path != "" || field.Type.Kind() != reflect.Struct {
				target.SetZero()
			}
			return d.decode(value, target, fieldPath)
		}
	}
	// Without a space after its colon a key swallows its value, which may be a password.
	name := key.Value
	if end := strings.IndexAny(name, ":：=@ "); end >= 0 {
		name = name[:end] + "…"
	} else if mapping.Style == yaml.FlowStyle && isNull(value) { // it may be the rest of a password
		return fault(key, path, errors.New("a name with no value is not a field; between { and }, put a value that holds a comma in quotes"))
	}
	return fault(key, path, fmt.Errorf("%.40q is not a field here; use %s, each followed by a colon and a space", name, fieldNames(into.Type())))
}

func nameOf(field reflect.StructField) (name string, inFile bool) {
	name, _, _ = strings.Cut(field.Tag.Get("yaml"), ",")
	return name, name != "-"
}

func fieldNames(of reflect.Type) string {
	var names []string
	for field := range of.Fields() {
		if name, inFile := nameOf(field); inFile {
			names = append(names, name)
		}
	}
	return strings.Join(names, ", ")
}
