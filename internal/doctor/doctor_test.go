package doctor

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/rules"
)

// examineConfig runs seqlease init first, if it can.
func examineConfig(ctx context.Context, cfg *config.Config, options Options) ([]Finding, error) {
	_ = cfg.Init(ctx, config.InitOptions{})
	sys, err := cfg.NewSystem()
	if err != nil {
		return nil, err
	}
	defer sys.Close(ctx)
	return Examine(ctx, sys, options)
}

// concerns returns the verdict of each check that is neither ok nor a note.
func concerns(t *testing.T, redis config.Redis) map[string]Verdict {
	t.Helper()
	findings, err := examineConfig(t.Context(), &config.Config{Redis: redis}, Options{})
	require.NoError(t, err)
	found := map[string]Verdict{}
	for _, f := range findings {
		if f.Verdict == Risk || f.Verdict == Unknown {
			found[f.Check] = f.Verdict
			assert.NotEmpty(t, f.Fix, f.Check)
		}
	}
	return found
}

func TestEachSettingIsJudged(t *testing.T) {
	server := redistest.Start(t, "appendonly yes", "appendfsync always",
		"user quiet on >pw ~* +@all -@dangerous", "user noscript on >pw ~* +@all -@scripting -wait")
	redis := config.Redis{URL: server.URL()}
	assert.Empty(t, concerns(t, redis))
	assert.Zero(t, server.Int("DBSIZE"), "the scratch key is removed")
	assert.Equal(t, map[string]Verdict{"failover": Risk}, concerns(t, config.Redis{URL: server.URL(), WaitReplicas: 1}))
	assert.Equal(t, map[string]Verdict{"stale counter": Risk, "crash": Unknown, "eviction": Unknown, "failover": Unknown},
		concerns(t, config.Redis{URL: "redis://quiet:pw@" + server.Addr}))

	replica := redistest.Start(t, "replicaof 127.0.0.1 "+server.Port)
	redistest.Await(t, "the replica is up", func() bool { return replica.Info("master_link_status") == "up" })
	assert.Empty(t, concerns(t, config.Redis{URL: server.URL(), WaitReplicas: 1}))
	assert.Equal(t, map[string]Verdict{"scripts": Risk, "failover": Risk}, concerns(t, config.Redis{URL: "redis://noscript:pw@" + server.Addr, WaitReplicas: 1}))

	server.Do("CONFIG", "SET", "appendfsync", "everysec")
	server.Do("CONFIG", "SET", "maxmemory", "1gb")
	server.Do("CONFIG", "SET", "maxmemory-policy", "volatile-lru")
	assert.Equal(t, map[string]Verdict{"crash": Risk, "eviction": Risk, "failover": Risk}, concerns(t, redis))
}

func TestBrokenAndOverlappingRulesAreRisks(t *testing.T) {
	server := redistest.Start(t)
	server.Do("HSET", "seqlease:rules", "broken", "x", "a", "prefix:A,seq:a,seq_len:4", "a1", "prefix:A1,seq:b,seq_len:3", "fine", "prefix:F,seq:f,seq_len:3")
	sys, err := (&config.Config{Redis: config.Redis{URL: server.URL()}}).NewSystem()
	require.NoError(t, err)
	defer sys.Close(t.Context())
	_, findings := examineRules(t.Context(), sys)
	require.Len(t, findings, 3)
	for i, want := range []string{"can both print A1001", "can both print A1001", `"broken"`} {
		assert.Equal(t, Risk, findings[i].Verdict)
		assert.Contains(t, findings[i].Detail, want)
	}
}

func TestAnUnreadableStoredRuleIsNotBlamedOnTheFile(t *testing.T) {
	for name, damage := range map[string][]string{
		"value":   {"seqlease:rules", "mangled", "{"},
		"newer":   {"seqlease:rules", "mangled", `{"version":99}`},
		"history": {"{seqlease:rules}:history", "mangled", "{"},
	} {
		t.Run(name, func(t *testing.T) {
			server := redistest.Start(t)
			server.Do("HSET", damage...)
			sys, err := (&config.Config{Redis: config.Redis{URL: server.URL()}, Rules: map[string]rules.Spec{"order": {Pattern: "SO{serial:6}"}}}).NewSystem()
			require.NoError(t, err)
			defer sys.Close(t.Context())
			_, findings := examineRules(t.Context(), sys)
			require.Len(t, findings, 1)
			assert.Equal(t, Risk, findings[0].Verdict)
			assert.Contains(t, findings[0].Detail, `"mangled"`)
			assert.NotContains(t, findings[0].Detail, `"order"`)
			assert.Contains(t, findings[0].Fix, "stored rule")
		})
	}
}

