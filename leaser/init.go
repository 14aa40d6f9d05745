package leaser

import "context"

// Init prepares a Redis for its first lease.
func (r *Redis) Init(ctx context.Context) error { return r.Ping(ctx) }
