package harness

import (
	"context"
	"errors"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/redisconn"
	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/leaser"
)

const controlLeasesPerSecond, controlLeaseSize = 40, 25

// A Control leases with plain INCRBY and issues every serial that it gets.
// Its duplicates show that a fault was really staged.
type Control struct {
	Key          string
	WaitReplicas int

	t        testing.TB
	tally    *Tally
	load     *Load
	failures atomic.Int64
}

// StartControl starts a control, which sends WAIT after each lease if waitReplicas is not 0.
func StartControl(t testing.TB, tally *Tally, connection leaser.Connection, key string, waitReplicas int) *Control {
	t.Helper()
	client, err := redisconn.New(redisconn.Options(connection))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, client.Close()) })
	c := &Control{t: t, Key: key, WaitReplicas: waitReplicas, tally: tally}
	c.load = StartLoad(controlLeasesPerSecond, func(ctx context.Context, _ int64) error {
		err := client.Do(ctx, key, func(conn *redisconn.Conn) error { return c.lease(ctx, conn) })
		if err != nil {
			c.failures.Add(1)
		}
		return err
	})
	t.Cleanup(c.load.Stop)
	return c
}

func (c *Control) lease(ctx context.Context, conn *redisconn.Conn) error {
	last, err := redis.Int64(conn.Do(ctx, "INCRBY", c.Key, strconv.Itoa(controlLeaseSize)))
	if err != nil {
		return err
	}
	// Like a daily counter it has an expiry, so volatile-lru may evict it.
	if _, err := conn.Do(ctx, "EXPIRE", c.Key, "86400"); err != nil {
		return err
	}
	if c.WaitReplicas > 0 {
		confirmed, err := redis.Int(conn.Do(ctx, "WAIT", strconv.Itoa(c.WaitReplicas), "500"))
		if confirmed < c.WaitReplicas {
			return errors.Join(errors.New("too few replicas confirmed the lease"), err)
		}
	}
	for serial := last - controlLeaseSize + 1; serial <= last; serial++ {
		c.tally.Add(c.Key, serial, 0)
	}
	return nil
}

// AwaitLeases waits for count leases, besides one that may be in flight already.
func (c *Control) AwaitLeases(count int64) {
	c.t.Helper()
	mark := c.load.Done() + count
	redistest.Await(c.t, "the control leases", func() bool { return c.load.Done() > mark })
}

// AwaitFailure waits until one more lease has failed.
func (c *Control) AwaitFailure() {
	c.t.Helper()
	mark := c.failures.Load()
	redistest.Await(c.t, "a lease of the control fails", func() bool { return c.failures.Load() > mark })
}

// Stop ends the leasing, and sums up the control's tally.
func (c *Control) Stop() Totals {
	c.load.Stop()
	return c.tally.Totals()
}
