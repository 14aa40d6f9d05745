package allocatortest_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator"
	"github.com/seqlease/seqlease/allocator/allocatortest"
	"github.com/seqlease/seqlease/rules"
)

func next(t *testing.T, numbers *allocator.Allocator, id string) string {
	t.Helper()
	number, err := numbers.Next(t.Context(), id)
	require.NoError(t, err)
	return number
}

func TestClockMovesBothWays(t *testing.T) {
	numbers, clock := allocatortest.New(t, map[string]rules.Spec{
		"order": {Pattern: "SO{date:yyyyMMdd}{serial:6}"},
	})
	clock.Set(time.Date(2026, 12, 31, 23, 59, 0, 0, time.UTC))
	assert.Equal(t, "SO20261231000001", next(t, numbers, "order"))
	clock.Add(time.Minute)
	assert.Equal(t, "SO20270101000001", next(t, numbers, "order"))
	clock.Add(-time.Second)
	assert.Equal(t, "SO20261231000002", next(t, numbers, "order"))
}

func TestEveryRunPrintsTheSame(t *testing.T) {
	specs := map[string]rules.Spec{"ticket": {Pattern: "T{date:yyMMddHH}-{serial:8}", Scramble: true}}
	one, _ := allocatortest.New(t, specs)
	other, _ := allocatortest.New(t, specs)
	first := next(t, one, "ticket")
	assert.Regexp(t, `^T25010112-\d{8}$`, first)
	assert.Equal(t, first, next(t, other, "ticket"))

	tokyo, _ := allocatortest.New(t, specs, rules.Defaults{Zone: "Asia/Tokyo"})
	assert.Regexp(t, `^T25010121-`, next(t, tokyo, "ticket"))
}
