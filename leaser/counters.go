package leaser

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/seqlease/seqlease/internal/redisconn"
)

// ErrNoCounter means that neither a counter nor its guard exists.
var ErrNoCounter = errors.New("no such counter")

// Counter is what Redis holds for one key.
type Counter struct {
	Key string `json:"key"`
	// Value is the highest serial taken. The next lease starts above it.
	Value int64 `json:"value"`
	// Top is the highest serial known to have been leased, handed back or not.
	Top int64 `json:"top"`
	// Limit is the highest serial of the rule that leased last, or 0 if none has.
	Limit int64 `json:"limit"`
	// ExpireAt is zero if the counter is kept forever.
	ExpireAt time.Time `json:"expire_at,omitzero"`
	// Refused is the sign of loss that stopped the counter, or empty.
	Refused string `json:"refused,omitempty"`
	// Sign is a sign of loss that the next lease will meet, or empty.
	Sign string `json:"sign,omitempty"`
}

// Counter reads one counter and changes nothing.
func (r *Redis) Counter(ctx context.Context, key string) (Counter, error) {
	answer, err := r.runRepeatable(ctx, inspectScript, key)
	if err != nil {
		return Counter{}, err
	}
	if answer.status() == "missing" {
		return Counter{}, fmt.Errorf("%w %q: list the counters to see their full keys", ErrNoCounter, key)
	}
	c := Counter{Key: key, Value: answer.number(1), Top: answer.number(2), Limit: answer.number(3), Refused: answer.text(5), Sign: answer.text(6)}
	if ms := answer.number(4); ms != 0 {
		c.ExpireAt = time.UnixMilli(ms).Round(time.Second)
	}
	return c, nil
}

// Advance raises a counter so that every later lease starts above to, and lets
// a refused counter run again. It never lowers a counter, and does not reach
// stock that processes already hold. After a loss it takes the caller's word
// that no serial above to was leased. It then fails with [ErrCounterLost] below
// [Counter.Top], and also at it while no lease has met the loss.
func (r *Redis) Advance(ctx context.Context, key string, to int64) error {
	if to < 0 || to > maxSerial {
		return fmt.Errorf("advance %q: %d is out of range; use 0 to %d", key, to, int64(maxSerial))
	}
	answer, err := r.runRepeatable(ctx, advanceScript, key, itoa(to))
	if answer.status() == "low" {
		return fmt.Errorf("%w: serials of %q up to at least %d were leased; advance past that, and past the highest serial in your records", ErrCounterLost, key, answer.number(1))
	}
	return err
}

// Delete removes a counter and its guard, so that its serials start again.
// It is for the scratch keys of tests and benchmarks, never for a key in use.
func (r *Redis) Delete(ctx context.Context, key string) error {
	if err := checkKey(key); err != nil {
		return err
	}
	return r.client.Retry(ctx, key, func(conn *redisconn.Conn) error {
		_, err := conn.Do(ctx, "DEL", key, guardKey(key))
		return err
	})
}

func (r *Redis) runRepeatable(ctx context.Context, script redisconn.Script, key string, args ...string) (answer reply, err error) {
	if err := checkKey(key); err != nil {
		return nil, err
	}
	err = r.client.Retry(ctx, key, func(conn *redisconn.Conn) (err error) {
		answer, err = run(ctx, conn, script, key, args...)
		return err
	})
	return answer, err
}

var escapeGlob = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`)

// Keys scans every primary for counters and returns their keys in order. It
// finds each key that has a guard, and each string key that starts with
// keyPrefix, which another system may have made.
func (r *Redis) Keys(ctx context.Context, keyPrefix string) ([]string, error) {
	primaries, err := r.client.Primaries(ctx)
	if err != nil {
		return nil, err
	}
	var keys []string
	for _, addr := range primaries {
		err := r.client.DoOn(ctx, addr, func(conn *redisconn.Conn) error {
			guards, err := scan(ctx, conn, guardKey("*"), "hash")
			for _, guard := range guards {
				keys = append(keys, strings.TrimSuffix(strings.TrimPrefix(guard, guardPrefix), guardSuffix))
			}
			if err != nil || keyPrefix == "" {
				return err
			}
			plain, err := scan(ctx, conn, escapeGlob.Replace(keyPrefix)+"*", "string")
			keys = append(keys, plain...)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys), nil
}

func scan(ctx context.Context, conn *redisconn.Conn, match, kind string) (keys []string, err error) {
	for cursor := "0"; ; {
		var page []string
		values, err := redis.Values(conn.Do(ctx, "SCAN", cursor, "MATCH", match, "COUNT", "1000", "TYPE", kind))
		if err == nil {
			_, err = redis.Scan(values, &cursor, &page)
		}
		if keys = append(keys, page...); err != nil || cursor == "0" {
			return keys, err
		}
	}
}
