//go:build faults

package doctor

import (
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/internal/test/sqltest"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/leaser/goredis"
	"github.com/seqlease/seqlease/leaser/ledger/redisledger"
)

func TestTwoSentinelClientsAreTwoServers(t *testing.T) {
	client := func(group *redistest.Sentinel) leaser.Connection {
		rdb := redis.NewFailoverClient(&redis.FailoverOptions{MasterName: redistest.Master, SentinelAddrs: group.Addrs})
		t.Cleanup(func() { _ = rdb.Close() })
		shared, err := goredis.NewClient(rdb)
		require.NoError(t, err)
		return leaser.Connection{Client: shared}
	}
	first, second := redistest.StartSentinel(t, redistest.Setup{}), redistest.StartSentinel(t, redistest.Setup{})
	for group, want := range map[*redistest.Sentinel]Verdict{first: Risk, second: ""} {
		book, err := redisledger.New(client(group))
		require.NoError(t, err)
		require.NoError(t, book.Init(t.Context()))
		sys, err := (&config.Config{Redis: config.Redis{Client: client(first).Client}, Ledger: config.Ledger{Own: book}}).NewSystem()
		require.NoError(t, err)
		assert.Equal(t, want, ledgerConcerns(t, sys)["ledger server"])
		require.NoError(t, sys.Close(t.Context()))
	}
}

func TestAnUnsyncedBinaryLogIsARisk(t *testing.T) {
	server := sqltest.Start(t, sqltest.MariaDB, "--log-bin=binlog", "--sync-binlog=0")
	sys := ledgerSystem(t, redistest.Start(t), config.Ledger{URL: server.URL()})
	require.NoError(t, sys.Ledger.Init(t.Context()))
	assert.Equal(t, Risk, ledgerConcerns(t, sys)["ledger crash"])
	server.Exec(server.URL(), "SET GLOBAL sync_binlog = 1")
	assert.NotContains(t, ledgerConcerns(t, sys), "ledger crash")
}
