package redisconn

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/gomodule/redigo/redis"
)

const (
	maxConnsPerNode = 64
	// trustIdle is the least time after which Redis can close a connection for being idle.
	trustIdle = time.Second
)

// A node is one server and the connections to it.
type node struct {
	addr string
	pool *redis.Pool
	// turns bounds the connections. redigo's own bound can panic on a closed pool.
	turns    chan struct{}
	failedAt atomic.Pointer[time.Time]
	usedAt   atomic.Pointer[time.Time]
	own      bool // the pool is not the caller's
}

func newNode(addr string, d dialer, pool *redis.Pool) *node {
	n := &node{addr: addr, pool: pool, turns: make(chan struct{}, maxConnsPerNode), own: pool == nil}
	if pool == nil {
		n.pool = &redis.Pool{
			MaxIdle:             maxConnsPerNode,
			IdleTimeout:         50 * time.Second,
			DialContext:         func(ctx context.Context) (redis.Conn, error) { return d.dial(ctx, addr) },
			TestOnBorrowContext: n.checkIdle,
		}
	}
	return n
}

// checkIdle drops connections that sat idle through a failure, or that the server
// has closed. Each would fail one command, and not every command can be sent again.
func (n *node) checkIdle(ctx context.Context, conn redis.Conn, idleSince time.Time) error {
	if failedAt := n.failedAt.Load(); failedAt != nil && !idleSince.After(*failedAt) {
		return ErrUnavailable
	}
	if time.Since(idleSince) < trustIdle {
		return nil
	}
	_, err := exchange(ctx, conn, []Command{{"PING"}})
	return err
}

// get applies checkIdle to the caller's pool too, by the time that the pool was last used.
func (n *node) get(ctx context.Context) (redis.Conn, error) {
	var idleSince time.Time
	if usedAt := n.usedAt.Swap(new(time.Now())); usedAt != nil {
		idleSince = *usedAt
	}
	for suspects := n.pool.IdleCount(); ; suspects-- {
		conn, err := n.pool.GetContext(ctx)
		if err != nil || n.own || suspects == 0 || n.checkIdle(ctx, conn, idleSince) == nil {
			return conn, err
		}
		_ = conn.Close()
	}
}

func (n *node) borrow(ctx context.Context) (Wire, error) {
	select {
	case n.turns <- struct{}{}:
	case <-ctx.Done():
		return nil, errors.New("every connection is busy")
	}
	conn, err := n.get(ctx)
	if err != nil {
		<-n.turns
		return nil, err
	}
	return &redigoWire{conn: conn, node: n}, nil
}

type redigoWire struct {
	conn redis.Conn
	node *node
}

func (w *redigoWire) Send(ctx context.Context, commands []Command) ([]any, error) {
	replies, err := exchange(ctx, w.conn, commands)
	if err != nil && !errors.Is(ctx.Err(), context.Canceled) {
		w.node.failedAt.Store(new(time.Now()))
	}
	return replies, err
}

func exchange(ctx context.Context, conn redis.Conn, commands []Command) ([]any, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	// A caller's pool may trace DoContext, so a lone command goes by its name.
	if len(commands) == 1 {
		reply, err := redis.DoContext(conn, ctx, commands[0][0], arguments(commands[0])...)
		if refusal, refused := errors.AsType[redis.Error](err); refused {
			return []any{refusal}, nil
		}
		return []any{reply}, err
	}
	for _, command := range commands {
		if err := conn.Send(command[0], arguments(command)...); err != nil {
			return nil, err
		}
	}
	return redis.Values(redis.DoContext(conn, ctx, ""))
}

func arguments(command Command) []any {
	args := make([]any, len(command)-1)
	for i, arg := range command[1:] {
		args[i] = arg
	}
	return args
}

func (w *redigoWire) Release(reuse bool) {
	if !reuse {
		// redigo has no call for this, but it gives up on a connection whose deadline has passed.
		ctx, cancel := context.WithDeadline(context.Background(), time.Unix(0, 0))
		defer cancel()
		_, _ = redis.DoContext(w.conn, ctx, "")
	}
	_ = w.conn.Close()
	<-w.node.turns
}
