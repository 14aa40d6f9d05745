// Package config reads seqlease's YAML file and wires a leaser, a rule store and an allocator together.
package config

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/seqlease/seqlease/allocator"
	"github.com/seqlease/seqlease/rules"
)

// Environment variables that override the file, to keep passwords out of it.
const (
	envURL              = "SEQLEASE_REDIS_URL"
	envSentinelPassword = "SEQLEASE_SENTINEL_PASSWORD"
)

const maxConfigBytes = 1 << 20

// Config is the config file. Every field may be left at zero, which means its default.
type Config struct {
	Redis Redis `yaml:"redis"`

	// Lease, OnLoss, LossSkip and Zone are the defaults of all rules; see [rules.Defaults].
	Lease    rules.Lease      `yaml:"lease"`
	OnLoss   rules.LossPolicy `yaml:"on_loss"`
	LossSkip int64            `yaml:"loss_skip"`
	Zone     string           `yaml:"zone"`

	// MaxKeys, MaxWait and ExactClock are those of [allocator.Options].
	MaxKeys    int            `yaml:"max_keys"`
	MaxWait    rules.Duration `yaml:"max_wait"`
	ExactClock bool           `yaml:"exact_clock"`

	// RulesRefresh is how soon an edit to a stored rule is followed. Zero means 5 seconds.
	RulesRefresh rules.Duration `yaml:"rules_refresh"`
	// Rules holds rules by id. Any other id is looked up in Redis.
	Rules map[string]rules.Spec `yaml:"rules"`

	// HighWater and Logger are those of [allocator.Options]. Set them in code, before Open.
	HighWater func(context.Context, allocator.HighWaterQuery) (int64, error) `yaml:"-"`
	Logger    *slog.Logger                                                   `yaml:"-"`
}

// Redis says how to reach Redis and which keys to use there.
type Redis struct {
	// URL is that of [leaser.Connection]. SEQLEASE_REDIS_URL overrides the file's.
	URL      string   `yaml:"url"`
	Sentinel Sentinel `yaml:"sentinel"`
	// Cluster says that URL is a node of a Cluster, and ClusterAddrs lists more.
	Cluster      bool     `yaml:"cluster"`
	ClusterAddrs []string `yaml:"cluster_addrs"`
	TLS          TLS      `yaml:"tls"`
	// Timeout bounds each dial and each command. Zero means 2 seconds.
	Timeout rules.Duration `yaml:"timeout"`
	// KeyPrefix starts the counters' keys. Zero means "seqlease:n:".
	KeyPrefix string `yaml:"key_prefix"`
	// RulesKey names the hash of stored rules. Zero means "seqlease:rules".
	RulesKey string `yaml:"rules_key"`
	// WaitReplicas is how many replicas must confirm each lease.
	WaitReplicas int `yaml:"wait_replicas"`
}

// Sentinel names the sentinels that watch the primary.
type Sentinel struct {
	Master string   `yaml:"master"`
	Addrs  []string `yaml:"addrs"`
	// Username and Password log in to the sentinels. SEQLEASE_SENTINEL_PASSWORD overrides the file's.
	Username string `yaml:"username"`
	Password string `yaml:"password"`
}

// TLS configures a rediss:// URL. Paths in a file are relative to that file.
type TLS struct {
	// CAFile holds the roots to trust. Zero means the system's.
	CAFile string `yaml:"ca_file"`
	// CertFile and KeyFile hold a client certificate.
	CertFile string `yaml:"cert_file"`
	KeyFile  string `yaml:"key_file"`
	// ServerName is the name to expect in every server's certificate. Zero means its host.
	ServerName string `yaml:"server_name"`
}

// Load reads and checks a YAML or JSON file of at most 1 MiB. An empty path
// gives the defaults. Either way the environment's overrides apply.
func Load(path string) (*Config, error) {
	c := &Config{}
	if path != "" {
		if err := decodeFile(path, maxConfigBytes, c); err != nil {
			return nil, err
		}
		c.Redis.TLS.resolvePaths(path)
	}
	c.Redis.URL = cmp.Or(os.Getenv(envURL), c.Redis.URL)
	c.Redis.Sentinel.Password = cmp.Or(os.Getenv(envSentinelPassword), c.Redis.Sentinel.Password)
	if err := c.Validate(); err != nil {
		source := path
		if os.Getenv(envURL) != "" {
			source = strings.TrimPrefix(path+" with "+envURL, " with ")
		}
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	return c, nil
}

// Validate checks the settings and the rules without connecting. Load calls it.
func (c *Config) Validate() error {
	l, err := c.NewLeaser()
	if err != nil {
		return err
	}
	s, err := c.NewStore()
	if err != nil {
		return errors.Join(err, l.Close())
	}
	return errors.Join(l.Close(), s.Close())
}

// Defaults returns the settings that all rules share.
func (c *Config) Defaults() rules.Defaults {
	return rules.Defaults{KeyPrefix: c.Redis.KeyPrefix, Zone: c.Zone, Lease: c.Lease, OnLoss: c.OnLoss, LossSkip: c.LossSkip}
}
