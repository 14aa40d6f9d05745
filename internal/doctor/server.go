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
	"github.com/seqlease/seqlease/internal/redisconn"
	"github.com/seqlease/seqlease/leaser"
)

// A server is what one primary is willing to tell, and what it lets a script do.
type server struct {
	leaser.Abilities
	facts      map[string]string // INFO fields and CONFIG values
	roundTrip  time.Duration
	clockAhead *time.Duration // nil if TIME is denied
}

func readServers(ctx context.Context, sys *config.System) ([]server, error) {
	abilities, err := sys.Redis.Abilities(ctx)
	if err != nil {
		return nil, err
	}
	client, err := redisconn.New(redisconn.Options(sys.Connection))
	if err != nil {
		return nil, err
	}
	defer client.Close()
	servers := make([]server, len(abilities))
	for i, can := range abilities {
		servers[i] = server{Abilities: can, facts: map[string]string{}}
		if err := client.DoOn(ctx, can.Addr, func(conn *redisconn.Conn) error { return servers[i].read(ctx, conn) }); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(servers, func(a, b server) int { return strings.Compare(a.Addr, b.Addr) })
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
	return nil
}

// kvrocksSync is the setting that does for Kvrocks what appendfsync does for Redis.
const kvrocksSync = "rocksdb.write_options.sync"

func (s server) isKvrocks() bool { return s.facts["kvrocks_version"] != "" }

func (s server) refusesWait() bool { return errors.Is(s.Wait, leaser.ErrRejected) }
