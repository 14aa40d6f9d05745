package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/internal/admin"
	"github.com/seqlease/seqlease/internal/backoff"
	"github.com/seqlease/seqlease/internal/durability"
	"github.com/seqlease/seqlease/leaser/ledger"
)

const (
	// claimsLand is how long the claims that are on their way get to land.
	claimsLand = 250 * time.Millisecond
	// A crash between lease and claim leaves a counter one lease ahead. So it takes
	// more than excusedLeases, or more than maxExcused such counters, to make a risk.
	excusedLeases, maxExcused = 2, 100
)

func ledgerFindings(ctx context.Context, sys *config.System, primaries []server) []Finding {
	reach := ledgerReach(ctx, sys.Ledger)
	if reach.Verdict != OK {
		return []Finding{reach}
	}
	findings := []Finding{reach}
	if describer, ok := sys.Ledger.(durability.Describer); !ok {
		findings = append(findings, Finding{Check: "ledger crash", Verdict: Unknown, Detail: "this kind of ledger does not say whether it is durable",
			Fix: "use PostgreSQL, MySQL or a second Redis in production"})
	} else if described, err := describer.Describe(ctx); err != nil {
		findings = append(findings, Finding{Check: "ledger crash", Verdict: Unknown, Detail: err.Error(), Fix: "let the user read the server's settings"})
	} else {
		findings = append(findings, ledgerDurable(described), ledgerApart(described, primaries))
	}
	return append(findings, bothRecords(ctx, sys)...)
}

func ledgerReach(ctx context.Context, book ledger.Ledger) Finding {
	alone, err := ledger.NewLeaser(nil, book, ledger.Options{})
	if err == nil {
		defer alone.Close()
		err = alone.Probe(ctx)
	}
	if err == nil {
		return Finding{Check: "ledger", Verdict: OK, Detail: "it is reachable, initialised and takes claims"}
	}
	fix := "do as that error says; nothing can be leased until the ledger takes claims"
	if errors.Is(err, ledger.ErrNotInitialized) {
		fix = "run seqlease init"
	}
	return Finding{Check: "ledger", Verdict: Risk, Detail: err.Error(), Fix: fix}
}

func ledgerDurable(described durability.Server) Finding {
	f := Finding{Check: "ledger crash", Verdict: OK, Detail: described.Name + " keeps every claim that it confirms"}
	for _, setting := range described.Settings {
		want := setting.Name + " to " + setting.Durable[0]
		switch {
		case setting.Value == "" && f.Verdict == OK:
			f.Verdict, f.Detail, f.Fix = Unknown, described.Name+" will not tell its "+setting.Name, "make sure that it sets "+want
		case setting.Value == "" || slices.Contains(setting.Durable, setting.Value):
		case f.Verdict == Risk:
			f.Fix += ", and " + want
		default:
			f.Verdict, f.Fix = Risk, "set the ledger's "+want
			f.Detail = fmt.Sprintf("%s has %s %s, so it can forget claims that it confirmed", described.Name, setting.Name, setting.Value)
		}
	}
	return f
}

func ledgerApart(described durability.Server, primaries []server) Finding {
	for _, primary := range primaries {
		if described.RunID != "" && described.RunID == primary.facts["run_id"] || described.Addr != "" && described.Addr == primary.Addr {
			return Finding{
				Check: "ledger server", Verdict: Risk, Fix: "keep the ledger on another server, and on another machine",
				Detail: "the ledger is on the counters' own Redis, so one fault loses both",
			}
		}
	}
	return Finding{Check: "ledger server", Verdict: OK, Detail: "the ledger is not on the counters' Redis"}
}

