package doctor

import (
	"fmt"
	"time"

	"github.com/seqlease/seqlease/allocator/config"
)

const maxClockDifference = 5 * time.Second

func (s server) findings(c cover, settings config.Redis) []Finding {
	findings := []Finding{s.connection()}
	if s.facts["role"] == "slave" {
		findings = append(findings, Finding{
			Check: "primary", Verdict: Risk, Fix: "point redis.url at the primary, or use redis.sentinel",
			Detail: "this server is a replica, not a primary, so every lease is refused",
		})
	}
	if s.runsScripts {
		findings = append(findings, s.restartSign(c, settings.Durable))
	}
	crash, eviction, failover := s.crash(), s.eviction(), s.failover(settings.WaitReplicas)
	findings = append(findings, c.judge(crash), c.judge(eviction), c.judge(failover))
	if !c.ledger {
		findings = append(findings, durable(settings.Durable, crash, failover)...)
	}
	findings = append(findings, s.clock())
	for i := range findings {
		findings[i].Server = s.Addr
	}
	return findings
}

func (s server) connection() Finding {
	product := "a server of unknown version"
	// The others also give the version of Redis that they stand for.
	for _, known := range [][2]string{{"Redis", "redis_version"}, {"Valkey", "valkey_version"}, {"Kvrocks", "kvrocks_version"}} {
		if version := s.facts[known[1]]; version != "" {
			product = known[0] + " " + version
		}
	}
	return Finding{Check: "connection", Verdict: OK, Detail: fmt.Sprintf("%s answers in %s", product, s.roundTrip.Round(time.Microsecond))}
}

func (s server) restartSign(c cover, durable bool) Finding {
	const check, unseen = "stale counter", ", so a restart or failover that left a counter stale cannot be seen: leases are refused, or under on_loss: skip may repeat numbers"
	switch {
	case c.ledger:
		return Finding{Check: check, Verdict: OK, Detail: "the ledger raises a counter that a restart or failover left stale"}
	case durable:
		return Finding{Check: check, Verdict: Note, Detail: "redis.durable is set, so a restart, a failover or a restored snapshot alone is no sign of loss"}
	case s.SeesRestarts && s.ExcusesNewID:
		return Finding{Check: check, Verdict: OK, Detail: "a restart or failover that leaves a counter stale is seen by the next lease"}
	case s.SeesRestarts:
		return Finding{
			Check: check, Verdict: Note,
			Detail: "a restart or failover is seen by the next lease, but a first replica or redis-cli --rdb looks like one here, and costs a stop or a gap",
			Fix:    "use a ledger, or Redis 7 or later with no CONFIG RESETSTAT since its start",
		}
	case s.facts["redis_version"] != "":
		return Finding{
			Check: check, Verdict: Risk, Detail: "this server shows no replication id" + unseen,
			Fix: "use a ledger, or make the server lose nothing and set redis.durable: true",
		}
	}
	return Finding{Check: check, Verdict: Risk, Detail: "INFO is denied" + unseen, Fix: "grant +info to this user"}
}

// durable holds the operator's word against what the server tells.
func durable(claimed bool, faults ...fault) []Finding {
	const check = "durable"
	worst := fault{Finding: Finding{Verdict: OK}}
	for _, f := range faults {
		if f.forgets || f.Verdict == Unknown && !worst.forgets {
			worst = f
		}
	}
	switch {
	case claimed && worst.forgets:
		return []Finding{{
			Check: check, Verdict: Risk, Fix: either(worst.Fix, "remove redis.durable"),
			Detail: "redis.durable is set, but a " + worst.Check + " can lose leases here; that would go unseen, and numbers would repeat",
		}}
	case claimed && worst.Verdict == Unknown:
		return []Finding{{
			Check: check, Verdict: Unknown, Fix: "keep it only if its operator promises that a confirmed write is never lost",
			Detail: "redis.durable is set, and the server will not tell whether a " + worst.Check + " can lose leases",
		}}
	case claimed:
		return []Finding{{Check: check, Verdict: OK, Detail: "this server's settings bear redis.durable out; any replica needs the same"}}
	case worst.Verdict == OK:
		return []Finding{{
			Check: check, Verdict: Note, Fix: "set redis.durable: true, if nobody restores an old snapshot",
			Detail: "this server loses nothing, yet each restart or failover counts as a loss, and costs a gap or a stop",
		}}
	}
	return nil
}

func (s server) clock() Finding {
	if s.clockAhead == nil {
		return Finding{Check: "clock", Verdict: Unknown, Detail: "the server will not tell its time", Fix: "grant +time, which leases need"}
	}
	difference := s.clockAhead.Abs().Round(time.Millisecond)
	detail := fmt.Sprintf("the server's clock and this host's differ by %s", difference)
	if difference > maxClockDifference {
		return Finding{Check: "clock", Verdict: Risk, Detail: detail + ", so numbers can carry the wrong date", Fix: "run NTP on both"}
	}
	return Finding{Check: "clock", Verdict: OK, Detail: detail}
}
