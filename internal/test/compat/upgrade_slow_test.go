//go:build faults

package compat_test

import (
	"testing"

	"github.com/seqlease/seqlease/internal/test/redistest"
)

func TestUpgradeOfALedgerUnderLoad(t *testing.T) {
	for name, start := range ledgers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			folder, book, server := fixture(latest, name), start(t), redistest.Start(t)
			book.load(folder)
			loadRedis(t, server, folder+"/redis.json")
			upgrade(t, append(environment(latest, server), withLedger(t, latest, book)...))
		})
	}
}
