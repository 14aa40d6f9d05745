package peers

import (
	"testing"

	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/internal/test/benchtest"
	"github.com/seqlease/seqlease/rules"
)

// BenchmarkCodes times Next on a busy handle for serials that are not plain decimal.
func BenchmarkCodes(b *testing.B) {
	secret := func(c *config.Config) { c.ScrambleSecret = rules.NewSecret("a secret for benchmarks") }
	for _, c := range []struct {
		name string
		spec rules.Spec
	}{
		{"scrambled", rules.Spec{Pattern: benchtest.Plain, Scramble: true}},
		{"base32", rules.Spec{Pattern: "C-{serial:9:base32}"}},
	} {
		b.Run(c.name, func(b *testing.B) {
			benchtest.Run(b, benchtest.NewSubject(b, c.spec, secret).Next, benchtest.Baseline{Unit: "x-xid", Loop: xidString})
		})
	}
}
