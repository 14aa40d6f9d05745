package harness

import (
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/seqlease/seqlease/internal/test/redistest"
)

const roundsPerSecond = 20

// A Fleet is several services, each with a caller that sends the same requests round after round.
type Fleet struct {
	// Tally holds the printed numbers.
	Tally

	t        testing.TB
	requests []string
	members  []*member
	tenant   atomic.Int64

	mu       sync.Mutex // guards refusals
	refusals []string
}

type member struct {
	service atomic.Pointer[Service]
	load    *Load
}

// StartFleet serves with each command, and draws with requests as [Service.Send] takes them.
// In those, TENANT stands for a number that [Fleet.Work] raises.
func StartFleet(t testing.TB, commands []Command, requests ...string) *Fleet {
	t.Helper()
	f := &Fleet{t: t, requests: requests}
	for _, command := range commands {
		m := &member{}
		m.service.Store(command.Serve())
		m.load = StartLoad(roundsPerSecond, func(context.Context, int64) error {
			f.round(m.service.Load())
			return nil
		})
		f.members = append(f.members, m)
		t.Cleanup(m.load.Stop)
	}
	f.Work()
	return f
}

func (f *Fleet) round(s *Service) {
	for _, request := range f.requests {
		response, err := s.Send(strings.ReplaceAll(request, "TENANT", strconv.FormatInt(f.tenant.Load(), 10)))
		if err != nil {
			return // the service is being replaced
		}
		var answer struct{ Numbers []string }
		if response.Status != http.StatusOK || json.Unmarshal([]byte(response.Body), &answer) != nil {
			f.mu.Lock()
			f.refusals = append(f.refusals, response.Body)
			f.mu.Unlock()
		}
		for _, number := range answer.Numbers {
			f.AddText(number)
		}
	}
}

// Work brings in a new tenant, and waits until every caller has had a whole round with it.
func (f *Fleet) Work() {
	f.t.Helper()
	f.tenant.Add(1)
	for _, m := range f.members {
		goal := m.load.Done() + 2
		redistest.Await(f.t, "a caller goes round", func() bool { return m.load.Done() >= goal })
	}
}

// Roll replaces one service after another with the command's, as a rolling deploy does.
func (f *Fleet) Roll(command Command) {
	f.t.Helper()
	for _, m := range f.members {
		_ = m.service.Swap(command.Serve()).Stop() // in a fault its hand-back may fail
		f.Work()
	}
}

// AwaitMore waits until count more numbers that start with prefix have been issued.
func (f *Fleet) AwaitMore(prefix string, count int) {
	f.t.Helper()
	goal := f.TotalsOf(prefix).Issued + count
	redistest.Await(f.t, prefix+" goes on", func() bool { return f.TotalsOf(prefix).Issued >= goal })
}

// Stop ends the load and the services, and returns the answers that held no number.
func (f *Fleet) Stop() (refusals []string) {
	for _, m := range f.members {
		m.load.Stop()
		_ = m.service.Load().Stop()
	}
	return f.refusals
}
