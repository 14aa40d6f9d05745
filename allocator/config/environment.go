package config

import (
	"cmp"
	"os"
	"strings"

	"github.com/seqlease/seqlease/rules"
)

// applyEnvironment lets variables override the file, which keeps secrets out
// of it. It returns the names of those that are set.
func (c *Config) applyEnvironment() (names []string, err error) {
	r := &c.Redis
	for _, v := range []struct {
		name string
		set  func(value, file string)
	}{
		{"SEQLEASE_REDIS_URL", func(value, _ string) { r.URL = value }},
		{"SEQLEASE_LEDGER_URL", func(value, _ string) { c.Ledger.URL = value }},
		{"SEQLEASE_SCRAMBLE_SECRET", func(value, _ string) { c.ScrambleSecret = rules.NewSecret(value) }},
		{"SEQLEASE_REDIS_PASSWORD", func(value, file string) { r.Password, r.PasswordFile = valueOrFile(value, file) }},
		{"SEQLEASE_SENTINEL_PASSWORD", func(value, file string) { r.Sentinel.Password, r.Sentinel.PasswordFile = valueOrFile(value, file) }},
	} {
		secret, err := Secret(v.name)
		if err != nil {
			return nil, err
		}
		if secret == "" {
			continue
		}
		file := fileOf(v.name)
		if file == "" {
			secret = os.Getenv(v.name) // a password may have spaces at its ends
		}
		v.set(secret, file)
		names = append(names, v.name)
	}
	return names, nil
}

// valueOrFile prefers the file, since a password in one is read again at each dial.
func valueOrFile(value, file string) (string, string) {
	if file != "" {
		return "", file
	}
	return value, ""
}

// sourceName says where the settings in an error came from.
func sourceName(path string, overrides []string) string {
	variables := strings.Join(overrides, ", ")
	if path != "" && variables != "" {
		return path + " with " + variables
	}
	return cmp.Or(path, variables, "the environment")
}
