package leaser_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/leaser"
)

func copyOut(t *testing.T, l *leaser.Redis) []leaser.Copy {
	t.Helper()
	copies, err := l.CopyOut(t.Context(), nil)
	require.NoError(t, err)
	return copies
}

func copyIn(t *testing.T, l *leaser.Redis, copies []leaser.Copy, options leaser.CopyInOptions) leaser.Carried {
	t.Helper()
	options.DryRun = true
	foreseen, err := l.CopyIn(t.Context(), copies, options)
	require.NoError(t, err)
	options.DryRun = false
	carried, err := l.CopyIn(t.Context(), copies, options)
	require.NoError(t, err)
	assert.Equal(t, foreseen, carried, "a dry run tells the same")
	return carried
}

func moveAll(t *testing.T, from, to *leaser.Redis) leaser.Moved {
	t.Helper()
	moved, err := from.MoveTo(t.Context(), to, leaser.MoveOptions{})
	require.NoError(t, err)
	return moved
}

func strictly(key string) leaser.Request {
	return leaser.Request{Key: key, Count: 1, Limit: 9999, OnLoss: leaser.LossPolicy{Refuse: true}}
}

func TestRestoreGoesOnAboveTheSkipOrLeavesASign(t *testing.T) {
	server := redistest.Start(t)
	// Durable is the hard case: the server's id can then be no sign.
	l := connect(t, leaser.RedisOptions{Connection: leaser.Connection{URL: server.URL()}, Durable: true})
	vouch := func(skip int64) leaser.CopyInOptions { return leaser.CopyInOptions{Vouch: true, Skip: skip} }
	flush := func() { server.Do("FLUSHALL") }
	for name, c := range map[string]struct {
		since   func()
		options leaser.CopyInOptions
		want    leaser.Carried
		next    int64 // 0 if the lease is refused
	}{
		"no word":               {flush, leaser.CopyInOptions{}, leaser.Carried{Raised: 1, InDoubt: 1}, 0},
		"nothing was leased":    {flush, vouch(0), leaser.Carried{Raised: 1}, 53},
		"a skip":                {flush, vouch(100), leaser.Carried{Raised: 1}, 153},
		"a skip that spends it": {flush, vouch(9947), leaser.Carried{Raised: 1, Stopped: 1}, 0},
		"nothing was lost":      {func() {}, leaser.CopyInOptions{}, leaser.Carried{Kept: 1}, 53},
		"it has run on":         {func() { lease(t, l, leaser.Request{Key: "k", Count: 448}) }, vouch(100), leaser.Carried{Kept: 1}, 501},
		"it has started again":  {func() { flush(); lease(t, l, strictly("k")) }, leaser.CopyInOptions{}, leaser.Carried{Raised: 1, InDoubt: 1}, 0},
		"it was stopped at 80":  {func() { flush(); stopAt(t, l, "k", 80) }, vouch(100), leaser.Carried{Raised: 1}, 153},
		"it was stopped at 200": {func() { flush(); stopAt(t, l, "k", 200) }, vouch(100), leaser.Carried{Raised: 1, Stopped: 1}, 0},
		"an old restore reruns": {func() { require.NoError(t, l.Advance(t.Context(), "k", 152)); server.Do("DEL", "k") }, vouch(100), leaser.Carried{Raised: 1, InDoubt: 1}, 0},
	} {
		flush()
		lease(t, l, leaser.Request{Key: "k", Count: 60, Limit: 9999})
		require.True(t, handBack(t, l, "k", 53, 60))
		backup := copyOut(t, l)
		c.since()
		assert.Equal(t, c.want, copyIn(t, l, backup, c.options), name)
		grant, err := l.Lease(t.Context(), strictly("k"))
		assert.Equal(t, c.next, grant.First, name)
		assert.Equal(t, c.next == 0, errors.Is(err, leaser.ErrCounterLost), "%s: %v", name, err)
	}
}

func TestRestoreSkipsEvenAFullCounter(t *testing.T) {
	_, l := startRedis(t)
	full := leaser.Copy{Counter: leaser.Counter{Key: "k", Value: 99, Top: 99, Limit: 99}}
	copyIn(t, l, []leaser.Copy{full}, leaser.CopyInOptions{Vouch: true, Skip: 50})
	assert.EqualValues(t, 150, lease(t, l, strictly("k")).First, "its rule may have been widened since")
}

func stopAt(t *testing.T, l *leaser.Redis, key string, floor int64) {
	t.Helper()
	req := strictly(key)
	req.Floor = floor
	_, err := l.Lease(t.Context(), req)
	require.ErrorIs(t, err, leaser.ErrCounterLost)
}

