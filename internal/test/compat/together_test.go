package compat_test

import (
	"encoding/json"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/test/compat"
	"github.com/seqlease/seqlease/internal/test/redistest"
)

// inBothOrders runs a test twice on a shared Redis, with each version as the writer.
func inBothOrders(t *testing.T, test func(t *testing.T, server *redistest.Server, writer, reader version)) {
	t.Run("the release writes", func(t *testing.T) {
		t.Parallel()
		server, old, current := together(t)
		test(t, server, old, current)
	})
	t.Run("the release reads", func(t *testing.T) {
		t.Parallel()
		server, old, current := together(t)
		test(t, server, current, old)
	})
}

func TestEachGoesOnFromTheOthersCounters(t *testing.T) {
	t.Parallel()
	inBothOrders(t, func(t *testing.T, _ *redistest.Server, writer, reader version) {
		for line, want := range map[string][3]string{
			"next order":                   {"SO00000001", "SO00000002", "SO00000003"},
			"next invoice --at 2026-03-31": {"INV/25-26/00001", "INV/25-26/00002", "INV/25-26/00003"},
			"next receipt --at 2026-03-31": {"R260331-0500", "R260331-0501", "R260331-0502"},
			"next zone --var site=SH":      {"WZ-SH-01", "WZ-SH-02", "WZ-SH-03"},
		} {
			assert.Equal(t, want, [3]string{writer.run(line), reader.run(line), writer.run(line)})
		}
		writer.run("counters advance shop:n:SO --to 5000")
		assert.Equal(t, "SO00005001", reader.run("next order"))
	})
}

func TestEachSeesALossByTheOthersGuard(t *testing.T) {
	t.Parallel()
	inBothOrders(t, func(t *testing.T, server *redistest.Server, writer, reader version) {
		writer.run("rules put bill --pattern B{serial:4} --ordered --on-loss refuse")
		writer.run("next bill --count 52")
		writer.run("next order --count 70")
		server.Do("DEL", "shop:n:B", "shop:n:SO")

		assert.GreaterOrEqual(t, reader.run("next order"), "SO00005071")
		assert.Equal(t, 1, reader.try("next bill").status)
		assert.Contains(t, writer.run("counters show shop:n:B"), "refused")
		assert.Equal(t, 1, writer.try("next bill").status)
		writer.run("counters advance shop:n:B --to 52")
		assert.Equal(t, "B0053", reader.run("next bill"))
	})
}

func TestEachSeesARestartAfterTheOthersLease(t *testing.T) {
	t.Parallel()
	inBothOrders(t, func(t *testing.T, server *redistest.Server, writer, reader version) {
		reader.run("next order")
		writer.run("next order")
		server.Do("SAVE")
		writer.run("next order --count 98")
		server.Restart()
		assert.Greater(t, reader.run("next order"), "SO00000100")
	})
}

func TestEachKeepsTheOthersRulesAndHistory(t *testing.T) {
	t.Parallel()
	inBothOrders(t, func(t *testing.T, _ *redistest.Server, writer, reader version) {
		writer.run("rules put ticket --pattern TK{serial:5} --name Ticket --lease-size 5")
		writer.run("rules put gone --pattern G{serial:5}")
		assert.Equal(t, "TK00001", reader.run("next ticket"))
		var written, read struct{ Revision string }
		require.NoError(t, json.Unmarshal([]byte(writer.run("rules get ticket --json")), &written))
		require.NoError(t, json.Unmarshal([]byte(reader.run("rules get ticket --json")), &read))
		require.NotEmpty(t, written.Revision)
		assert.Equal(t, written, read)

		reader.run("rules put ticket --pattern TX{serial:5} --revision " + written.Revision)
		assert.Equal(t, "TX00001", writer.run("next ticket"))
		writer.run("rules put ticket --lease-size 6")
		writer.run("rules delete gone")
		for _, v := range []version{writer, reader} {
			assert.Contains(t, v.try("rules put twin --pattern TK{serial:5} --key other").stderr, "allow_overlap", "an earlier version printed these")
			assert.Contains(t, v.try("rules put twin --pattern G{serial:5} --key other").stderr, "allow_overlap", "a deleted rule printed these")
		}

		exported := writeFile(t, writer.run("rules export"))
		reader.run("rules import " + exported + " --redis " + redistest.Start(t).URL())
	})
}

func TestEachFollowsTheOthersEdits(t *testing.T) {
	t.Parallel()
	inBothOrders(t, func(t *testing.T, _ *redistest.Server, writer, reader version) {
		follower := reader.serve()
		for _, prefix := range []string{"TK", "TX", "TY"} {
			writer.run("rules put ticket --pattern " + prefix + "{serial:9}")
			redistest.Await(t, "the service prints "+prefix, func() bool {
				res, err := follower.send(request{method: "GET", path: "/seqno?seqName=ticket"})
				require.NoError(t, err)
				return strings.HasPrefix(res.body, prefix)
			})
		}
	})
}

func TestNoNumberRepeatsWhileBothServe(t *testing.T) {
	t.Parallel()
	const rounds, requests = 3, 100
	_, old, current := together(t)
	var mu sync.Mutex
	var issued []string
	// Each round ends in two hand-backs, which the next must not trip over.
	for range rounds {
		var callers sync.WaitGroup
		for _, s := range []service{old.serve(), current.serve()} {
			callers.Go(func() {
				defer s.stop()
				for i := range requests {
					res, err := s.send(request{method: "GET", path: "/seqno?seqName=" + []string{"order", "invoice", "payment"}[i%3]})
					if !assert.NoError(t, err) || !assert.Equal(t, 200, res.status, res.body) {
						return
					}
					mu.Lock()
					issued = append(issued, res.body)
					mu.Unlock()
				}
			})
		}
		callers.Wait()
	}
	slices.Sort(issued)
	assert.Len(t, slices.Compact(issued), 2*rounds*requests)
}

func TestReleasedACLStillIssuesNumbers(t *testing.T) {
	t.Parallel()
	manual, err := fs.ReadFile(compat.Tree(t), "docs/operations.md")
	require.NoError(t, err)
	acl := strings.Fields(regexp.MustCompile(`ACL SETUSER .*`).FindString(string(manual)))
	server := redistest.Start(t)
	server.Do(acl[0], acl[1:]...)
	config := " --config " + writeFile(t, `rules: {order: {pattern: "SO{date:yyyy}-{serial:4}", retain: 7300d}}`)
	released(t, server.URL()).run("rules put ticket --pattern TK{serial:5}" + config)

	limited := today(t, "redis://seqlease:PASSWORD@"+server.Addr)
	for _, serial := range []string{"1", "2"} {
		assert.Equal(t, "SO2026-000"+serial, limited.run("next order --at 2026-03-31"+config))
		assert.Equal(t, "TK0000"+serial, limited.run("next ticket"+config))
	}
	server.Do("DEL", "seqlease:n:TK")
	assert.Greater(t, limited.run("next ticket"+config), "TK00002")
}
