package logbook

import (
	"context"
	_ "embed"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/seqlease/seqlease/internal/redisconn"
)

//go:embed append.lua
var appendSource string

var appendScript = redisconn.NewScript(appendSource)

// Redis is a [Log] that keeps each log in one hash, so that no eviction leaves a part of it.
// The field "count" counts its entries, "#0" is the first, and "=key" is a key's last value.
type Redis struct {
	Client *redisconn.Client
	// Prefix goes before a log's name to make its key.
	Prefix string
	// Witnessed has the register in a log's slot note that the log exists. One that is
	// then evicted alone does not start afresh: Append fails with [ErrLost].
	Witnessed bool
}

// ErrLost means that a log is gone, though Redis has kept the register beside it.
var ErrLost = errors.New("it is gone from Redis, as after an eviction")

// witness is a member of the register, outside the ranges that package counter reads.
const witness = "versions"

func registerBeside(name string) string {
	slot, _, _ := strings.Cut(name, "}")
	return slot + "}:register"
}

// AcceptLoss lets a witnessed log that is gone start afresh.
func (r Redis) AcceptLoss(ctx context.Context, name string) error {
	first, err := r.Read(ctx, name, 0, 1)
	if err != nil || len(first) > 0 || !r.Witnessed {
		return err
	}
	return r.Client.Retry(ctx, name, func(conn *redisconn.Conn) error {
		_, err := conn.Do(ctx, "ZREM", registerBeside(name), witness)
		return err
	})
}

// Latest implements [Log].
func (r Redis) Latest(ctx context.Context, name, key string) (string, error) {
	values, err := r.fields(ctx, name, []string{"=" + key})
	return strings.Join(values, ""), err
}

// Read implements [Log].
func (r Redis) Read(ctx context.Context, name string, skip int64, limit int) (entries []Entry, err error) {
	fields := make([]string, limit)
	for i := range fields {
		fields[i] = "#" + strconv.FormatInt(skip+int64(i), 10)
	}
	lines, err := r.fields(ctx, name, fields)
	for _, line := range lines {
		key, value, found := strings.Cut(line, "\n")
		if !found {
			break
		}
		entries = append(entries, Entry{key, value})
	}
	return entries, err
}

func (r Redis) fields(ctx context.Context, name string, fields []string) (values []string, err error) {
	key := r.Prefix + name
	err = r.Client.Retry(ctx, key, func(conn *redisconn.Conn) (err error) {
		values, err = redis.Strings(conn.Do(ctx, "HMGET", slices.Concat([]string{key}, fields)...))
		return err
	})
	return values, err
}

// Append implements [Log]. It waits for no replica: the lease that follows it does.
func (r Redis) Append(ctx context.Context, name string, count int64, entries []Entry) (added bool, err error) {
	var lines strings.Builder
	for _, entry := range entries {
		lines.WriteString(entry.Key + "\n" + entry.Value + "\n")
	}
	keys, reply := []string{r.Prefix + name}, 0
	if r.Witnessed {
		keys = append(keys, registerBeside(name))
	}
	err = r.Client.Do(ctx, keys[0], func(conn *redisconn.Conn) (err error) {
		conn.Allow(conn.Timeout() + time.Duration(lines.Len()>>20)*time.Second)
		reply, err = redis.Int(appendScript.Run(ctx, conn, keys, strconv.FormatInt(count, 10), lines.String(), witness))
		return err
	})
	if reply < 0 {
		return false, ErrLost
	}
	return reply == 1, err
}
