package faults

import (
	"context"
	"errors"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/redisconn"
	"github.com/seqlease/seqlease/internal/test/faults/worker"
	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/leaser"
)

const controlLeasesPerSecond = 40

// A control leases with plain INCRBY and issues every serial that it gets.
type control struct {
	t            *testing.T
	key          string
	waitReplicas int
	record       worker.Record
	load         *worker.Load
	failures     atomic.Int64
}

func newRecord(t *testing.T) worker.Record {
	return worker.Record(filepath.Join(t.TempDir(), "record"))
}

func startControl(t *testing.T, connection leaser.Connection, key string, waitReplicas int, record worker.Record) *control {
	t.Helper()
	client, err := redisconn.New(redisconn.Options(connection))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, client.Close()) })
	c := &control{t: t, key: key, waitReplicas: waitReplicas, record: record}
	c.load = worker.StartLoad(controlLeasesPerSecond, func(ctx context.Context, _ int64) error {
		err := client.Do(ctx, key, func(conn *redisconn.Conn) error { return c.lease(ctx, conn) })
		if err != nil {
			c.failures.Add(1)
		}
		return err
	})
	t.Cleanup(c.load.Stop)
	return c
}

func (c *control) lease(ctx context.Context, conn *redisconn.Conn) error {
	last, err := redis.Int64(conn.Do(ctx, "INCRBY", c.key, strconv.Itoa(leaseSize)))
	if err != nil {
		return err
	}
	// Like a daily counter it has an expiry, so volatile-lru may evict it.
	if _, err := conn.Do(ctx, "EXPIRE", c.key, "86400"); err != nil {
		return err
	}
	if c.waitReplicas > 0 {
		confirmed, err := redis.Int(conn.Do(ctx, "WAIT", strconv.Itoa(c.waitReplicas), "500"))
		if confirmed < c.waitReplicas {
			return errors.Join(errors.New("too few replicas confirmed the lease"), err)
		}
	}
	return c.record.Add(0, last-leaseSize+1, last)
}

// awaitLeases waits for count leases, besides one that may be in flight already.
func (c *control) awaitLeases(count int64) {
	c.t.Helper()
	mark := c.load.Done() + count
	redistest.Await(c.t, "the control leases", func() bool { return c.load.Done() > mark })
}

func (c *control) finish() worker.Totals {
	c.load.Stop()
	sum, err := c.record.Totals()
	require.NoError(c.t, err)
	return sum
}
