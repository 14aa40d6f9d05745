package leaser_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/seqlease/seqlease/internal/counter"
	"github.com/seqlease/seqlease/internal/test/redistest"
	_ "github.com/seqlease/seqlease/internal/test/seeded"
	"github.com/seqlease/seqlease/leaser"
)

func TestEachSignOfLossSkipsAheadOnce(t *testing.T) {
	for name, c := range map[string]struct {
		fault    func(*redistest.Server)
		floor    int64
		evidence int64
		sign     string
	}{
		"counter deleted": {func(s *redistest.Server) { s.Do("DEL", "k") }, 0, 200, "below its guard"},
		"counter lowered": {func(s *redistest.Server) { s.Do("SET", "k", "150") }, 0, 200, "below its guard"},
		"all flushed":     {func(s *redistest.Server) { s.Do("FLUSHALL") }, 200, 200, "known to be taken"},
		"stale snapshot":  {(*redistest.Server).Restart, 0, 100, "restarted or failed over"},
	} {
		t.Run(name, func(t *testing.T) {
			server, l := startRedis(t)
			req := leaser.Request{Key: "k", Count: 100, OnLoss: leaser.LossPolicy{Skip: 5000}}
			lease(t, l, req)
			server.Do("SAVE")
			lease(t, l, req)
			c.fault(server)
			require.NoError(t, l.Ping(t.Context()))
			assert.False(t, handBack(t, l, "k", c.evidence-5, c.evidence), "no hand-back in doubt")

			req.Floor = c.floor
			grant := lease(t, l, req)
			assert.Equal(t, c.evidence+5001, grant.First)
			require.NotNil(t, grant.Loss)
			assert.Contains(t, grant.Loss.Sign, c.sign)
			assert.Equal(t, c.evidence, grant.Loss.Evidence)
			assert.Nil(t, lease(t, l, req).Loss)
		})
	}
}

func TestDefaultSkip(t *testing.T) {
	_, l := startRedis(t)
	for name, c := range map[string]struct {
		req  leaser.Request
		want int64
	}{
		"a hundredth of what is left": {leaser.Request{Count: 10, Floor: 999, Limit: 9_999_999}, 99_990},
		"ten leases":                  {leaser.Request{Count: 10, Floor: 999, Limit: 9999}, 100},
		"ten usual leases":            {leaser.Request{Count: 1, Floor: 999, Limit: 9999, OnLoss: leaser.LossPolicy{LeaseSize: 50}}, 500},
		"half of what is left":        {leaser.Request{Count: 10, Floor: 9899, Limit: 9999}, 50},
		"a hundredth of the width":    {leaser.Request{Count: 1, Floor: 19_999, OnLoss: leaser.LossPolicy{Width: 3}}, 999},
		"at the end of a width":       {leaser.Request{Count: 1, Floor: 999_990, OnLoss: leaser.LossPolicy{Width: 6}}, 9999},
	} {
		c.req.Key = name
		require.NoError(t, advance(t, l, name, 0)) // so that the guard is there
		grant := lease(t, l, c.req)
		assert.Equal(t, c.want, grant.Loss.Skipped, name)
		assert.Equal(t, c.req.Floor+c.want+1, grant.First, name)
	}
}

func TestDefaultSkipWhenTheGuardIsGone(t *testing.T) {
	_, l := startRedis(t)
	for name, c := range map[string]struct {
		req  leaser.Request
		want int64
	}{
		"a hundred leases":            {leaser.Request{Count: 10, Floor: 999, Limit: 9999}, 1000},
		"half of what is left":        {leaser.Request{Count: 50, Floor: 999, Limit: 9999}, 4500},
		"a hundredth of what is left": {leaser.Request{Count: 10, Floor: 999, Limit: 9_999_999}, 99_990},
		"a hundredth of 32^4":         {leaser.Request{Count: 1, Floor: 9, OnLoss: leaser.LossPolicy{Width: 4, Radix: 32}}, 10_485},
	} {
		c.req.Key = name
		grant := lease(t, l, c.req)
		assert.Equal(t, c.want, grant.Loss.Skipped, name)
		assert.Equal(t, span(c.req.Floor+1, c.req.Floor+c.want), grant.Passed, name)
	}
}

func TestSkipPastTheLimitIsRemembered(t *testing.T) {
	_, l := startRedis(t)
	grant, err := l.Lease(t.Context(), leaser.Request{Key: "k", Count: 1, Floor: 50, Limit: 99, OnLoss: leaser.LossPolicy{Skip: 100}})
	require.ErrorIs(t, err, leaser.ErrExhausted)
	require.NotNil(t, grant.Loss)
	_, err = l.Lease(t.Context(), leaser.Request{Key: "k", Count: 1, Limit: 99})
	assert.ErrorIs(t, err, leaser.ErrExhausted)
}

