package config_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/leaser"
)

func TestAConfigWithinAnotherFileReadsAsLoadDoes(t *testing.T) {
	const text = `{"redis": {"key_prefix": "shop:", "wait_replicas": 1}, "on_loss": "skip", "max_wait": "2s",
 "rules": {"r": {"pattern": "{fy:yy}{serial:6}", "year_start": "04-06", "start": 100, "scope": "tenant"}}}`
	want := load(t, text)
	for name, unmarshal := range map[string]func([]byte, any) error{"JSON": json.Unmarshal, "YAML": yaml.Unmarshal} {
		var service struct{ Numbers config.Config }
		require.NoError(t, unmarshal([]byte(`{"numbers": `+text+`}`), &service), name)
		assert.Equal(t, *want, service.Numbers, name)

		err := unmarshal([]byte(`{"numbers": {"redis": {"keyprefix": "shop:"}}}`), &service)
		assert.ErrorContains(t, err, `line 1: redis: "keyprefix" is not a field`, name)

		own := &leaser.Client{}
		cfg := config.Config{Redis: config.Redis{Client: own}}
		require.NoError(t, unmarshal([]byte(text), &cfg))
		assert.Same(t, own, cfg.Redis.Client, "what is set in code stays")
	}

	var section config.Redis
	require.NoError(t, json.Unmarshal([]byte(`{"key_prefix": "shop:", "wait_replicas": 1}`), &section))
	assert.Equal(t, want.Redis, section)
}

func TestABlankVariableYieldsToItsFile(t *testing.T) {
	t.Setenv("SEQLEASE_REDIS_URL", " ")
	t.Setenv("SEQLEASE_REDIS_URL_FILE", write(t, savedAs("redis://127.0.0.1:7000\n")["UTF-16"]))
	t.Setenv("SEQLEASE_REDIS_PASSWORD", " spaced ")
	t.Setenv("SEQLEASE_REDIS_PASSWORD_FILE", " ")
	cfg := load(t, "")
	assert.Equal(t, []string{"redis://127.0.0.1:7000", " spaced ", ""}, []string{cfg.Redis.URL, cfg.Redis.Password, cfg.Redis.PasswordFile})
}