func TestRestoreKeepsEveryFieldAndEveryDoubt(t *testing.T) {
	server, l := startRedis(t)
	tomorrow := time.Now().Add(24 * time.Hour).Truncate(time.Second)
	lease(t, l, leaser.Request{Key: "coded", Count: 5, Start: 100, Limit: 1023, Rule: "r", Fingerprint: "base32", ExpireAt: tomorrow})
	lease(t, l, leaser.Request{Key: "skipped", Count: 5, Floor: 70})
	lease(t, l, strictly("doubted"))
	server.Do("DEL", "doubted")
	stopAt(t, l, "stopped", 80)
	backup := copyOut(t, l)
	assert.WithinDuration(t, tomorrow, backup[0].ExpireAt, 5*time.Second)
	expired := leaser.Copy{Counter: leaser.Counter{Key: "old", Value: 3, ExpireAt: time.Now().Add(-time.Hour)}}

	server.Do("FLUSHALL")
	assert.Equal(t, leaser.Carried{Raised: 4, Expired: 1, InDoubt: 1, Stopped: 1}, copyIn(t, l, append(backup, expired), leaser.CopyInOptions{Vouch: true}))
	after := copyOut(t, l)
	require.Len(t, after, 4)
	assert.WithinDuration(t, tomorrow, after[0].ExpireAt, 10*time.Second)
	for _, i := range []int{0, 2} {
		backup[i].Advanced, backup[i].ExpireAt = backup[i].Value, after[i].ExpireAt
		assert.Equal(t, backup[i], after[i])
	}
	assert.EqualValues(t, 70, after[2].LostAt)
	assert.NotEmpty(t, after[1].Sign)
	assert.Equal(t, backup[3].Refused, after[3].Refused)
	assert.EqualValues(t, 80, after[3].Top)
	assert.Equal(t, "2", server.Do("HGET", "{coded}:guard", "version"))
	_, err := l.Lease(t.Context(), leaser.Request{Key: "coded", Count: 1})
	assert.ErrorIs(t, err, leaser.ErrWrongFingerprint)
	assert.False(t, handBack(t, l, "coded", 101, 104), "others may have leased above it before the loss")

	server.Do("FLUSHALL")
	lease(t, l, leaser.Request{Key: "coded", Count: 1})
	assert.Contains(t, fmt.Sprint(copyIn(t, l, backup[:1], leaser.CopyInOptions{}).Problems), "another alphabet")
	assert.EqualValues(t, 1, server.Int("GET", "coded"))
}

func TestRestoreRefusesABadCopyBeforeAnyWrite(t *testing.T) {
	server, l := startRedis(t)
	for _, bad := range []leaser.Counter{{Key: "k", Value: -1}, {Key: "k", Top: 1e15}, {Key: "a{b}"}, {}} {
		_, err := l.CopyIn(t.Context(), []leaser.Copy{{Counter: leaser.Counter{Key: "fine", Value: 1}}, {Counter: bad}}, leaser.CopyInOptions{})
		assert.ErrorIs(t, err, leaser.ErrBadCounter)
	}
	assert.Zero(t, server.Int("DBSIZE"))
}

func TestMoveStopsEveryCounterAndLeavesNoGap(t *testing.T) {
	oldServer, from := startRedis(t, "user app on >pw ~* +@all")
	newServer, to := startRedis(t)
	app := connectTo(t, "redis://app:pw@"+oldServer.Addr)
	lease(t, app, leaser.Request{Key: "invoice", Count: 60})
	require.True(t, handBack(t, app, "invoice", 53, 60))
	lease(t, app, leaser.Request{Key: "held", Count: 10})
	lease(t, app, strictly("doubted"))
	oldServer.Do("DEL", "doubted")
	oldServer.Do("MSET", "seqlease:n:foreign", "41", "seqlease:n:junk", "x", "seq_so", "7", "visits", "9")
	options := leaser.MoveOptions{IsCounter: func(key string) bool { return key == "seq_so" }, DryRun: true}
	want := leaser.Moved{Carried: leaser.Carried{Raised: 5, InDoubt: 1}, Users: []string{"app", "default"}}

	moved, err := from.MoveTo(t.Context(), to, options)
	require.NoError(t, err)
	assert.Equal(t, want, moved)
	assert.Zero(t, newServer.Int("DBSIZE"))
	require.NoError(t, app.Probe(t.Context()), "a dry run stops nothing")

	options.DryRun = false
	moved, err = from.MoveTo(t.Context(), to, options)
	require.NoError(t, err)
	assert.Equal(t, want, moved)
	_, err = connectTo(t, "redis://app:pw@"+oldServer.Addr).Lease(t.Context(), strictly("appears later"))
	assert.ErrorIs(t, err, leaser.ErrRejected)

	oldServer.Do("ACL", "SETUSER", "app", "+time")
	for key, next := range map[string]int64{"invoice": 53, "held": 11, "seqlease:n:foreign": 42, "seq_so": 8} {
		_, err := app.Lease(t.Context(), strictly(key))
		assert.ErrorContains(t, err, "has moved", key)
		assert.ErrorIs(t, app.Advance(t.Context(), key, 100), leaser.ErrBadCounter, key)
		assert.Equal(t, next, lease(t, to, strictly(key)).First, key)
	}
	assert.False(t, handBack(t, app, "held", 5, 10))
	_, err = to.Lease(t.Context(), strictly("doubted"))
	assert.ErrorIs(t, err, leaser.ErrCounterLost, "a sign of loss moves too")
	assert.Zero(t, newServer.Int("EXISTS", "visits", "seqlease:n:junk"))
}

