package admin

import (
	"context"
	"slices"

	"github.com/seqlease/seqlease/internal/counter"
)

// Outlook says, in a sentence each, what some faults will do on this Redis.
type Outlook struct {
	Restart    string `json:"restart"`
	Failover   string `json:"failover"`
	FullMemory string `json:"full_memory"`
	// Advice is the line that avoids a stop, or is empty if nothing stops.
	Advice string `json:"advice,omitempty"`
	// Evicts says that a full memory loses counters, and that no ledger has them.
	Evicts bool `json:"evicts"`
}

const (
	stops     = "stops the numbers, once the stock in memory is used, until you run seqlease recover"
	addLedger = "to go on by itself, add one line to the config and run seqlease init again: ledger: {url: postgres://app@db/shop}"
)

// Outlook changes nothing.
func (a *Admin) Outlook(ctx context.Context) (Outlook, error) {
	v, err := a.viewWithoutRules(ctx)
	if err != nil {
		return Outlook{}, err
	}
	if v.standing.InUse {
		const goesOn = "costs nothing: the numbers go on from the ledger"
		return Outlook{Restart: goesOn, Failover: goesOn, FullMemory: "repeats no number; leases fail while Redis refuses writes"}, nil
	}
	servers, err := a.Counters.Servers(ctx)
	if err != nil {
		return Outlook{}, err
	}
	o := Outlook{Restart: stops, Failover: "does the same", FullMemory: "loses nothing; leases fail until there is room", Advice: addLedger}
	evicted := "and each one that is evicted stops until you run seqlease recover"
	switch {
	case a.Counters.Durable:
		o.Restart = "is taken to lose nothing, since redis.durable is set; if it does lose a lease, numbers repeat"
	case a.AlwaysSkips:
		o.Restart = "skips some numbers, since on_loss is skip; if it loses more than that, or a whole counter, numbers repeat"
	case slices.ContainsFunc(servers, func(s counter.Server) bool { return !s.ExcusesNewID }):
		o.Failover += ", and on this server so does a first replica or redis-cli --rdb"
	}
	if a.AlwaysSkips {
		evicted, o.Advice = "whose numbers then repeat", ""
	}
	if a.Ledger != nil {
		o.Advice = "to go on by itself, run seqlease init again once every process is of this release and has the ledger"
	}
	if i := slices.IndexFunc(servers, counter.Server.Evicts); i >= 0 {
		o.Evicts, o.FullMemory = true, "evicts counters, under the policy "+servers[i].Policy+", "+evicted+"; set maxmemory-policy noeviction"
	}
	return o, nil
}
