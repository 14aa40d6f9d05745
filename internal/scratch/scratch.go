// Package scratch leases under keys of its own, for trials whose numbers mean nothing.
package scratch

import (
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"sync"
	"time"

	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
)

// life lets Redis remove the keys of a trial that was killed, or whose user may not delete them.
const life = 24 * time.Hour

type scratch struct {
	redis  *leaser.Redis
	prefix string
	keys   sync.Map
}

// With lends body a leaser, and then removes its keys. Their prefix is a longer one,
// with no register, so that the real register never takes them for lost counters.
func With(ctx context.Context, options leaser.RedisOptions, body func(leaser.Leaser) error) error {
	options.KeyPrefix = cmp.Or(options.KeyPrefix, rules.DefaultKeyPrefix) + "scratch:" + rand.Text() + ":"
	options.Logger = slog.New(slog.DiscardHandler)
	redis, err := leaser.NewRedis(options)
	if err != nil {
		return err
	}
	defer redis.Close()
	if err := redis.Ping(ctx); err != nil {
		return err
	}
	s := &scratch{redis: redis, prefix: options.KeyPrefix}
	err = body(s)
	for key := range s.keys.Range {
		if redis.Counters().Delete(context.WithoutCancel(ctx), key.(string)) != nil {
			break
		}
	}
	return err
}

func (s *scratch) Lease(ctx context.Context, req leaser.Request) (leaser.Grant, error) {
	req.Key, req.ExpireAt, req.OnLoss.Refuse = s.prefix+req.Key, time.Now().Add(life), false
	s.keys.Store(req.Key, nil)
	return s.redis.Lease(ctx, req)
}

func (s *scratch) HandBack(ctx context.Context, key string, tail leaser.Range) (bool, error) {
	return s.redis.HandBack(ctx, s.prefix+key, tail)
}
