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
	assert.Equal(t, "{seqlease:n:}:register", server.Do("KEYS", "*"), "the scratch key is removed")
	assert.Equal(t, map[string]Verdict{"failover": Risk}, concerns(t, config.Redis{URL: server.URL(), WaitReplicas: 1}))
	assert.Equal(t, map[string]Verdict{"stop": Risk, "stale counter": Risk, "crash": Unknown, "eviction": Unknown, "failover": Unknown},
		concerns(t, config.Redis{URL: "redis://quiet:pw@" + server.Addr}))

	replica := redistest.Start(t, "replicaof 127.0.0.1 "+server.Port)
	redistest.Await(t, "the replica is up", func() bool { return replica.Info("master_link_status") == "up" })
	assert.Empty(t, concerns(t, config.Redis{URL: server.URL(), WaitReplicas: 1}))
	assert.Equal(t, map[string]Verdict{"stop": Risk, "scripts": Risk, "failover": Risk}, concerns(t, config.Redis{URL: "redis://noscript:pw@" + server.Addr, WaitReplicas: 1}))

	server.Do("CONFIG", "SET", "appendfsync", "everysec")
	server.Do("CONFIG", "SET", "maxmemory", "1gb")
	server.Do("CONFIG", "SET", "maxmemory-policy", "volatile-lru")
	assert.Equal(t, map[string]Verdict{"eviction": Risk}, concerns(t, redis), "a crash or a failover only stops the numbers")
	for _, check := range []string{"crash", "eviction", "failover"} {
		assert.Equal(t, Risk, finding(t, config.Config{Redis: redis, OnLoss: rules.LossSkip}, check).Verdict, check)
	}

	server.Restart()
	assert.Equal(t, "run seqlease recover", finding(t, config.Config{Redis: redis}, "stop").Fix)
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
	f := finding(t, config.Config{Redis: config.Redis{URL: server.URL()}, OnLoss: rules.LossSkip}, "failover")
	assert.Equal(t, Risk, f.Verdict)
	assert.NotContains(t, f.Fix, "wait_replicas")
	assert.Contains(t, f.Fix, "ledger")
}

func TestDurableThatCannotBeCheckedIsUnknown(t *testing.T) {
	server := redistest.Start(t, "appendonly yes", "appendfsync always", "user managed on >pw ~* +@all -config")
	assert.Equal(t, map[string]Verdict{"crash": Unknown, "durable": Unknown}, concerns(t, config.Redis{URL: "redis://managed:pw@" + server.Addr, Durable: true}))
	assert.Contains(t, finding(t, config.Config{Redis: config.Redis{URL: server.URL()}}, "durable").Fix, "set redis.durable")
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

func TestInfoThatOnlyClientsMayRunIsEnough(t *testing.T) {
	server := redistest.Start(t)
	want := OK
	if server.Major() < 7 {
		want = Note // a backup looks like a restart there
	}
	for _, url := range []string{server.URL(), hideInfoFromScripts(t, server)} {
		assert.Equal(t, want, finding(t, config.Config{Redis: config.Redis{URL: url}}, "stale counter").Verdict)
	}
}
