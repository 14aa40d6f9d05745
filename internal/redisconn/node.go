package redisconn

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/gomodule/redigo/redis"
)

const maxConnsPerNode = 64

// A node is one server and the connections to it.
type node struct {
	addr    string
	timeout time.Duration
	pool    *redis.Pool
	// turns bounds the connections. redigo's own bound can panic on a closed pool.
	turns    chan struct{}
	failedAt atomic.Pointer[time.Time]
}

func newNode(addr string, d dialer, pool *redis.Pool) *node {
	n := &node{addr: addr, timeout: d.timeout, pool: pool, turns: make(chan struct{}, maxConnsPerNode)}
	if pool == nil {
		n.pool = &redis.Pool{
			MaxIdle:      maxConnsPerNode,
			IdleTimeout:  50 * time.Second,
			DialContext:  func(ctx context.Context) (redis.Conn, error) { return d.dial(ctx, addr) },
			TestOnBorrow: n.checkIdle,
		}
	}
	return n
}

// checkIdle drops connections that sat idle through a failure. After a restart
// each of them would fail once.
func (n *node) checkIdle(_ redis.Conn, idleSince time.Time) error {
	if failedAt := n.failedAt.Load(); failedAt != nil && !idleSince.After(*failedAt) {
		return ErrUnavailable
	}
	return nil
}

func (n *node) do(ctx context.Context, asking bool, use func(*Conn) error) error {
	connecting, cancel := context.WithTimeout(ctx, n.timeout)
	defer cancel()
	select {
	case n.turns <- struct{}{}:
		defer func() { <-n.turns }()
	case <-connecting.Done():
		return classify(n.addr, errors.New("every connection is busy"))
	}
	pooled, err := n.pool.GetContext(connecting)
	if err != nil {
		return classify(n.addr, err)
	}
	defer pooled.Close()

	conn := &Conn{conn: pooled, addr: n.addr, timeout: n.timeout, asking: asking}
	if err = use(conn); lostPrimary(err) {
		conn.discard()
	}
	if pooled.Err() != nil && ctx.Err() == nil {
		n.failedAt.Store(new(time.Now()))
	}
	return err
}
