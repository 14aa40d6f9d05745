package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
)

// scratchLife lets Redis remove the keys of a run that was killed.
const scratchLife = 24 * time.Hour

// A scratch is a leaser under keys of its own, for runs whose numbers mean nothing.
type scratch struct {
	redis  *leaser.Redis
	prefix string
	keys   sync.Map
}

// withScratch lends body a scratch on cfg's Redis, and then removes its keys.
func withScratch(ctx context.Context, cfg *config.Config, body func(leaser.Leaser) error) error {
	l, err := cfg.NewLeaser()
	if err != nil {
		return err
	}
	defer l.Close()
	if err := l.Ping(ctx); err != nil {
		return err
	}
	s := &scratch{redis: l, prefix: cmp.Or(cfg.Redis.KeyPrefix, rules.DefaultKeyPrefix) + "scratch:" + rand.Text() + ":"}
	err = body(s)
	for key := range s.keys.Range {
		if failure := l.Delete(context.WithoutCancel(ctx), key.(string)); failure != nil {
			return errors.Join(err, fmt.Errorf("the keys under %s are left to expire: %w", s.prefix, failure))
		}
	}
	return err
}

func (s *scratch) Lease(ctx context.Context, req leaser.Request) (leaser.Grant, error) {
	req.Key, req.ExpireAt = s.prefix+req.Key, time.Now().Add(scratchLife)
	s.keys.Store(req.Key, nil)
	return s.redis.Lease(ctx, req)
}

func (s *scratch) HandBack(ctx context.Context, key string, tail leaser.Range) (bool, error) {
	return s.redis.HandBack(ctx, s.prefix+key, tail)
}
