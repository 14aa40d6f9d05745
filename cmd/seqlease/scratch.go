package main

import (
	"context"

	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/internal/scratch"
	"github.com/seqlease/seqlease/leaser"
)

// withScratch lends body a leaser on cfg's Redis, under keys of its own.
func withScratch(ctx context.Context, cfg *config.Config, body func(leaser.Leaser) error) error {
	sys, err := cfg.NewSystem()
	if err != nil {
		return err
	}
	defer sys.Close(context.WithoutCancel(ctx))
	return scratch.With(ctx, leaser.RedisOptions{Connection: sys.Connection, KeyPrefix: cfg.Redis.KeyPrefix, WaitReplicas: cfg.Redis.WaitReplicas}, body)
}