func TestWhatAStoreWroteIsCheckedAgain(t *testing.T) {
	server := redistest.Start(t)
	sys, err := (&config.Config{Redis: config.Redis{URL: server.URL()}}).NewSystem()
	require.NoError(t, err)
	defer sys.Close(t.Context())
	risk := func(want string) {
		t.Helper()
		_, findings := examineRules(t.Context(), sys)
		require.Len(t, findings, 1)
		assert.Equal(t, Risk, findings[0].Verdict)
		assert.Contains(t, findings[0].Detail, want)
	}
	// The first release accepts the second rule, since it cannot read the first.
	const histories = "{seqlease:rules}:history"
	require.NoError(t, sys.Store.Import(t.Context(), map[string]rules.Spec{"code": {Pattern: "A{serial:4:base32}"}}))
	value, history := server.Do("HGET", "seqlease:rules", "code"), server.Do("HGET", histories, "code")
	server.Do("FLUSHALL")
	require.NoError(t, sys.Store.Import(t.Context(), map[string]rules.Spec{"plain": {Pattern: "A0{serial:3}"}}))
	server.Do("HSET", histories, "code", history)
	risk("has had that pattern")
	server.Do("HSET", "seqlease:rules", "code", value)
	risk("can both print")

	server.Do("HDEL", "seqlease:rules", "code")
	server.Do("HSET", histories, "code", "{cut")
	risk("cannot be read")
}

func TestClockDifference(t *testing.T) {
	assert.Equal(t, Risk, server{clockAhead: new(-time.Minute)}.clock().Verdict)
	assert.Equal(t, Unknown, server{}.clock().Verdict)
}

func TestWritableReplicaIsNoPrimary(t *testing.T) {
	replica := redistest.Start(t, "replicaof 127.0.0.1 "+redistest.Start(t).Port, "replica-read-only no")
	found := concerns(t, config.Redis{URL: replica.URL()})
	assert.Equal(t, Risk, found["primary"])
	assert.Equal(t, Risk, found["scripts"])
}

func TestAdviceWorksOnTheServerAtHand(t *testing.T) {
	server := redistest.Start(t, "rename-command WAIT ''", "repl-diskless-sync-delay 0")
	redistest.Start(t, "replicaof 127.0.0.1 "+server.Port)
	redistest.Await(t, "the replica is up", func() bool { return server.Info("connected_slaves") == "1" })
	f := finding(t, config.Config{Redis: config.Redis{URL: server.URL()}}, "failover")
	assert.Equal(t, Risk, f.Verdict)
	assert.NotContains(t, f.Fix, "wait_replicas")
	assert.Contains(t, f.Fix, "ledger")
}

func TestDurableThatCannotBeCheckedIsUnknown(t *testing.T) {
	server := redistest.Start(t, "appendonly yes", "appendfsync always", "user managed on >pw ~* +@all -config")
	assert.Equal(t, map[string]Verdict{"crash": Unknown, "durable": Unknown}, concerns(t, config.Redis{URL: "redis://managed:pw@" + server.Addr, Durable: true}))
	assert.Contains(t, finding(t, config.Config{Redis: config.Redis{URL: server.URL()}}, "durable").Fix, "set redis.durable")
}

func TestRulesThatAreLegalButDoubtful(t *testing.T) {
	sys, err := (&config.Config{Redis: config.Redis{URL: redistest.Start(t).URL()}, Rules: map[string]rules.Spec{
		"foreign": {Pattern: "%Y-{serial:4}"},
		"open":    {Pattern: "W{var:site}-{serial:4}"},
		"shared":  {Pattern: "WX-{serial:6}", AllowOverlap: true},
		"listed":  {Pattern: "L{var:site}-{serial:4}", Vars: map[string]rules.VarLimit{"site": {Values: []string{"SH"}}}},
	}}).NewSystem()
	require.NoError(t, err)
	defer sys.Close(t.Context())
	_, findings := examineRules(t.Context(), sys)
	require.Len(t, findings, 4, "%v", findings)
	for i, want := range []string{"none is broken", `rule "foreign"`, `rule "shared"`, `rule "open" takes any value of site`} {
		assert.Contains(t, findings[i].Detail, want)
	}
}

// hideInfoFromScripts acts as Redis Enterprise's documents say: clients may run INFO, and scripts may not.
func hideInfoFromScripts(t *testing.T, server *redistest.Server) (url string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	relay := func(client net.Conn) {
		defer client.Close()
		upstream, err := net.Dial("tcp", server.Addr)
		if err != nil {
			return
		}
		defer upstream.Close()
		go func() { _, _ = io.Copy(client, upstream) }()
		for lines := bufio.NewReader(client); err == nil; {
			var line []byte
			line, err = lines.ReadBytes('\n')
			_, _ = upstream.Write(bytes.ReplaceAll(line, []byte("'INFO'"), []byte("'NOPE'")))
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go relay(client)
		}
	}()
	return "redis://" + listener.Addr().String()
}

func TestInfoThatOnlyClientsMayRun(t *testing.T) {
	server := redistest.Start(t)
	f := finding(t, config.Config{Redis: config.Redis{URL: hideInfoFromScripts(t, server)}}, "stale counter")
	assert.Equal(t, Risk, f.Verdict)
	assert.NotContains(t, f.Fix, "+info")

	direct := OK
	if server.Major() < 7 {
		direct = Note // a backup looks like a restart there
	}
	assert.Equal(t, direct, finding(t, config.Config{Redis: config.Redis{URL: server.URL()}}, "stale counter").Verdict)
}