func TestRulesOfDifferentWidthsEachSkipInTheirOwnMeasure(t *testing.T) {
	server, l := startRedis(t)
	for key, c := range map[string]struct {
		used   int64
		narrow leaser.Request
		first  int64 // 0 for exhausted
	}{
		"narrow rule is full":  {50_000, leaser.Request{Limit: 9999}, 0},
		"narrow rule has room": {100, leaser.Request{Limit: 9999}, 201},
		"narrow rule widens":   {100, leaser.Request{OnLoss: leaser.LossPolicy{Width: 4}}, 201},
	} {
		c.narrow.Key, c.narrow.Count = key, 10
		wide := leaser.Request{Key: key, Count: c.used, Limit: 99_999_999}
		lease(t, l, wide)
		server.Do("HSET", "{"+key+"}:guard", "replid", "another")
		for i := range int64(2) {
			grant, err := l.Lease(t.Context(), c.narrow)
			if c.first == 0 {
				require.ErrorIs(t, err, leaser.ErrExhausted)
			} else {
				assert.Equal(t, c.first+10*i, grant.First, key)
			}
		}
		assert.Greater(t, lease(t, l, wide).First, int64(999_000), key)
	}
}

func TestEveryRuleKeepsItsOwnSkipFromALossThatAnotherMet(t *testing.T) {
	server, l := startRedis(t)
	require.NoError(t, advance(t, l, "k", 0))
	server.Do("HSET", "{k}:guard", "replid", "another")
	for _, skip := range []int64{50, 50_000} {
		assert.Equal(t, skip+1, lease(t, l, leaser.Request{Key: "k", Count: 10, OnLoss: leaser.LossPolicy{Skip: skip}}).First)
	}
}

func TestLostLeaseIsNotGrantedAgain(t *testing.T) {
	wide := leaser.Request{Key: "k", Count: 1000, Limit: 99_999_999}
	for name, c := range map[string]struct {
		start           int64
		before, between func(*testing.T, *redistest.Server, *leaser.Redis)
	}{
		"it jumped to a new start": {start: 5_000_000},
		"it jumped to a start that the first to lease does not have": {start: 5_000_000, between: func(t *testing.T, _ *redistest.Server, l *leaser.Redis) {
			require.NotNil(t, lease(t, l, leaser.Request{Key: "k", Count: 10, Limit: wide.Limit}).Loss)
		}},
		"it jumped past a loss that a narrow rule met": {before: func(t *testing.T, s *redistest.Server, l *leaser.Redis) {
			s.Do("HSET", "{k}:guard", "replid", "another")
			require.NotNil(t, lease(t, l, leaser.Request{Key: "k", Count: 10, Limit: 9999}).Loss)
		}},
		"an old advance is run again": {between: func(t *testing.T, _ *redistest.Server, l *leaser.Redis) {
			require.ErrorIs(t, advance(t, l, "k", 5000), leaser.ErrCounterLost)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			server, l := startRedis(t)
			require.NoError(t, advance(t, l, "k", 5000))
			if c.before != nil {
				c.before(t, server, l)
			}
			server.Do("SAVE")
			wide.Start = c.start
			lost := lease(t, l, wide)
			server.Restart()
			require.NoError(t, l.Ping(t.Context()))
			if c.between != nil {
				c.between(t, server, l)
			}
			assert.Greater(t, lease(t, l, wide).First, lost.Last)
		})
	}
}

func TestRefusedBatchKeepsTheEvidenceAndSkipsNothing(t *testing.T) {
	_, l := startRedis(t)
	_, err := l.Lease(t.Context(), leaser.Request{Key: "k", Count: 20_000, AtLeast: 20_000, Floor: 10, Limit: 9999})
	require.ErrorIs(t, err, leaser.ErrExhausted)
	assert.EqualValues(t, 10+100*10+1, lease(t, l, leaser.Request{Key: "k", Count: 10, Limit: 9999}).First)
}