func TestMoveRunAgain(t *testing.T) {
	oldServer, from := startRedis(t)
	newServer, to := startRedis(t)
	lease(t, from, leaser.Request{Key: "k", Count: 10})
	copyIn(t, to, copyOut(t, from), leaser.CopyInOptions{}) // a rehearsal

	_, err := from.MoveTo(t.Context(), to, leaser.MoveOptions{Prepare: func(context.Context) error { newServer.Do("SAVE"); newServer.Kill(); return nil }})
	require.ErrorContains(t, err, "run it again")
	newServer.Restart()
	assert.Equal(t, leaser.Carried{Raised: 1}, moveAll(t, from, to).Carried)
	assert.EqualValues(t, 11, lease(t, to, strictly("k")).First)
	assert.Equal(t, leaser.Carried{Kept: 1}, moveAll(t, from, to).Carried)

	// As after a restart of the old server, which forgets the denial.
	oldServer.Do("ACL", "SETUSER", "default", "+time")
	lease(t, from, leaser.Request{Key: "late", Count: 10})
	lease(t, to, leaser.Request{Key: "late", Count: 3})
	assert.Contains(t, fmt.Sprint(moveAll(t, from, to).Problems), `"late" has been leased from on both servers`)
	assert.EqualValues(t, 11, lease(t, to, strictly("late")).First)

	oldServer.Do("ACL", "SETUSER", "default", "+time")
	assert.Equal(t, leaser.Carried{Raised: 2}, moveAll(t, to, from).Carried, "moving back")
	assert.EqualValues(t, 12, lease(t, from, strictly("k")).First)

	oldServer.Do("FLUSHALL")
	assert.Equal(t, leaser.Carried{Raised: 2, InDoubt: 2}, moveAll(t, to, from).Carried, "what has moved once is stale")
}

func TestRefusedMoveStopsNothing(t *testing.T) {
	oldServer, admin := startRedis(t, "user plain on >pw ~* +@all -@admin")
	newServer, to := startRedis(t)
	replica := redistest.Start(t, "replicaof 127.0.0.1 "+newServer.Port, "replica-read-only no")
	plain := connectTo(t, "redis://plain:pw@"+oldServer.Addr)
	refused := func(from, to *leaser.Redis, options leaser.MoveOptions, want string) {
		t.Helper()
		_, err := from.MoveTo(t.Context(), to, options)
		assert.ErrorContains(t, err, want)
		assert.ErrorContains(t, err, "stopped no counter")
		lease(t, plain, strictly("k"))
	}
	refused(admin, plain, leaser.MoveOptions{}, "same database")
	refused(admin, connectTo(t, "redis://"+oldServer.Addr+"/1"), leaser.MoveOptions{}, "on one server")
	refused(admin, connectTo(t, replica.URL()), leaser.MoveOptions{}, "the new server cannot lease")
	refused(admin, connectTo(t, "redis://127.0.0.1:"+redistest.FreePort(t)), leaser.MoveOptions{}, "the new server cannot lease")
	refused(admin, to, leaser.MoveOptions{Users: []string{"plian"}}, `no user "plian"`)
	refused(plain, to, leaser.MoveOptions{}, "--services-stopped")
	refused(admin, to, leaser.MoveOptions{Prepare: func(context.Context) error { return errors.New("no rules") }}, "no rules")
	oldServer.Do("HSET", "{newer}:guard", "version", "99")
	refused(admin, to, leaser.MoveOptions{}, `"newer"`)
	oldServer.Do("DEL", "{newer}:guard")

	moved, err := plain.MoveTo(t.Context(), to, leaser.MoveOptions{ServicesStopped: true})
	require.NoError(t, err)
	assert.Empty(t, moved.Users)
	assert.EqualValues(t, 9, lease(t, to, strictly("k")).First)

	_, err = admin.MoveTo(t.Context(), to, leaser.MoveOptions{Users: []string{"plain"}})
	require.NoError(t, err)
	assert.Error(t, plain.Probe(t.Context()))
	assert.NoError(t, admin.Probe(t.Context()), "a user that is not named keeps TIME")
}

func TestMoveIntoAndOutOfACluster(t *testing.T) {
	cluster := redistest.StartCluster(t, redistest.Setup{})
	spread := connect(t, leaser.RedisOptions{Connection: leaser.Connection{URL: cluster.Primaries[0].URL(), Cluster: true}})
	_, first := startRedis(t)
	_, last := startRedis(t)
	const keys = 30
	for step, hop := range [][2]*leaser.Redis{{nil, first}, {first, spread}, {spread, last}} {
		if hop[0] != nil {
			assert.Equal(t, leaser.Carried{Raised: keys}, moveAll(t, hop[0], hop[1]).Carried)
		}
		for i := range keys {
			assert.EqualValues(t, step+1, lease(t, hop[1], strictly(strconv.Itoa(i))).First)
			if from := hop[0]; from != nil {
				_, err := from.Lease(t.Context(), strictly("late"+strconv.Itoa(i)))
				assert.Error(t, err)
			}
		}
	}
}
