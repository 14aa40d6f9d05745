package config

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/seqlease/seqlease/internal/records"
)

const maxSecretBytes = 64 << 10

// Secret returns the environment variable of that name, or else what is in the
// file that NAME_FILE names, without the space around it. It is empty if neither is set.
func Secret(name string) (string, error) {
	value, path := strings.TrimSpace(os.Getenv(name)), fileOf(name)
	switch {
	case path == "":
		return value, nil
	case value != "":
		return "", fmt.Errorf("%s and %[1]s_FILE are both set; keep one", name)
	}
	return readSecret(name+"_FILE", path)
}

func fileOf(name string) string { return strings.TrimSpace(os.Getenv(name + "_FILE")) }

// readSecret names the setting and never the path, in whose place people paste the secret itself.
func readSecret(setting, path string) (string, error) {
	data, err := readAtMost(path, maxSecretBytes+1)
	if pathErr, ok := errors.AsType[*os.PathError](err); ok {
		return "", fmt.Errorf("%s: %w; give the path of a file that holds the secret", setting, pathErr.Err)
	}
	secret := strings.TrimSpace(string(data))
	switch {
	case len(data) > maxSecretBytes:
		return "", fmt.Errorf("%s: the file is larger than %d KiB; it should hold the secret alone", setting, maxSecretBytes>>10)
	case secret == "":
		return "", fmt.Errorf("%s: the file is empty; put the secret in it", setting)
	case !utf8.ValidString(secret) || strings.ContainsRune(secret, 0):
		return "", fmt.Errorf("%s: the file is not UTF-8 text; save it as UTF-8, or encode a binary secret as base64", setting)
	}
	return secret, err
}

func readAtMost(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(records.Text(file), limit))
}
