package leaser

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/seqlease/seqlease/internal/redisconn"
)

// waitRounds is how often a lease repeats WAIT before it is dropped. The
// primary may have been deposed, in which case no replica will ever answer.
const waitRounds = 8

// RedisOptions configures a [Redis]. The zero value uses a server on localhost.
type RedisOptions struct {
	Connection
	// WaitReplicas holds each lease back until this many replicas confirm it.
	// To survive a failover it must count every replica that can be promoted.
	WaitReplicas int
	// Logger gets one warning if the server denies INFO. Nil means slog.Default().
	Logger *slog.Logger
}

// Redis is the [Leaser] for production.
type Redis struct {
	client       *redisconn.Client
	waitReplicas int
	logger       *slog.Logger
	warnBlind    sync.Once
	mayWait      atomic.Bool // the server has accepted a WAIT
}

// NewRedis checks the options. It connects on first use; call [Redis.Ping] to fail early.
func NewRedis(options RedisOptions) (*Redis, error) {
	if options.WaitReplicas < 0 {
		return nil, errors.New("wait_replicas: it is negative; use 0 or the number of replicas")
	}
	client, err := redisconn.New(redisconn.Options(options.Connection))
	if err != nil {
		return nil, err
	}
	return &Redis{client: client, waitReplicas: options.WaitReplicas, logger: cmp.Or(options.Logger, slog.Default())}, nil
}

// Lease implements [Leaser]. It sends the lease once and leaves retries to the caller.
func (r *Redis) Lease(ctx context.Context, req Request) (Grant, error) {
	req, err := req.complete()
	if err != nil {
		return Grant{}, err
	}
	var expireAt int64
	if !req.ExpireAt.IsZero() {
		expireAt = max(req.ExpireAt.UnixMilli(), 1)
	}
	var answer reply
	err = r.client.Do(ctx, req.Key, func(conn *redisconn.Conn) (err error) {
		// Were WAIT denied, each lease would cut a range only to drop it.
		if r.waitReplicas > 0 && !r.mayWait.Load() {
			if _, err := conn.Do(ctx, "WAIT", "0", "1"); err != nil {
				return err
			}
			r.mayWait.Store(true)
		}
		answer, err = run(ctx, conn, leaseScript, req.Key,
			itoa(req.Count), itoa(req.AtLeast), itoa(req.Start), itoa(req.Limit), itoa(req.Floor), itoa(expireAt),
			strconv.FormatBool(req.OnLoss.Refuse), itoa(req.OnLoss.Skip), itoa(req.OnLoss.LeaseSize), strconv.Itoa(min(req.OnLoss.Width, 15)))
		if answer.status() == "ok" {
			return r.awaitReplicas(ctx, conn)
		}
		return err
	})

	var grant Grant
	if sign := answer.text(3); sign != "" {
		grant.Loss = &Loss{Sign: sign, Counter: answer.number(4), Evidence: answer.number(5), Skipped: answer.number(6)}
	}
	switch {
	case err != nil:
		return grant, err
	case answer.status() == "expired":
		return grant, req.expired()
	case answer.status() == "refused":
		return grant, fmt.Errorf("%w: %q is stopped, and serials up to at least %d were leased; find the highest one, "+
			"then run seqlease counters advance", ErrCounterLost, req.Key, answer.number(5))
	case answer.status() != "ok":
		return grant, req.exhausted()
	case answer.text(7) == "":
		r.warnBlind.Do(func() {
			r.logger.Warn("Redis denies INFO, so a restart or failover that leaves a stale counter can go unseen; grant +info")
		})
	}
	grant.Range = Range{First: answer.number(1), Last: answer.number(2)}
	return grant, nil
}

// awaitReplicas must run on the connection that wrote: on any other, WAIT succeeds falsely.
func (r *Redis) awaitReplicas(ctx context.Context, conn *redisconn.Conn) (err error) {
	// Each round ends well inside the command timeout. A timeout of 0 would wait forever.
	round := itoa(max(conn.Timeout()/4, time.Millisecond).Milliseconds())
	confirmed := 0
	for rounds := 0; confirmed < r.waitReplicas; rounds++ {
		if rounds == waitRounds {
			return fmt.Errorf("%w: %d of %d replicas confirmed the lease; restore the others or lower wait_replicas",
				ErrUnavailable, confirmed, r.waitReplicas)
		}
		if confirmed, err = redis.Int(conn.Do(ctx, "WAIT", strconv.Itoa(r.waitReplicas), round)); err != nil {
			return err
		}
	}
	return nil
}

// HandBack implements [Leaser].
func (r *Redis) HandBack(ctx context.Context, key string, tail Range) (taken bool, err error) {
	if err := checkKey(key); err != nil || tail.First < 1 || tail.Len() < 1 {
		return false, err
	}
	err = r.client.Do(ctx, key, func(conn *redisconn.Conn) error {
		answer, err := run(ctx, conn, handBackScript, key, itoa(tail.First), itoa(tail.Last))
		taken = answer.status() == "ok"
		return err
	})
	return taken, err
}

// Ping checks that Redis is reachable and accepts the password.
func (r *Redis) Ping(ctx context.Context) error {
	return r.client.Retry(ctx, "", func(conn *redisconn.Conn) error {
		_, err := conn.Do(ctx, "PING")
		return err
	})
}

// Close closes the connections, unless they belong to the caller's pool.
func (r *Redis) Close() error { return r.client.Close() }
