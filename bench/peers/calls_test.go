package peers

import (
	"testing"

	"github.com/seqlease/seqlease/internal/test/benchtest"
	"github.com/seqlease/seqlease/rules"
)

// BenchmarkCalls times the calls that most services make, beside an xid string.
func BenchmarkCalls(b *testing.B) {
	plain := rules.Spec{Pattern: benchtest.Plain}
	quiet := func(b *testing.B) benchtest.Subject {
		s := benchtest.NewSubject(b, plain, benchtest.ExactClock)
		benchtest.RequireQuiet(b, s.Allocator)
		return s
	}
	tenants := func(b *testing.B) benchtest.Tenants {
		t := benchtest.NewTenants(b, 2000)
		benchtest.RequireQuiet(b, t.Allocator)
		return t
	}
	for _, c := range []struct {
		name string
		open func(*testing.B) benchtest.Loop
	}{
		{"quiet by name", func(b *testing.B) benchtest.Loop { return quiet(b).NextByName }},
		{"quiet by name, 100 values", func(b *testing.B) benchtest.Loop {
			t := benchtest.NewTenants(b, 100, benchtest.ExactClock)
			benchtest.RequireQuiet(b, t.Allocator)
			return t.NextByName
		}},
		{"busy by name, 100 values", func(b *testing.B) benchtest.Loop { return benchtest.NewTenants(b, 100).NextByName }},
		{"quiet handle", func(b *testing.B) benchtest.Loop { return quiet(b).Next }},
		{"2000 tenants by name", func(b *testing.B) benchtest.Loop { return tenants(b).NextByName }},
		{"2000 tenants on handles", func(b *testing.B) benchtest.Loop { return tenants(b).Next }},
		{"TakeAt", func(b *testing.B) benchtest.Loop {
			s := benchtest.NewSubject(b, plain)
			benchtest.RequireQuiet(b, s.Allocator)
			return s.TakeAt
		}},
	} {
		b.Run(c.name, func(b *testing.B) {
			benchtest.Run(b, c.open(b), benchtest.Baseline{Unit: "x-xid", Loop: xidString})
		})
	}
}
