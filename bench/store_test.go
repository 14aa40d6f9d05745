package bench_test

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator"
	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/internal/versions"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
	"github.com/seqlease/seqlease/rules/store"
)

// BenchmarkStore holds 10,000 rules. Those that open with a variable defeat the overlap check's index.
func BenchmarkStore(b *testing.B) {
	for _, shape := range [][2]string{{"prefixed", "P%05d{date:yyyyMMdd}{serial:6}"}, {"variable first", "{var:site}-%05d-{serial:6}"}} {
		s, err := store.New(store.Options{Connection: leaser.Connection{URL: redistest.Start(b).URL()}})
		require.NoError(b, err)
		specs := map[string]rules.Spec{}
		for i := range 10_000 {
			specs[fmt.Sprint("rule", i)] = rules.Spec{Pattern: fmt.Sprintf(shape[1], i), Zone: "Asia/Shanghai"}
		}
		_, err = s.PutAll(b.Context(), specs)
		require.NoError(b, err)
		b.Run("List/"+shape[0], func(b *testing.B) {
			for b.Loop() {
				page, err := s.List(b.Context(), store.Query{})
				require.NoError(b, err)
				require.Len(b, page.Entries, len(specs))
			}
		})
		b.Run("Put/"+shape[0], func(b *testing.B) {
			for b.Loop() {
				_, err := s.Put(b.Context(), "new", rules.Spec{Pattern: fmt.Sprintf(shape[1], 99_999)})
				require.NoError(b, err)
			}
		})
		require.NoError(b, s.Close())
	}
}

// BenchmarkVersions sets a leaser that keeps no record beside one whose record holds few versions, or many.
func BenchmarkVersions(b *testing.B) {
	for _, count := range []int{100, 100_000} {
		server := redistest.Start(b)
		recording, err := leaser.NewRedis(leaser.RedisOptions{Connection: leaser.Connection{URL: server.URL()}})
		require.NoError(b, err)
		require.NoError(b, recording.Init(b.Context()))
		var others []versions.Version
		for i := range count {
			others = append(others, versions.NewVersion(strconv.Itoa(i), rules.Spec{Pattern: fmt.Sprintf("T%06d-{serial:6}", i)}, versions.Issuing))
		}
		_, err = versions.New(recording, versions.Options{}).Merge(b.Context(), others, false)
		require.NoError(b, err)

		bare := struct{ leaser.Leaser }{recording}
		firstNumber(b, recording, "SO")
		run := func(name string, loop func(*testing.B)) { b.Run(fmt.Sprint(count, "/", name), loop) }
		run("stock/no record", func(b *testing.B) { fromStock(b, bare) })
		run("stock/on record", func(b *testing.B) { fromStock(b, recording) })
		run("first/no record", func(b *testing.B) { firstNumbers(b, server, bare, func() string { return "SO" }) })
		run("first/on record", func(b *testing.B) { firstNumbers(b, server, recording, func() string { return "SO" }) })
		made := 0
		run("first/new version", func(b *testing.B) {
			firstNumbers(b, server, recording, func() string { made++; return fmt.Sprintf("N%d-", made) })
		})
		require.NoError(b, recording.Close())
	}
}

// firstNumber draws in a new allocator. It is ordered, so that it leases once and hands nothing back.
func firstNumber(b *testing.B, l leaser.Leaser, text string) {
	a, err := allocator.New(l, map[string]rules.Spec{text: {Pattern: text + "{serial:12}", Ordered: true}}, allocator.Options{})
	require.NoError(b, err)
	_, err = a.Next(b.Context(), text)
	require.NoError(b, err)
	require.NoError(b, a.Close(b.Context()))
}

func firstNumbers(b *testing.B, server *redistest.Server, l leaser.Leaser, text func() string) {
	reads := func() float64 {
		count, err := strconv.ParseFloat(server.Info("total_reads_processed"), 64)
		require.NoError(b, err)
		return count
	}
	before := reads()
	for b.Loop() {
		firstNumber(b, l, text())
	}
	b.ReportMetric((reads()-before)/float64(b.N), "trips/op")
}

func fromStock(b *testing.B, l leaser.Leaser) {
	a, err := allocator.New(l, map[string]rules.Spec{"SO": {Pattern: "SO{serial:12}"}}, allocator.Options{})
	require.NoError(b, err)
	ctx := b.Context()
	for b.Loop() {
		if _, err := a.Next(ctx, "SO"); err != nil {
			b.Fatal(err)
		}
	}
	require.NoError(b, a.Close(ctx))
}
