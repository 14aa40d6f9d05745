package logbook_test

import (
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/logbook"
	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/internal/test/sqltest"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/leaser/ledger/redisledger"
	"github.com/seqlease/seqlease/leaser/ledger/sqlledger"
)

func inSQL(kind sqltest.Kind) func(*testing.T) logbook.Log {
	return func(t *testing.T) logbook.Log {
		book, err := sqlledger.Open(sqltest.Start(t, kind).URL())
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, book.Close()) })
		require.NoError(t, book.Init(t.Context()))
		return book.Logs()[0]
	}
}

func inRedis(t *testing.T) logbook.Log {
	book, err := redisledger.New(leaser.Connection{URL: redistest.Start(t).URL()})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, book.Close()) })
	return book.Logs()[0]
}

func TestEveryLogAppendsByCompareAndSwap(t *testing.T) {
	for name, open := range map[string]func(*testing.T) logbook.Log{
		"memory": func(*testing.T) logbook.Log { return &logbook.Memory{} }, "Redis": inRedis,
		"PostgreSQL": inSQL(sqltest.Postgres), "MariaDB": inSQL(sqltest.MariaDB),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			log, ctx := open(t), t.Context()
			var entries []logbook.Entry
			for i := range 1100 {
				entries = append(entries, logbook.Entry{Key: fmt.Sprintf(`"销'%d`, i%1000), Value: `\` + strconv.Itoa(i)})
			}
			added, err := log.Append(ctx, "a", 1, entries)
			require.NoError(t, err)
			require.False(t, added, "it would leave a hole")
			added, err = log.Append(ctx, "a", 0, entries)
			require.NoError(t, err)
			require.True(t, added)

			var read []logbook.Entry
			reader := logbook.Reader{Log: log, Name: "a"}
			require.NoError(t, reader.CatchUp(ctx, t.Fail, func(e logbook.Entry) { read = append(read, e) }))
			assert.Equal(t, entries, read)
			for name, want := range map[string]string{"a": `\1007`, "A": ""} {
				latest, err := log.Latest(ctx, name, entries[7].Key)
				require.NoError(t, err)
				assert.Equal(t, want, latest)
			}
			for count := range int64(10) {
				assert.EqualValues(t, 1, winners(t, log, count))
			}
		})
	}
}

func winners(t *testing.T, log logbook.Log, count int64) int64 {
	var won atomic.Int64
	var writers sync.WaitGroup
	for range 6 {
		writers.Go(func() {
			added, err := log.Append(t.Context(), "raced", count, []logbook.Entry{{Key: "k", Value: "v"}})
			if assert.NoError(t, err) && added {
				won.Add(1)
			}
		})
	}
	writers.Wait()
	return won.Load()
}

func TestAReaderSeesALogThatWentBackAndGrewAgain(t *testing.T) {
	logOf := func(values ...string) logbook.Log {
		log := &logbook.Memory{}
		for i, value := range values {
			_, err := log.Append(t.Context(), "", int64(i), []logbook.Entry{{Key: "k", Value: value}})
			require.NoError(t, err)
		}
		return log
	}
	var reader logbook.Reader
	seen := ""
	for _, reader.Log = range []logbook.Log{logOf("a", "b"), logOf("a", "b", "c"), logOf("a", "x", "y"), logOf()} {
		require.NoError(t, reader.CatchUp(t.Context(), func() { seen += "|" }, func(e logbook.Entry) { seen += e.Value }))
	}
	assert.Equal(t, "abc|axy|", seen)
}
