package redisconn

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/gomodule/redigo/redis"
)

// Conn is one connection, lent for the length of a call to [Client.Do].
type Conn struct {
	conn    redis.Conn
	addr    string
	timeout time.Duration
	asking  bool // the slot is moving to this server
}

// Do sends one command. Pass its results to a redigo reply helper such as redis.Strings.
func (c *Conn) Do(ctx context.Context, command string, args ...string) (any, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	// Each command uses up an ASKING, even an EVALSHA that misses.
	if c.asking {
		if _, err := redis.DoContext(c.conn, ctx, "ASKING"); err != nil {
			return nil, classify(c.addr, err)
		}
	}
	reply, err := redis.DoContext(c.conn, ctx, command, redis.Args{}.AddFlat(args)...)
	if err != nil {
		return nil, classify(c.addr, err)
	}
	return reply, nil
}

// Timeout returns how long one command may take.
func (c *Conn) Timeout() time.Duration { return c.timeout }

// discard makes the pool close the connection. redigo has no call for that,
// but it gives up on a connection whose deadline has passed.
func (c *Conn) discard() {
	ctx, cancel := context.WithDeadline(context.Background(), time.Unix(0, 0))
	defer cancel()
	_, _ = redis.DoContext(c.conn, ctx, "")
}

// Script is a Lua script that is run by its SHA.
type Script struct{ source, sha string }

// NewScript prepares source. Callers' text reaches it only as keys and arguments.
func NewScript(source string) Script {
	return Script{source: source, sha: redis.NewScript(0, source).Hash()}
}

// Run runs the script once, sending its source if the server does not have it.
func (s Script) Run(ctx context.Context, c *Conn, keys []string, args ...string) (any, error) {
	call := slices.Concat([]string{s.sha, strconv.Itoa(len(keys))}, keys, args)
	reply, err := c.Do(ctx, "EVALSHA", call...)
	if replyCode(err) == "NOSCRIPT" {
		call[0] = s.source
		return c.Do(ctx, "EVAL", call...)
	}
	return reply, err
}