// bothRecords checks that neither store lacks what the other has, since either may be the next to forget.
func bothRecords(ctx context.Context, sys *config.System) []Finding {
	compared, err := sys.Admin.CompareLedger(ctx)
	if err != nil {
		return []Finding{notCompared("ledger claims", err)}
	}
	if len(compared.RedisAhead)+len(compared.LedgerAhead) > 0 {
		backoff.Sleep(claimsLand, ctx.Done())
	}
	findings := []Finding{ledgerClaims(ctx, sys.Ledger, compared), ledgerCopy(ctx, sys, compared.LedgerAhead)}
	if !compared.InUse {
		findings = append(findings, Finding{
			Check: "ledger in use", Verdict: Note, Fix: "once every process has the ledger, run seqlease init",
			Detail: "processes with no ledger are still let in, so a loss in Redis stops the numbers as it would with no ledger",
		})
	}
	return findings
}

func notCompared(check string, err error) Finding {
	return Finding{Check: check, Verdict: Unknown, Detail: err.Error(), Fix: "let the user list the counters and read the ledger"}
}

// ledgerClaims looks for serials that were leased without a claim, or whose claims the ledger has lost.
func ledgerClaims(ctx context.Context, book ledger.Ledger, compared admin.Comparison) Finding {
	const check = "ledger claims"
	var excused []string
	for _, counter := range compared.RedisAhead {
		floor, top, lease, err := latestClaim(ctx, book, counter.Key)
		switch {
		case err != nil:
			return notCompared(check, err)
		case counter.Value <= floor: // its claim has landed since
		case counter.Value-top <= excusedLeases*lease && len(excused) < maxExcused:
			excused = append(excused, counter.Key)
		default:
			return Finding{
				Check: check, Verdict: Risk, Fix: "give every process the ledger, then run seqlease init",
				Detail: fmt.Sprintf("%q is at %d and the ledger has it at %d, so a loss could repeat the serials between (counters ahead of their claims: %d)",
					counter.Key, counter.Value, top, len(compared.RedisAhead)),
			}
		}
	}
	if len(excused) > 0 {
		return Finding{
			Check: check, Verdict: Note, Fix: "if a process runs without the ledger, give it one; seqlease init then clears this",
			Detail: fmt.Sprintf("%q is a lease or two ahead of its claims, as after a crash (counters like it: %d)", excused[0], len(excused)),
		}
	}
	return Finding{Check: check, Verdict: OK, Detail: fmt.Sprintf("no counter is ahead of its claims (%d checked)", compared.Checked)}
}

// ledgerCopy looks for counters that only the ledger remembers. It looks twice, since a hand-back on its way shows as one.
func ledgerCopy(ctx context.Context, sys *config.System, ahead []string) Finding {
	const check = "ledger copy"
	if len(ahead) > 0 {
		again, err := sys.Admin.CompareLedger(ctx)
		if err != nil {
			return notCompared(check, err)
		}
		ahead = slices.DeleteFunc(ahead, func(key string) bool {
			_, still := slices.BinarySearch(again.LedgerAhead, key)
			return !still
		})
	}
	if len(ahead) == 0 {
		return Finding{Check: check, Verdict: OK, Detail: "no counter is behind the ledger"}
	}
	return Finding{
		Check: check, Verdict: Risk, Fix: "run seqlease init, which refills Redis",
		Detail: fmt.Sprintf("Redis is behind the ledger on %q, so a loss in the ledger alone would repeat its numbers (counters like it: %d)", ahead[0], len(ahead)),
	}
}

// latestClaim returns the floor, the highest serial on record, handed back or not, and the size of the leases up there.
func latestClaim(ctx context.Context, book ledger.Ledger, key string) (floor, top, lease int64, err error) {
	marks, err := book.Marks(ctx, []string{key})
	if err != nil {
		return 0, 0, 0, err
	}
	floor, top = marks[0].Highest, marks[0].Highest
	records, err := book.Records(ctx, key, max(floor-1, 0), 2)
	for _, r := range slices.Concat(records.Claims, records.HandedBack) {
		top, lease = max(top, r.Last), max(lease, r.Len())
	}
	return floor, top, lease, err
}
