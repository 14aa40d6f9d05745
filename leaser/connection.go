package leaser

import (
	"crypto/tls"
	"time"

	"github.com/gomodule/redigo/redis"
)

// Connection says how to reach Redis. The zero value means redis://127.0.0.1:6379/0.
type Connection struct {
	// URL is redis://[user:password@]host[:port][/db], or rediss:// for TLS.
	// Under Sentinel its host is ignored and the rest applies to the primary.
	URL string

	// SentinelMaster is the name under which the sentinels watch the primary.
	SentinelMaster string
	// SentinelAddrs lists the sentinels as host:port. They use TLS if URL does.
	SentinelAddrs []string
	// SentinelUsername and SentinelPassword log in to the sentinels. Zero means no login.
	SentinelUsername string
	SentinelPassword string

	// Cluster says that URL is a node of a Cluster.
	Cluster bool
	// ClusterAddrs lists more nodes as host:port, in case that one is down at the start.
	ClusterAddrs []string

	// TLS configures rediss://. Nil means the system's roots.
	TLS *tls.Config
	// Timeout bounds each dial and each command. Zero means 2 seconds.
	Timeout time.Duration

	// Pool is the caller's own pool, used in place of every field but Timeout
	// and never closed. Its connections must implement redis.ConnWithContext.
	Pool *redis.Pool
}
