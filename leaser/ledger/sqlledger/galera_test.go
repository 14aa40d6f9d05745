//go:build faults

package sqlledger_test

import (
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/test/sqltest"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/leaser/ledger"
	"github.com/seqlease/seqlease/leaser/ledger/ledgertest"
)

func TestGaleraConfirmsOneOfTwoClaims(t *testing.T) {
	nodes, ctx := sqltest.StartGalera(t), patient(t)
	ledgertest.Run(t, open(t, nodes[0].URL()))
	books := []ledger.Ledger{open(t, nodes[0].URL()), open(t, nodes[1].URL())}
	caughtUp := open(t, nodes[1].URL()+"?wsrep_sync_wait=1")
	twice := 0
	for round := range 100 {
		claimOf := func(id string, first int64) ledger.Claim {
			return ledger.Claim{Key: fmt.Sprint("galera", round), Range: leaser.Range{First: first, Last: first + 9}, ID: id, Owner: id}
		}
		// A claim below the floor leaves the counter's marks as they are.
		require.NoError(t, books[0].Claim(ctx, claimOf("above", 21)))
		_, err := caughtUp.Marks(ctx, []string{"k"})
		require.NoError(t, err)
		var errs [2]error
		var racing sync.WaitGroup
		for i, book := range books {
			racing.Go(func() { errs[i] = book.Claim(ctx, claimOf(fmt.Sprint("node", i), 11)) })
		}
		racing.Wait()
		require.Contains(t, errs, nil, "one claim wins")
		if errors.Join(errs[:]...) == nil {
			twice++
		}
	}
	assert.Zero(t, twice, "rounds in which both claims were confirmed")
}
