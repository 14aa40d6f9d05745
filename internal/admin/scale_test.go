package admin_test

import (
	"fmt"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/internal/admin"
	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/rules"
)

// BenchmarkScale has 10,000 stored rules, each with 10 counters. Their guards
// name no rule, as those of the first release do not, so each key must be matched.
func BenchmarkScale(b *testing.B) {
	server := redistest.Start(b)
	for first := 0; first < 10_000; first += 500 {
		server.Do("EVAL", `for r = ARGV[1], ARGV[1] + 499 do
			redis.call('HSET', 'seqlease:rules', 'r' .. r, '{"version":1,"pattern":"T' .. r .. '-{var:site}-{serial:6}"}')
			for site = 1, 10 do
				local key = 'seqlease:n:T' .. r .. '-' .. site .. '-'
				redis.call('SET', key, r)
				redis.call('HSET', '{' .. key .. '}:guard', 'version', '1', 'last', r, 'top', r, 'limit', '999999')
			end
		end return 0`, "0", fmt.Sprint(first))
	}
	sys := ready(b, server, config.Config{})
	list := func(q admin.Query, want int) func(*testing.B) {
		return func(b *testing.B) {
			for b.Loop() {
				page, err := sys.Admin.List(b.Context(), q)
				require.NoError(b, err)
				require.Len(b, page.Counters, want)
				require.NotEmpty(b, page.Counters[want-1].Rule)
			}
		}
	}
	b.Run("all", list(admin.Query{}, 100_000))
	b.Run("page", list(admin.Query{Limit: 100}, 100))
	b.Run("show", func(b *testing.B) {
		for b.Loop() {
			_, err := sys.Admin.Counter(b.Context(), prefix+"T7-1-")
			require.NoError(b, err)
		}
	})
	b.Run("backup", func(b *testing.B) {
		for b.Loop() {
			backup, err := sys.Admin.Backup(b.Context())
			require.NoError(b, err)
			require.NoError(b, backup.Write(io.Discard))
		}
	})
}

// BenchmarkPageOf100 reads a page from the middle of a register.
func BenchmarkPageOf100(b *testing.B) {
	for _, count := range []int{10_000, 1_000_000} {
		b.Run(fmt.Sprint("among ", count), func(b *testing.B) {
			server := redistest.Start(b)
			sys := ready(b, server, tenants)
			for first := 0; first < count; first += 10_000 {
				server.Do("EVAL", `for i = ARGV[1], ARGV[1] + 9999 do
					local key = 'seqlease:n:R' .. i .. '-'
					redis.call('SET', key, 7)
					redis.call('ZADD', '{seqlease:n:}:register', 0, 'n' .. key .. '\0{-:0')
				end return 0`, "0", fmt.Sprint(first))
			}
			for b.Loop() {
				page, err := sys.Admin.List(b.Context(), admin.Query{After: keyOf("5"), Limit: 100})
				require.NoError(b, err)
				require.Equal(b, []int{100, count}, []int{len(page.Counters), page.Total})
			}
		})
	}
}

// BenchmarkRulesThatOpenAlike tries an advance of 1,000 keys among 2,000 rules whose keys all open with a variable.
func BenchmarkRulesThatOpenAlike(b *testing.B) {
	sys := ready(b, redistest.Start(b), config.Config{Rules: openingAlike(2000)})
	targets := make([]admin.Target, 1000)
	for i := range targets {
		targets[i] = admin.Target{Key: fmt.Sprintf("%sSH-T%d-", prefix, i), To: 1}
	}
	for b.Loop() {
		_, err := sys.Admin.AdvanceAll(b.Context(), targets, admin.AdvanceOptions{DryRun: true})
		require.NoError(b, err)
	}
}

func openingAlike(count int) map[string]rules.Spec {
	specs := map[string]rules.Spec{}
	for i := range count {
		specs[fmt.Sprint("r", i)] = rules.Spec{Pattern: fmt.Sprintf("{var:site}-T%d-{serial:6}", i)}
	}
	return specs
}

func TestARuleIsFoundAmongManyThatOpenAlike(t *testing.T) {
	specs := openingAlike(40)
	specs["bare"] = rules.Spec{Pattern: "{var:site:2}{serial:2}"}
	specs["dated"] = rules.Spec{Pattern: "{date:yyyy/MM}年{serial:3}号"}
	specs["scoped"] = rules.Spec{Pattern: "{serial:3}_S", Scope: []string{"tenant"}}
	sys := ready(t, redistest.Start(t), config.Config{Rules: specs})
	for key, want := range map[string]string{
		"SH-T7-": "r7", "SH-T7--T39-": "r39", "SH": "bare", "2026/07年号": "dated", "_S:acme": "scoped", "SH-T40-": "",
	} {
		done, err := sys.Admin.Advance(t.Context(), prefix+key, 1, admin.AdvanceOptions{DryRun: true})
		require.NoError(t, err)
		assert.Equal(t, want, done.After.Rule, key)
	}
}