func TestRefuseStopsEveryoneUntilAdvance(t *testing.T) {
	server, l := startRedis(t)
	ctx := t.Context()
	grant, err := l.Lease(ctx, leaser.Request{Key: "k", Count: 10, Floor: 100, OnLoss: leaser.LossPolicy{Refuse: true}})
	require.ErrorIs(t, err, leaser.ErrCounterLost)
	require.NotNil(t, grant.Loss)
	for _, floor := range []int64{0, 300} {
		grant, err = l.Lease(ctx, leaser.Request{Key: "k", Count: 10, Floor: floor})
		require.ErrorIs(t, err, leaser.ErrCounterLost)
		require.Nil(t, grant.Loss, "a loss is reported once")
	}
	counter, err := l.Counter(ctx, "k")
	require.NoError(t, err)
	assert.EqualValues(t, 300, counter.Top)
	assert.NotEmpty(t, counter.Refused)
	assert.Empty(t, server.Do("GET", "k"))

	require.ErrorContains(t, advance(t, l, "k", 299), "at least 300")
	require.NoError(t, advance(t, l, "k", 1000))
	assert.Equal(t, leaser.Grant{Range: span(1001, 1010), Advanced: 1000}, lease(t, l, leaser.Request{Key: "k", Count: 10, Floor: 300}))
}

func TestAdvanceNeverLowers(t *testing.T) {
	server, l := startRedis(t)
	require.NoError(t, advance(t, l, "k", 123))
	require.NoError(t, advance(t, l, "k", 50))
	assert.Equal(t, leaser.Grant{Range: span(124, 133), Advanced: 123}, lease(t, l, leaser.Request{Key: "k", Count: 10, ExpireAt: time.Now().Add(time.Hour)}))

	require.NoError(t, advance(t, l, "k", 133))
	assert.False(t, handBack(t, l, "k", 125, 133), "a hand-back cannot undo an advance")
	assert.InDelta(t, 3600, server.Int("TTL", "k"), 60)

	server.Do("DEL", "k")
	require.ErrorIs(t, advance(t, l, "k", 50), leaser.ErrCounterLost, "a low advance cannot hide a loss")
}

func TestExpiryIsOnlyEverExtended(t *testing.T) {
	server, l := startRedis(t)
	server.Do("SET", "k", "5")
	for _, step := range []struct {
		keep time.Duration
		want float64
	}{{time.Hour, 3600}, {2 * time.Hour, 7200}, {time.Minute, 7200}, {0, -1}, {time.Hour, -1}} {
		req := leaser.Request{Key: "k", Count: 1}
		if step.keep != 0 {
			req.ExpireAt = time.Now().Add(step.keep)
		}
		lease(t, l, req)
		assert.InDelta(t, step.want, server.Int("TTL", "k"), 60)
		assert.InDelta(t, step.want, server.Int("TTL", "{k}:guard"), 60)
		if server.Major() >= 7 {
			assert.Equal(t, server.Do("PEXPIRETIME", "k"), server.Do("PEXPIRETIME", "{k}:guard"))
		}
	}
}

func TestForeignValuesAreNamedAndLeftUntouched(t *testing.T) {
	server, l := startRedis(t)
	for key, setup := range map[string][]string{
		"list": {"RPUSH", "list", "1"}, "text": {"SET", "text", "abc"}, "negative": {"SET", "negative", "-5"},
		"padded": {"SET", "padded", "007"}, "fraction": {"SET", "fraction", "1.5"}, "huge": {"SET", "huge", "9223372036854775807"},
		"guard": {"SET", "{guard}:guard", "x"}, "newer": {"HSET", "{newer}:guard", "version", "3"},
		"two with no fingerprint": {"HSET", "{two with no fingerprint}:guard", "version", "2"},
		"one with a fingerprint":  {"HSET", "{one with a fingerprint}:guard", "version", "1", "fingerprint", "x"},
		"moved":                   {"HSET", "{moved}:guard", "version", "moved-1"},
	} {
		server.Do(setup[0], setup[1:]...)
		writes := server.Info("rdb_changes_since_last_save")
		_, err := l.Lease(t.Context(), leaser.Request{Key: key, Count: 1, ExpireAt: time.Now().Add(time.Hour)})
		assert.ErrorIs(t, err, leaser.ErrBadCounter)
		assert.ErrorContains(t, err, `"`+key+`"`)
		assert.ErrorIs(t, advance(t, l, key, 9), leaser.ErrBadCounter)
		assert.Equal(t, writes, server.Info("rdb_changes_since_last_save"), key)
	}
}

