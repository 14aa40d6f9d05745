package sqlledger_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator"
	"github.com/seqlease/seqlease/internal/durability"
	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/internal/test/sqltest"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/leaser/ledger"
	"github.com/seqlease/seqlease/leaser/ledger/ledgertest"
	"github.com/seqlease/seqlease/leaser/ledger/sqlledger"
	_ "github.com/seqlease/seqlease/leaser/ledger/sqlledger/mysqltls"
	"github.com/seqlease/seqlease/rules"
)

// fullPool draws numbers while the caller's transactions hold all of its pool.
func fullPool(t *testing.T, db database) {
	const size = 4
	ctx, pool := patient(t), db.DB(db.url)
	require.NoError(t, open(t, db.url).Init(ctx))
	pool.SetMaxOpenConns(size)
	book, err := sqlledger.New(pool, db.dialect)
	require.NoError(t, err)
	claiming, err := ledger.NewLeaser(&leaser.Memory{}, book, ledger.Options{})
	require.NoError(t, err)
	seq, err := allocator.New(claiming, map[string]rules.Spec{"r": {Pattern: "R{serial:1}", Ordered: true}}, allocator.Options{AfterClose: claiming.Close})
	require.NoError(t, err)
	for range size {
		tx, err := pool.BeginTx(ctx, nil)
		require.NoError(t, err)
		t.Cleanup(func() { _ = tx.Rollback() })
	}
	numbers := make([]string, size)
	var callers sync.WaitGroup
	for i := range numbers {
		callers.Go(func() {
			var err error
			numbers[i], err = seq.Next(ctx, "r")
			assert.NoError(t, err)
		})
	}
	callers.Wait()
	assert.ElementsMatch(t, []string{"R1", "R2", "R3", "R4"}, numbers)
	require.NoError(t, seq.Close(ctx))
	stats := pool.Stats()
	assert.Equal(t, []int{size, size}, []int{stats.MaxOpenConnections, stats.OpenConnections}, "the pool is as the caller left it")
}

func behindPgBouncer(t *testing.T, db database) {
	if db.dialect != sqlledger.Postgres {
		return
	}
	url := db.PgBouncer(db.url)
	for process := range 4 {
		book := open(t, url)
		require.NoError(t, book.Init(patient(t)))
		l, err := ledger.NewLeaser(nil, book, ledger.Options{})
		require.NoError(t, err)
		grant, err := l.Lease(patient(t), leaser.Request{Key: "k", Count: 10})
		require.NoError(t, err)
		assert.EqualValues(t, process+1, grant.First)
		_, err = l.HandBack(patient(t), "k", leaser.Range{First: grant.First + 1, Last: grant.Last})
		require.NoError(t, err)
		require.NoError(t, l.Close())
	}
	ledgertest.Run(t, open(t, db.PgBouncer(db.NewDatabase())))
}

func claimNext(ctx context.Context, book ledger.Ledger, serial int64) error {
	return book.Claim(ctx, ledger.Claim{Key: "k", Range: leaser.Range{First: serial, Last: serial}, ID: fmt.Sprint(serial)})
}

// readOnlyForAWhile covers a session that keeps the setting after the server has dropped it.
func readOnlyForAWhile(t *testing.T, db database) {
	if db.dialect != sqlledger.MySQL {
		return
	}
	ctx, admin := patient(t), db.DB(db.url)
	require.NoError(t, open(t, db.url).Init(ctx))
	_, err := admin.Exec("SET GLOBAL tx_read_only = ON")
	require.NoError(t, err)
	book := open(t, db.url)
	assert.ErrorIs(t, claimNext(ctx, book, 1), leaser.ErrUnavailable)
	_, err = admin.Exec("SET GLOBAL tx_read_only = OFF")
	require.NoError(t, err)
	assert.NoError(t, claimNext(ctx, book, 2))
}

