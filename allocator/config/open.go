package config

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/seqlease/seqlease/allocator"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
	"github.com/seqlease/seqlease/rules/store"
)

// Open returns an allocator once Redis has answered. Closing the allocator
// closes its connections. The context covers only the call.
func (c *Config) Open(ctx context.Context) (*allocator.Allocator, error) {
	l, err := c.NewLeaser()
	if err != nil {
		return nil, err
	}
	s, err := c.NewStore()
	if err != nil {
		return nil, errors.Join(err, l.Close())
	}
	watcher := s.Watch(store.WatchOptions{Refresh: time.Duration(c.RulesRefresh), Logger: c.Logger})
	release := func() error {
		watcher.Close()
		return errors.Join(s.Close(), l.Close())
	}
	if err := l.Ping(ctx); err != nil {
		return nil, errors.Join(err, release())
	}
	// The file wins, so that a stray value in Redis cannot keep a service from starting.
	if overlap, ok := errors.AsType[*rules.OverlapError](s.Check(ctx, c.Rules)); ok {
		cmp.Or(c.Logger, slog.Default()).Warn("a rule in the config file can repeat the numbers of a stored rule", "error", overlap)
	}
	a, err := allocator.New(l, c.Rules, allocator.Options{
		Defaults: c.Defaults(), Source: watcher, MaxKeys: c.MaxKeys, MaxWait: time.Duration(c.MaxWait),
		ExactClock: c.ExactClock, HighWater: c.HighWater, Logger: c.Logger, AfterClose: release,
	})
	if err != nil {
		return nil, errors.Join(err, release())
	}
	return a, nil
}

// NewLeaser returns a leaser of its own, for reading and advancing counters. The caller closes it.
func (c *Config) NewLeaser() (*leaser.Redis, error) {
	connection, err := c.Connection()
	if err != nil {
		return nil, err
	}
	l, err := leaser.NewRedis(leaser.RedisOptions{Connection: connection, WaitReplicas: c.Redis.WaitReplicas, Logger: c.Logger})
	if err != nil {
		return nil, fmt.Errorf("redis.%w", err)
	}
	return l, nil
}

// NewStore returns a store of its own, for editing rules. The caller closes it.
func (c *Config) NewStore() (*store.Store, error) {
	connection, err := c.Connection()
	if err != nil {
		return nil, err
	}
	return store.New(store.Options{Connection: connection, Key: c.Redis.RulesKey, Defaults: c.Defaults(), Fixed: c.Rules})
}

// Connection returns the Redis settings, with any certificates loaded.
func (c *Config) Connection() (leaser.Connection, error) {
	r := c.Redis
	tlsConfig, err := r.TLS.load()
	return leaser.Connection{
		URL: r.URL, Cluster: r.Cluster, ClusterAddrs: r.ClusterAddrs, TLS: tlsConfig, Timeout: time.Duration(r.Timeout),
		SentinelMaster: r.Sentinel.Master, SentinelAddrs: r.Sentinel.Addrs,
		SentinelUsername: r.Sentinel.Username, SentinelPassword: r.Sentinel.Password,
	}, err
}
