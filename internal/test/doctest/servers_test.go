package doctest

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/internal/test/sqltest"
)

// servers stands in for the addresses of one page. Each starts when it is first named.
type servers struct {
	t     *testing.T
	redis map[string]*redistest.Server // by the host and port that the page gives
	sql   map[string]*sqltest.Server   // by scheme
	http  string                       // where seqlease serve listens
}

const localRedis = "127.0.0.1:6379"

func newServers(t *testing.T) *servers {
	return &servers{t: t, redis: map[string]*redistest.Server{}, sql: map[string]*sqltest.Server{}, http: "127.0.0.1:" + redistest.FreePort(t)}
}

func (s *servers) redisAt(addr string) *redistest.Server {
	if s.redis[addr] == nil {
		s.redis[addr] = redistest.Start(s.t)
	}
	return s.redis[addr]
}

func (s *servers) database(scheme string) *sqltest.Server {
	if s.sql[scheme] == nil {
		s.sql[scheme] = sqltest.Start(s.t, map[string]sqltest.Kind{"postgres": sqltest.Postgres, "mysql": sqltest.MariaDB}[scheme])
	}
	return s.sql[scheme]
}

var (
	storeURL = regexp.MustCompile(`\b(rediss?|postgres|postgresql|mysql)://(\$\{\w+\}|[^\s"',;)}])+`)
	// otherWayOut matches what could still reach a server that the test did not start.
	otherWayOut = regexp.MustCompile(`:(6379|638\d|26379|700\d|5432|3306)\b|sentinel:|cluster_addrs|unset SEQLEASE_REDIS_URL|SEQLEASE_REDIS_URL=(\s|""|'')|\benv -|\b(redis-cli|psql) (.* )?-[hp] |\b(mysql|mariadb|wget|ssh|sudo) `)
)

// rewrite puts the test's servers in place of the page's.
func (s *servers) rewrite(text string) string {
	text = strings.ReplaceAll(text, "localhost:", "127.0.0.1:")
	text = storeURL.ReplaceAllStringFunc(text, func(shown string) string {
		scheme, rest, _ := strings.Cut(shown, "://")
		if !strings.HasPrefix(scheme, "redis") {
			return s.database(strings.Replace(scheme, "postgresql", "postgres", 1)).URL()
		}
		u, err := url.Parse("redis://" + rest[strings.LastIndex(rest, "@")+1:])
		require.NoError(s.t, err)
		return s.redisAt(cmp.Or(u.Hostname(), "127.0.0.1")+":"+cmp.Or(u.Port(), "6379")).URL() + u.Path
	})
	for addr, server := range s.redis {
		text = strings.ReplaceAll(text, addr, server.Addr)
	}
	return strings.ReplaceAll(text, "127.0.0.1:8080", s.http)
}

// confine is rewrite for text that will be run.
func (s *servers) confine(where, text string) string {
	s.t.Helper()
	text = s.rewrite(text)
	if found := otherWayOut.FindString(strings.ReplaceAll(text, s.http, "")); found != "" {
		s.t.Fatalf("%s: %q could reach a server that the test did not start; use a URL", where, found)
	}
	return text
}

func TestEachRedisHostBecomesAServerOfItsOwn(t *testing.T) {
	t.Parallel()
	s := newServers(t)
	got := s.rewrite(`redis://localhost:6379/2 {url: "rediss://app:${PASSWORD}@new"} new:6379 localhost:8080/v1`)
	first, second := s.redis[localRedis], s.redis["new:6379"]
	assert.Equal(t, first.URL()+`/2 {url: "`+second.URL()+`"} `+second.Addr+" "+s.http+"/v1", got)
	assert.NotRegexp(t, otherWayOut, got)
	for _, text := range []string{"redis-cli -h cache PING", "addrs: [a:26379]", "SEQLEASE_REDIS_URL= seqlease next order", "mysql shop"} {
		assert.Regexp(t, otherWayOut, text)
	}
}
