//go:build faults

package ledgerfaults

import (
	"io"
	"net"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/internal/test/sqltest"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/leaser/ledger"
	"github.com/seqlease/seqlease/leaser/ledger/redisledger"
	"github.com/seqlease/seqlease/leaser/ledger/sqlledger"
)

// A venue is the real server that holds a ledger.
type venue struct {
	addr, url     string
	kill, restart func()
	// wipe leaves the server as if ledger init had never run.
	wipe func()
}

var venues = map[string]func(*testing.T) venue{
	"postgres": func(t *testing.T) venue { return sqlVenue(t, sqltest.Postgres) },
	"mariadb":  func(t *testing.T) venue { return sqlVenue(t, sqltest.MariaDB) },
	"redis": func(t *testing.T) venue {
		server := redistest.Start(t, "appendonly yes", "appendfsync always")
		return venue{addr: server.Addr, url: server.URL(), kill: server.Kill, restart: server.Restart, wipe: func() { server.Do("FLUSHALL") }}
	},
}

func sqlVenue(t *testing.T, kind sqltest.Kind) venue {
	server, drop := sqltest.Start(t, kind), []string{}
	for _, table := range regexp.MustCompile(`CREATE TABLE IF NOT EXISTS (\w+)`).FindAllStringSubmatch(sqlledger.Postgres.Schema(), -1) {
		drop = append(drop, "DROP TABLE IF EXISTS "+table[1])
	}
	return venue{addr: server.Addr, url: server.URL(), kill: server.Kill, restart: server.Restart, wipe: func() {
		server.Exec(server.URL(), drop...)
	}}
}

type closableLedger interface {
	ledger.Ledger
	io.Closer
}

func openLedger(t *testing.T, url string) (book closableLedger) {
	var err error
	if strings.HasPrefix(url, "redis") {
		book, err = redisledger.New(leaser.Connection{URL: url, Timeout: patience})
	} else {
		book, err = sqlledger.Open(url)
	}
	require.NoError(t, err)
	t.Cleanup(func() { _ = book.Close() })
	return book
}

// A link passes bytes to a ledger of any kind, and asks about each reply whether to lose it.
type link struct {
	url     string
	lose    atomic.Pointer[func() bool]
	lost    atomic.Int64
	silence sync.RWMutex // replies wait while it is locked
}

func startLink(t *testing.T, v venue) *link {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	l := &link{url: strings.Replace(v.url, v.addr, listener.Addr().String(), 1)}
	l.loseIf(func() bool { return false })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go l.relay(client, v.addr)
		}
	}()
	return l
}

func (l *link) loseIf(lose func() bool) { l.lose.Store(&lose) }

func (l *link) relay(client net.Conn, addr string) {
	defer client.Close()
	server, err := net.Dial("tcp", addr)
	if err != nil {
		return
	}
	defer server.Close()
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	for buf := make([]byte, 16<<10); ; {
		n, err := server.Read(buf)
		if err != nil {
			return
		}
		if (*l.lose.Load())() {
			l.lost.Add(1)
			return
		}
		l.silence.RLock()
		_, _ = client.Write(buf[:n])
		l.silence.RUnlock()
	}
}
