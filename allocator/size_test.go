package allocator

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seqlease/seqlease/rules"
)

func TestLeaseSize(t *testing.T) {
	adaptive := rules.Lease{Min: 10, Max: 5000}
	for name, c := range map[string]struct {
		lease              rules.Lease
		issued, left, want int64
	}{
		"quiet":                      {adaptive, 0, 1e9, 10},
		"follows use":                {adaptive, 1000, 1e9, 1500},
		"stops at max":               {adaptive, 1e6, 1e9, 5000},
		"stops at a thousandth":      {adaptive, 1e6, 1e5, 100},
		"min beats the thousandth":   {adaptive, 1e6, 999, 10},
		"min yields to a sixteenth":  {adaptive, 1e6, 80, 5},
		"the last serials go singly": {adaptive, 1e6, 3, 1},
		"fixed is taken as given":    {rules.Lease{Size: 100}, 1e6, 3, 100},
	} {
		assert.Equal(t, c.want, leaseSize(c.lease, c.issued, c.left), name)
	}
}

func TestLeftIsMeasuredWithinTheCurrentWidth(t *testing.T) {
	widening := terms{start: 1, limit: 99999, width: 2}
	for taken, want := range map[int64]int64{0: 99, 98: 1, 99: 900, 5000: 4999, 99999: 0} {
		assert.Equal(t, want, widening.left(taken), taken)
	}
}