func TestDeniedInfoWarnsOnceAndKeepsTheOtherSigns(t *testing.T) {
	server, full := startRedis(t, "user app on >pw ~* +@all -@dangerous")
	var lines bytes.Buffer
	l := connect(t, leaser.RedisOptions{
		Connection: leaser.Connection{URL: "redis://app:pw@" + server.Addr}, Logger: slog.New(slog.NewTextHandler(&lines, nil)),
	})
	lease(t, l, leaser.Request{Key: "exact", Count: 1, OnLoss: leaser.LossPolicy{Exact: true}})
	assert.Empty(t, lines.String(), "an exact floor needs no replication id")
	req := leaser.Request{Key: "k", Count: 10}
	for _, client := range []leaser.Leaser{l, full, l, full, l} {
		assert.Nil(t, lease(t, client, req).Loss)
	}
	assert.NotEmpty(t, server.Do("HGET", "{k}:guard", "replid"))
	server.Do("DEL", "k")
	assert.NotNil(t, lease(t, l, req).Loss)
	assert.Equal(t, 1, strings.Count(lines.String(), "denies INFO"))
}

// These keys are format 1. Every later release must carry on from them.
func TestStoredFormatOne(t *testing.T) {
	server, l := startRedis(t)
	replid := server.Info("master_replid")
	server.Do("SET", "k", "27")
	server.Do("HSET", "{k}:guard", "version", "1", "last", "27", "top", "40", "limit", "9999", "advanced", "5", "keep", "1", "lost_at", "0", "replid", replid)
	assert.Equal(t, leaser.Grant{Range: span(28, 47)}, lease(t, l, leaser.Request{Key: "k", Count: 20, Limit: 9999, OnLoss: leaser.LossPolicy{Skip: 9}}))
	assert.Equal(t, "1\n47\n47\n9999\n5\n1\n"+replid, server.Do("HMGET", "{k}:guard", "version", "last", "top", "limit", "advanced", "keep", "replid"))
}

func TestFaultFreeRunsShowNoLoss(t *testing.T) {
	server, l := startRedis(t)
	runs := 0
	rapid.Check(t, func(rt *rapid.T) {
		runs++
		key, start := fmt.Sprint("run", runs), rapid.SampledFrom([]int64{1, 1000}).Draw(rt, "start")
		var held [3]leaser.Range // each process's last lease; its end is the floor
		owned, highWater := map[int64]bool{}, int64(0)
		own := func(r leaser.Range) {
			for serial := r.First; serial <= r.Last; serial++ {
				require.False(rt, owned[serial], "serial %d has two owners", serial)
				owned[serial] = true
			}
		}
		for range 15 {
			p := &held[rapid.IntRange(0, 2).Draw(rt, "process")]
			switch rapid.SampledFrom([]string{"lease", "lease", "close", "evict", "incr"}).Draw(rt, "step") {
			case "lease":
				grant := lease(t, l, leaser.Request{Key: key, Count: rapid.Int64Range(1, 5).Draw(rt, "count"), Start: start, Floor: max(p.Last, highWater)})
				require.Nil(rt, grant.Loss)
				own(grant.Range)
				*p = grant.Range
			case "close":
				if tail := span(p.First+rapid.Int64Range(0, 1).Draw(rt, "used"), p.Last); p.Last > 0 && handBack(t, l, key, tail.First, tail.Last) {
					for serial := tail.First; serial <= tail.Last; serial++ {
						delete(owned, serial)
					}
				}
				*p = leaser.Range{}
			case "evict":
				*p, highWater = leaser.Range{}, max(highWater, p.First)
			case "incr":
				serial := server.Int("INCR", key)
				own(span(serial, serial))
			}
		}
	})
}

func TestAdvanceToTheLimitNeedsForce(t *testing.T) {
	_, l := startRedis(t)
	lease(t, l, leaser.Request{Key: "k", Count: 1, Limit: 9999})
	advance := func(to int64, force bool) error {
		return l.Counters().Advance(t.Context(), []counter.Advance{{Copy: copyNamed("k"), To: to, Force: force}}, false)[0]
	}
	assert.ErrorIs(t, advance(9999, false), counter.ErrPastLimit)
	assert.NoError(t, advance(9998, false))
	assert.NoError(t, advance(9999, true))
	assert.NoError(t, advance(9999, false), "it is spent already")
}

func TestOnlyACounterThatResetsIsToldToWait(t *testing.T) {
	_, l := startRedis(t)
	for key, expireAt := range map[string]time.Time{"forever": {}, "daily": time.Now().Add(time.Hour)} {
		req := leaser.Request{Key: key, Count: 9, Limit: 9, ExpireAt: expireAt}
		lease(t, l, req)
		_, err := l.Lease(t.Context(), req)
		require.ErrorContains(t, err, "raise its end")
		assert.Equal(t, key == "daily", strings.Contains(err.Error(), "next period"), err)
	}
}
