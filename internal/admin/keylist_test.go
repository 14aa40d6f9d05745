package admin_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/internal/admin"
	"github.com/seqlease/seqlease/internal/test/redistest"
)

func list(t *testing.T, sys *config.System, q admin.Query) admin.Page {
	t.Helper()
	page, err := sys.Admin.Counters(t.Context(), q)
	require.NoError(t, err)
	return page
}

func TestASmallStoreListsANewCounterAtOnce(t *testing.T) {
	server := redistest.Start(t)
	sys := system(t, server, config.Config{})
	assert.Zero(t, list(t, sys, admin.Query{Limit: 5}).Total)
	server.Do("SET", prefix+"A", "1")
	assert.Equal(t, []string{"A"}, keysOf(list(t, sys, admin.Query{Limit: 5}).Counters))
}

func TestPagesOfALargeStoreShareOneScan(t *testing.T) {
	server := redistest.Start(t)
	server.Do("EVAL", `for i = 0, 5999 do redis.call('SET', ARGV[1] .. string.format('K%04d', i), 1) end`, "0", prefix)
	server.Do("SET", prefix+"{no counter}", "1")
	sys := system(t, server, config.Config{})
	first := list(t, sys, admin.Query{Limit: 2})
	assert.Equal(t, []any{[]string{"K0000", "K0001"}, 6000}, []any{keysOf(first.Counters), first.Total})
	scans := server.Calls("scan")
	require.Positive(t, scans)

	server.Do("MSET", prefix+"K0002", "77", prefix+"K0003", "junk")
	server.Do("DEL", prefix+"K0004")
	second := list(t, sys, admin.Query{Limit: 4, After: first.Next})
	require.Equal(t, []string{"K0002", "K0003", "K0005"}, keysOf(second.Counters))
	assert.EqualValues(t, 77, second.Counters[0].Value, "values are fresh")
	assert.Equal(t, admin.StateBroken, second.Counters[1].State)
	for _, start := range []string{"K123", prefix + "K123"} {
		last := list(t, sys, admin.Query{Prefix: start, After: prefix + "K1237", Limit: 2})
		assert.Equal(t, []any{[]string{"K1238", "K1239"}, 10, ""}, []any{keysOf(last.Counters), last.Total, last.Next})
	}
	assert.Zero(t, list(t, sys, admin.Query{Prefix: "Z", Limit: 2}).Total)
	assert.Equal(t, scans, server.Calls("scan"))

	server.Do("SET", prefix+"Y", "1")
	assert.Equal(t, 1, list(t, sys, admin.Query{Prefix: "Y"}).Total, "a full listing always scans")
	_, err := sys.Admin.Advance(t.Context(), prefix+"Z", 5, admin.AdvanceOptions{})
	require.NoError(t, err)
	assert.Equal(t, 1, list(t, sys, admin.Query{Prefix: "Z", Limit: 2}).Total, "a counter that an advance made shows at once")

	require.NoError(t, sys.Close(t.Context()))
	_, err = sys.Admin.Counters(t.Context(), admin.Query{Limit: 2})
	require.Error(t, err, "a counter that cannot be read is not passed off as gone")
	_, err = sys.Admin.Overview(t.Context())
	assert.ErrorIs(t, err, admin.ErrClosed)
}
