package harness

import (
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/leaser/goredis"
)

func init() { logging.Disable() } // go-redis logs each failed dial

// OverGoRedis returns a connection to the same servers through a go-redis client, whose
// retries stay at their default. The client is closed when the test ends.
func OverGoRedis(t testing.TB, c leaser.Connection) leaser.Connection {
	t.Helper()
	options := redis.UniversalOptions{MasterName: c.SentinelMaster, Addrs: c.SentinelAddrs, ReadTimeout: c.Timeout}
	if c.SentinelMaster == "" {
		parsed, err := redis.ParseURL(c.URL)
		require.NoError(t, err)
		options.Addrs = append([]string{parsed.Addr}, c.ClusterAddrs...)
	}
	own := redis.NewUniversalClient(&options)
	client, err := goredis.NewClient(own)
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = client.Close(), own.Close() })
	return leaser.Connection{Client: client, Timeout: c.Timeout}
}
