package bench_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/test/redistest"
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
