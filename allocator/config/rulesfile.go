package config

import (
	"fmt"
	"io"

	"go.yaml.in/yaml/v3"

	"github.com/seqlease/seqlease/rules"
)

// A rules file may be larger than a config file, so that any export can be imported.
const maxRulesBytes = 64 << 20

// LoadRules reads the rules of a config file, or of a file from [WriteRules], of
// at most 64 MiB. It checks their form, and leaves compiling them to the caller.
func LoadRules(path string) (map[string]rules.Spec, error) {
	var c Config
	if err := decodeFile(path, maxRulesBytes, &c); err != nil {
		return nil, err
	}
	if len(c.Rules) == 0 {
		return nil, fmt.Errorf(`%s: it holds no rules; list them under "rules:"`, path)
	}
	return c.Rules, nil
}

// WriteRules writes specs as YAML that both [Load] and [LoadRules] read.
func WriteRules(w io.Writer, specs map[string]rules.Spec) error {
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	if err := encoder.Encode(map[string]map[string]rules.Spec{"rules": specs}); err != nil {
		return err
	}
	return encoder.Close()
}