func TestMariaDBSetUps(t *testing.T) {
	t.Parallel()
	server, ctx := sqltest.Start(t, sqltest.MariaDB, "--log-bin=binlog", "--sync-binlog=0"), patient(t)
	require.NoError(t, open(t, server.URL()).Init(ctx))

	t.Run("URLs as providers give them", func(t *testing.T) { providersURLs(t, server) })
	t.Run("ALTERs that have run are passed over, as on MySQL", func(t *testing.T) {
		const refusal = "ALTER TABLE seqlease_counters ADD COLUMN changes BIGINT"
		_, err := server.DB(server.URL()).Exec(refusal)
		assert.True(t, sqlledger.AlreadyAdded(open(t, server.URL()), err), "%v", err)
	})
	t.Run("a binary log must be synced too", func(t *testing.T) {
		described, err := open(t, server.URL()).Describe(ctx)
		require.NoError(t, err)
		assert.Contains(t, described.Settings, durability.Setting{Name: "sync_binlog", Value: "0", Durable: []string{"1"}})
	})
	t.Run("a log of statements is named", func(t *testing.T) {
		server.Exec(server.URL(), "SET GLOBAL binlog_format = STATEMENT")
		err := claimNext(ctx, open(t, server.URL()), 1)
		require.ErrorIs(t, err, leaser.ErrRejected)
		assert.ErrorContains(t, err, "set binlog_format to ROW or MIXED")
	})
	t.Run("a reader with innodb_read_only is refused", func(t *testing.T) {
		server.Reconfigure("--innodb-read-only")
		book := open(t, server.URL())
		_, err := book.Marks(ctx, []string{"k"})
		require.ErrorIs(t, err, leaser.ErrUnavailable)
		assert.ErrorContains(t, err, "point ledger.url at the primary")
		assert.ErrorContains(t, claimNext(ctx, book, 1), "point ledger.url at the primary")
	})
}

func providersURLs(t *testing.T, server *sqltest.Server) {
	ctx, plain := patient(t), server.URL()
	err := open(t, plain+"?ssl-mode=REQUIRED").Init(ctx)
	require.ErrorContains(t, err, "check ssl-mode", "the server has no TLS yet")

	certificate := server.ServeTLS()
	server.Exec(plain, "CREATE USER secure@'127.0.0.1' REQUIRE SSL", "GRANT ALL ON *.* TO secure@'127.0.0.1'",
		"CREATE USER known@'127.0.0.1' REQUIRE X509", "GRANT ALL ON *.* TO known@'127.0.0.1'",
		"CREATE USER local@localhost", "GRANT ALL ON *.* TO local@localhost")
	secure := "mysql://secure@" + server.Addr + "/db1?"
	otherName := strings.Replace(secure, "127.0.0.1", "localhost", 1)
	ca, otherCA := "&ssl-ca="+certificate.CertFile, "&ssl-ca="+redistest.NewCertificate(t).CertFile
	for url, want := range map[string]string{
		strings.Replace(plain, "mysql:", "mariadb:", 1):                   "",
		plain + "?charset=utf8mb4,utf8&parseTime=true&loc=Europe%2FParis": "",
		"mysql://local@/db1?socket=" + server.Socket():                    "",
		"mysql://local@localhost/db1?unix_socket=" + server.Socket():      "",
		secure + "ssl-mode=REQUIRED":                                      "",
		secure + "sslMode=preferred":                                      "",
		secure + "ssl-mode=VERIFY_IDENTITY" + ca:                          "",
		secure + ca:                                                       "",
		otherName + "ssl-mode=VERIFY_CA" + ca:                             "",
		"mysql://known@" + server.Addr + "/db1?ssl-cert=" + certificate.CertFile + "&ssl-key=" + certificate.KeyFile + ca: "",

		secure + "ssl-mode=DISABLED":                "check the user",
		secure + "sslaccept=strict":                 "check ssl-mode and ssl-ca",
		secure + "ssl-mode=VERIFY_CA":               "check ssl-mode and ssl-ca",
		secure + "ssl-mode=VERIFY_CA" + otherCA:     "check ssl-mode and ssl-ca",
		secure + "ssl-mode=REQUIRED" + otherCA:      "check ssl-mode and ssl-ca",
		otherName + "ssl-mode=VERIFY_IDENTITY" + ca: "check ssl-mode and ssl-ca",
		plain + "?serverTimezone=UTC":               "'serverTimezone'",
		plain + "?charset=klingon":                  "correct charset",
	} {
		err := open(t, url).Init(ctx)
		if want == "" {
			assert.NoError(t, err, url)
		} else if assert.ErrorIs(t, err, leaser.ErrRejected, url) {
			assert.ErrorContains(t, err, want, url)
		}
	}
}
