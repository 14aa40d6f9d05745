package leaser

import (
	"context"
	_ "embed"
	"fmt"
	"strconv"

	"github.com/gomodule/redigo/redis"

	"github.com/seqlease/seqlease/internal/redisconn"
)

var (
	//go:embed lua/guard.lua
	guardSource string
	//go:embed lua/lease.lua
	leaseSource string
	//go:embed lua/handback.lua
	handBackSource string
	//go:embed lua/advance.lua
	advanceSource string
	//go:embed lua/inspect.lua
	inspectSource string

	leaseScript    = redisconn.NewScript(guardSource + leaseSource)
	handBackScript = redisconn.NewScript(guardSource + handBackSource)
	advanceScript  = redisconn.NewScript(guardSource + advanceSource)
	inspectScript  = redisconn.NewScript(guardSource + inspectSource)
)

// The braces put a guard in the Cluster slot of its counter.
const guardPrefix, guardSuffix = "{", "}:guard"

func guardKey(key string) string { return guardPrefix + key + guardSuffix }

// A reply is a script's status, then its values.
type reply []string

func (r reply) text(i int) string {
	if i < len(r) {
		return r[i]
	}
	return ""
}

func (r reply) status() string { return r.text(0) }

func (r reply) number(i int) int64 {
	n, _ := strconv.ParseInt(r.text(i), 10, 64)
	return n
}

func run(ctx context.Context, conn *redisconn.Conn, script redisconn.Script, key string, args ...string) (reply, error) {
	values, err := redis.Strings(script.Run(ctx, conn, []string{key, guardKey(key)}, args...))
	r := reply(values)
	if r.status() == "bad" {
		return nil, fmt.Errorf("%w %q: %s; repair the key, or give the rule another", ErrBadCounter, key, r.text(1))
	}
	return r, err
}

func itoa(n int64) string { return strconv.FormatInt(n, 10) }
