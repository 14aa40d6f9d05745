package benchtest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator"
	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/rules"
)

// Tenants is an allocator on a real Redis of its own, with a counter for each value of a variable.
type Tenants struct {
	Allocator *allocator.Allocator
	values    []string
	handles   []*allocator.Sequence
}

// NewTenants gives each of count values its first lease. Leases hold at least
// 100,000, about what a horizon of use would make them, or a short run would time little but their growth.
func NewTenants(b *testing.B, count int, adjust ...func(*config.Config)) Tenants {
	spec := rules.Spec{Pattern: "{var:site}{date:yyMMdd}{serial:10}", Lease: rules.Lease{Min: 100_000}}
	t := Tenants{Allocator: Open(b, redistest.Start(b).URL(), spec, adjust...)}
	for i := range count {
		value := fmt.Sprintf("%04d", i)
		seq, err := t.Allocator.Sequence(b.Context(), "r", rules.Var{Name: "site", Value: value})
		require.NoError(b, err)
		_, err = seq.TakeN(b.Context(), 20_000) // enough to fetch the standby too
		require.NoError(b, err)
		t.values, t.handles = append(t.values, value), append(t.handles, seq)
	}
	return t
}

// NextByName is a [Loop] over the values in turn.
func (t Tenants) NextByName(n int) (err error) {
	ctx, turn := context.Background(), rand.IntN(len(t.values))
	var text string
	for i := 0; i < n && err == nil; i++ {
		if turn++; turn == len(t.values) {
			turn = 0
		}
		text, err = t.Allocator.Next(ctx, "r", rules.Var{Name: "site", Value: t.values[turn]})
	}
	Keep(text)
	return err
}

// Next is a [Loop] over kept handles in turn.
func (t Tenants) Next(n int) (err error) {
	ctx, turn := context.Background(), rand.IntN(len(t.handles))
	var text string
	for i := 0; i < n && err == nil; i++ {
		if turn++; turn == len(t.handles) {
			turn = 0
		}
		text, err = t.handles[turn].Next(ctx)
	}
	Keep(text)
	return err
}

// ExactClock keeps windows shut, so that a handle drawn flat out takes the path of a quiet one.
func ExactClock(c *config.Config) { c.ExactClock = true }
