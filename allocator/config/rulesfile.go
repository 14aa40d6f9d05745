package config

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/seqlease/seqlease/rules"
)

// A rules file may be larger than a config file, so that any export can be imported.
const maxRulesBytes = 64 << 20

// ReadRules reads the rules of a config file, or of one from [WriteRules], of at most 64 MiB.
// It checks their form, and leaves compiling them to the caller. Its errors start with name.
func ReadRules(input io.Reader, name string) (map[string]rules.Spec, error) {
	var c Config
	if err := decodeInput(input, name, maxRulesBytes, &c); err != nil {
		return nil, err
	}
	if len(c.Rules) == 0 {
		return nil, fmt.Errorf(`%s: it holds no rules; list them under "rules:"`, name)
	}
	return c.Rules, nil
}

// WriteRules writes specs as YAML that both [Load] and [ReadRules] read.
func WriteRules(w io.Writer, specs map[string]rules.Spec) error {
	if len(specs) == 0 {
		_, err := io.WriteString(w, "rules: {}\n")
		return err
	}
	// The encoder keeps all that it has written of a document, so each rule is a document of its own.
	out := bufio.NewWriter(w)
	for i, id := range slices.Sorted(maps.Keys(specs)) {
		var one bytes.Buffer
		encoder := yaml.NewEncoder(&one)
		encoder.SetIndent(2)
		if err := errors.Join(encoder.Encode(map[string]map[string]rules.Spec{"rules": {id: specs[id]}}), encoder.Close()); err != nil {
			return err
		}
		if i > 0 {
			one.Next(len("rules:\n"))
		}
		if _, err := one.WriteTo(out); err != nil {
			return err
		}
	}
	return out.Flush()
}
