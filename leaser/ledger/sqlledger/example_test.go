package sqlledger_test

import (
	"fmt"
	"log"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator"
	"github.com/seqlease/seqlease/leaser/ledger"
	"github.com/seqlease/seqlease/leaser/ledger/sqlledger"
	"github.com/seqlease/seqlease/rules"
)

func ExampleDialect_Schema() {
	dialect, err := sqlledger.DialectOf("mysql://app@db/shop")
	if err != nil {
		log.Fatal(err)
	}
	first, _, _ := strings.Cut(dialect.Schema(), ".")
	fmt.Println(first)
	// Output:
	// -- The seqlease ledger for MySQL and MariaDB, schema version 1, revision 2
}

// withNoRedis is the program of docs/ledger.md.
func withNoRedis(t *testing.T, server database) {
	ctx, db, dialect := t.Context(), server.DB(server.url), server.dialect
	specs := map[string]rules.Spec{"order": {Pattern: "SO{serial:6}"}}
	for _, want := range []string{"SO000001", "SO000002"} {
		book, err := sqlledger.New(db, dialect)
		require.NoError(t, err)
		require.NoError(t, book.Init(ctx))
		claiming, err := ledger.NewLeaser(nil, book, ledger.Options{})
		require.NoError(t, err)
		numbers, err := allocator.New(claiming, specs, allocator.Options{AfterClose: claiming.Close})
		require.NoError(t, err)
		number, err := numbers.Next(ctx, "order")
		require.NoError(t, err)
		require.Equal(t, want, number)
		require.NoError(t, numbers.Close(ctx))
	}
}
