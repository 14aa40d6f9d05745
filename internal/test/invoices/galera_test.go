//go:build faults

package invoices

import (
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator"
	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/internal/test/harness"
	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/internal/test/sqltest"
)

// Galera's nodes do not share their locks, so only the commit can tell two draws apart.
func TestTwoGaleraNodesShareOneSeries(t *testing.T) {
	const each = 50
	nodes, redis := sqltest.StartGalera(t), redistest.Start(t)
	var seqs []*allocator.Sequence
	for i, node := range nodes {
		s := &shop{t: t, url: node.URL() + "?wsrep_sync_wait=1", redis: redis}
		if i == 0 {
			require.NoError(t, s.config(nil).Init(t.Context(), config.InitOptions{}))
		}
		seqs = append(seqs, s.sequence(s.open(invoice), acme))
	}
	var tally harness.Tally
	var callers sync.WaitGroup
	for node, seq := range seqs {
		callers.Go(func() {
			for done, tries := 0, 0; done < each && tries < 100*each; tries++ {
				n, err := seq.TakeFor(t.Context(), doc{Ref: fmt.Sprint(node, "-", done)})
				if !errors.Is(err, allocator.ErrUnavailable) && assert.NoError(t, err) {
					tally.Add("series", n.Serial(), 0)
					done++
				}
			}
		})
	}
	callers.Wait()
	assert.Equal(t, harness.Totals{Issued: 2 * each}, tally.Totals())
	assert.EqualValues(t, 2*each, tally.Highest("series"))
}
