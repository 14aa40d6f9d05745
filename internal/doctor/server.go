package doctor

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/internal/counter"
	"github.com/seqlease/seqlease/internal/redisconn"
	"github.com/seqlease/seqlease/leaser"
)

// A server is what one primary is willing to tell, and what it lets a script do.
type server struct {
	counter.Server
	runsScripts bool
	waitErr     error             // nil if it accepts WAIT, however many replicas it has
	facts       map[string]string // INFO fields and CONFIG values
	roundTrip   time.Duration
	clockAhead  *time.Duration // nil if TIME is denied
}

func readServers(ctx context.Context, sys *config.System) ([]server, error) {
	if err := sys.Redis.Ping(ctx); err != nil {
		return nil, err
	}
	client, err := redisconn.New(redisconn.Options(sys.Connection))
	if err != nil {
		return nil, err
	}
	defer client.Close()
	addrs, err := client.Primaries(ctx)
	if err != nil {
		return nil, err
	}
	told, _ := sys.Redis.Counters().Servers(ctx) // the trial lease reports a user that can run no script
	servers := make([]server, len(addrs))
	for i, addr := range addrs {
		servers[i] = server{Server: counter.Server{Addr: addr}, facts: map[string]string{}}
		if n := slices.IndexFunc(told, func(s counter.Server) bool { return s.Addr == addr }); n >= 0 {
			servers[i].Server, servers[i].runsScripts = told[n], true
		}
		if err := client.DoOn(ctx, addr, func(conn *redisconn.Conn) error { return servers[i].read(ctx, conn) }); err != nil {
			return nil, err
		}
	}
	return servers, nil
}

// read fails only if PING does. Any other command may be denied, which leaves its facts unknown.
func (s *server) read(ctx context.Context, conn *redisconn.Conn) error {
	began := time.Now()
	if _, err := conn.Do(ctx, "PING"); err != nil {
		return err
	}
	s.roundTrip, began = time.Since(began), time.Now()
	if clock, err := redis.Int64s(conn.Do(ctx, "TIME")); err == nil && len(clock) == 2 {
		s.clockAhead = new(time.Unix(clock[0], clock[1]*1000).Sub(began.Add(time.Since(began) / 2)))
	}
	info, _ := redis.String(conn.Do(ctx, "INFO"))
	for line := range strings.Lines(info) {
		if name, value, ok := strings.Cut(strings.TrimSpace(line), ":"); ok {
			s.facts[name] = value
		}
	}
	pattern := "*appendfsync*"
	if s.isKvrocks() {
		pattern = kvrocksSync
	}
	settings, _ := redis.StringMap(conn.Do(ctx, "CONFIG", "GET", pattern))
	maps.Copy(s.facts, settings)
	_, s.waitErr = conn.Do(ctx, "WAIT", "1", "1") // Kvrocks refuses to wait for no replica
	return nil
}

// kvrocksSync is the setting that does for Kvrocks what appendfsync does for Redis.
const kvrocksSync = "rocksdb.write_options.sync"

func (s server) isKvrocks() bool { return s.facts["kvrocks_version"] != "" }

func (s server) refusesWait() bool { return errors.Is(s.waitErr, leaser.ErrRejected) }
