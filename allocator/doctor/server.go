package doctor

import (
	"context"
	"errors"
	"maps"
	"strings"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/internal/redisconn"
)

// A server is what one primary is willing to tell.
type server struct {
	addr       string
	facts      map[string]string // INFO fields and CONFIG values
	roundTrip  time.Duration
	clockAhead *time.Duration // nil if TIME is denied
	deniesWait bool
}

func readServers(ctx context.Context, cfg *config.Config) ([]server, error) {
	connection, err := cfg.Connection()
	if err != nil {
		return nil, err
	}
	client, err := redisconn.New(redisconn.Options(connection))
	if err != nil {
		return nil, err
	}
	defer client.Close()
	addrs, err := client.Primaries(ctx)
	if err != nil {
		return nil, err
	}
	servers := make([]server, len(addrs))
	for i, addr := range addrs {
		servers[i] = server{addr: addr, facts: map[string]string{}}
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
	settings, _ := redis.StringMap(conn.Do(ctx, "CONFIG", "GET", "*appendfsync*"))
	maps.Copy(s.facts, settings)
	_, err := conn.Do(ctx, "WAIT", "0", "1")
	s.deniesWait = errors.Is(err, redisconn.ErrRejected)
	return nil
}
