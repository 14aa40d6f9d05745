package main

import (
	"bytes"
	"fmt"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/test/compat"
	"github.com/seqlease/seqlease/internal/test/redistest"
)

// BenchmarkLargeStore runs the first release's command and today's on one server.
func BenchmarkLargeStore(b *testing.B) {
	programs := [][2]string{{"release", compat.Command(b)}, {"today", compat.Today(b.TempDir())(b)}}
	for _, c := range []struct {
		name, fill   string
		count, lines int
		args         []string
	}{
		{"counters-list-70000", `redis.call('SET', 'seqlease:n:WZ-' .. i .. '-', 10)
			redis.call('HSET', '{seqlease:n:WZ-' .. i .. '-}:guard', 'version', '1', 'last', 10, 'top', 10, 'limit', 9999)`, 70_000, 70_001, []string{"counters", "list"}},
		{"next-beside-100000-rules", `redis.call('HSET', 'seqlease:rules', 'r' .. i, '{"version":1,"pattern":"T' .. i .. '-{serial:6}"}')`, 100_000, 1, []string{"next", "order"}},
	} {
		b.Run(c.name, func(b *testing.B) {
			server := redistest.Start(b)
			for first := 0; first < c.count; first += 5000 {
				server.Do("EVAL", "for i = ARGV[1], ARGV[1] + 4999 do "+c.fill+" end return 0", "0", fmt.Sprint(first))
			}
			for _, program := range programs {
				b.Run(program[0], func(b *testing.B) {
					for b.Loop() {
						out, err := exec.Command(program[1], append(c.args, "--config", "../../seqlease.example.yaml", "--redis", server.URL())...).Output()
						require.NoError(b, err)
						require.Equal(b, c.lines, bytes.Count(out, []byte("\n")))
					}
				})
			}
		})
	}
}
