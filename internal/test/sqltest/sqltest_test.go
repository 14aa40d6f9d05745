//go:build faults

package sqltest_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/test/sqltest"
)

func TestKillEndsEverySessionAndKeepsTheData(t *testing.T) {
	for _, kind := range sqltest.Kinds {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			server := sqltest.Start(t, kind)
			server.Exec(server.URL(), "CREATE TABLE kept (n INT)", "INSERT INTO kept VALUES (7)")
			db := server.DB(server.URL())
			conn, err := db.Conn(t.Context())
			require.NoError(t, err)
			defer conn.Close()

			server.Kill()
			require.Error(t, conn.PingContext(t.Context()))
			server.Restart()
			var n int
			require.NoError(t, db.QueryRow("SELECT n FROM kept").Scan(&n))
			require.Equal(t, 7, n)
		})
	}
}
