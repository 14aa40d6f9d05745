package redisconn

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gomodule/redigo/redis"
)

const (
	defaultURL     = "redis://127.0.0.1:6379/0"
	defaultTimeout = 2 * time.Second
)

// Options mirrors leaser.Connection, which documents the fields and converts to it.
type Options struct {
	URL              string
	SentinelMaster   string
	SentinelAddrs    []string
	SentinelUsername string
	SentinelPassword string
	Cluster          bool
	ClusterAddrs     []string
	TLS              *tls.Config
	Timeout          time.Duration
	Pool             *redis.Pool
}

func (o Options) check() error {
	sentinel := o.SentinelMaster != "" || len(o.SentinelAddrs) > 0
	switch {
	case o.Timeout < 0:
		return errors.New("timeout: it is negative; use a duration such as 2s")
	case o.Pool != nil && (o.URL != "" || sentinel || o.Cluster):
		return errors.New("pool: it cannot stand with a URL, Sentinel or Cluster; keep one")
	case sentinel && o.Cluster:
		return errors.New("sentinel: it cannot stand with cluster; keep one")
	case sentinel && (o.SentinelMaster == "" || len(o.SentinelAddrs) == 0):
		return errors.New(`sentinel: give both master and addrs, as in {master: mymaster, addrs: ["127.0.0.1:26379"]}`)
	case len(o.ClusterAddrs) > 0 && !o.Cluster:
		return errors.New("cluster_addrs: it needs cluster: true")
	}
	for i, addr := range slices.Concat(o.SentinelAddrs, o.ClusterAddrs) {
		if _, port, err := net.SplitHostPort(addr); err != nil || !isPort(port) || strings.Contains(addr, "@") {
			return fmt.Errorf("addrs: address %d is not host:port; write it as 127.0.0.1:26379", i+1)
		}
	}
	return nil
}

func isPort(text string) bool {
	port, err := strconv.ParseUint(text, 10, 16)
	return err == nil && port > 0
}

// A dialer opens authenticated connections.
type dialer struct {
	username, password string
	database           int
	tls                *tls.Config // nil for plain TCP
	timeout            time.Duration
}

// parseURL never quotes the URL or url.Parse's errors: a mistyped password can land in any part.
func parseURL(o Options) (addr string, d dialer, err error) {
	const form = "write redis://[user:password@]host[:port][/db], or rediss:// for TLS, and percent-encode the password"
	u, err := url.Parse(strings.TrimSpace(cmp.Or(o.URL, defaultURL)))
	if err != nil || u.Scheme != "redis" && u.Scheme != "rediss" || u.Hostname() == "" || !isPort(cmp.Or(u.Port(), "6379")) {
		return "", d, errors.New("url: it is not a Redis URL; " + form)
	}
	database, err := strconv.ParseUint(cmp.Or(strings.Trim(u.Path, "/"), "0"), 10, 31)
	switch {
	case err != nil || u.RawQuery != "" || u.Fragment != "":
		return "", d, errors.New("url: only a database number may follow the host; " + form)
	case database != 0 && o.Cluster:
		return "", d, errors.New("url: a Cluster has only database 0; remove the number")
	case o.TLS != nil && u.Scheme != "rediss":
		return "", d, errors.New("url: TLS settings need a URL that starts with rediss://")
	}
	d = dialer{database: int(database), timeout: cmp.Or(o.Timeout, defaultTimeout)}
	if u.Scheme == "rediss" {
		d.tls = cmp.Or(o.TLS, &tls.Config{})
	}
	if password, set := u.User.Password(); set {
		d.username, d.password = u.User.Username(), password
	} else {
		d.password = u.User.Username() // as redis-cli reads it
	}
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "6379")), d, nil
}

func (d dialer) dial(ctx context.Context, addr string) (redis.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, d.timeout)
	defer cancel()
	connect := new(net.Dialer).DialContext
	if d.tls != nil {
		// redigo's own handshake ignores the context.
		connect = (&tls.Dialer{Config: d.tls}).DialContext
	}
	conn, err := redis.DialContext(ctx, "tcp", addr, redis.DialContextFunc(connect),
		redis.DialUsername(d.username), redis.DialPassword(d.password), redis.DialDatabase(d.database))
	// A server that does not know AUTH quotes its arguments back.
	if reply, ok := errors.AsType[redis.Error](err); ok && strings.Contains(string(reply), "unknown command") {
		err = redis.Error("ERR the server does not accept AUTH or SELECT")
	}
	return conn, err
}
