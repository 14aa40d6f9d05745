package doctor

import (
	"fmt"
	"strconv"
	"time"
)

const maxClockDifference = 5 * time.Second

func (s server) connection() Finding {
	product := "a server of unknown version"
	if version := s.facts["valkey_version"]; version != "" {
		product = "Valkey " + version
	} else if version := s.facts["redis_version"]; version != "" {
		product = "Redis " + version
	}
	return Finding{Check: "connection", Verdict: OK, Detail: fmt.Sprintf("%s answers in %s", product, s.roundTrip.Round(time.Microsecond))}
}

func (s server) restartSign() Finding {
	if s.facts["master_replid"] == "" {
		return Finding{
			Check: "stale counter", Verdict: Risk, Fix: "grant +info to this user",
			Detail: "INFO is denied, so a new process cannot see that a restart or failover left a counter stale",
		}
	}
	return Finding{Check: "stale counter", Verdict: OK, Detail: "a restart or failover that leaves a counter stale is seen by the next lease"}
}

// hole reports a fault that can take a counter and its guard together, which only the HighWater hook covers.
func hole(hooked bool, check, cause, fix string) Finding {
	if hooked {
		return Finding{Check: check, Verdict: Note, Detail: cause + "; the HighWater hook covers that", Fix: fix}
	}
	return Finding{
		Check: check, Verdict: Risk, Fix: fix + ", or set the HighWater hook in the service",
		Detail: cause + "; numbers then repeat if a new process leases first",
	}
}

func (s server) crash(hooked bool) Finding {
	const check, fix = "crash", "set appendonly yes and appendfsync always"
	switch aof, fsync := s.facts["aof_enabled"], s.facts["appendfsync"]; {
	case aof == "0":
		return hole(hooked, check, "appendonly is off, so a crash forgets any counter made since the last snapshot", fix)
	case aof == "" || fsync == "":
		return Finding{Check: check, Verdict: Unknown, Detail: "the server will not tell its persistence settings", Fix: "ask its operator to " + fix}
	case fsync != "always":
		return hole(hooked, check, "appendfsync is "+fsync+", so a crash can forget a counter made moments before", "set appendfsync always")
	case s.facts["no-appendfsync-on-rewrite"] == "yes":
		return hole(hooked, check, "nothing is synced during a rewrite, so a crash then can forget a new counter", "set no-appendfsync-on-rewrite no")
	}
	return Finding{Check: check, Verdict: OK, Detail: "survives a crash: appendfsync always puts each lease on disk first"}
}

func (s server) eviction(hooked bool) Finding {
	const check, fix = "eviction", "set maxmemory-policy noeviction"
	switch policy := s.facts["maxmemory_policy"]; {
	case policy == "":
		return Finding{Check: check, Verdict: Unknown, Detail: "the server will not tell its eviction policy", Fix: "ask its operator to " + fix}
	case policy == "noeviction":
		return Finding{Check: check, Verdict: OK, Detail: "survives a full memory: the policy is noeviction"}
	case s.facts["maxmemory"] == "0":
		return Finding{Check: check, Verdict: Note, Detail: "the policy is " + policy + ", which is harmless only while maxmemory is 0", Fix: fix}
	default:
		return hole(hooked, check, "the policy is "+policy+", so a full memory can evict a counter and its guard", fix)
	}
}

func (s server) failover(hooked bool, waited int) Finding {
	const check = "failover"
	replicas, err := strconv.Atoi(s.facts["connected_slaves"])
	counts := fmt.Sprintf("wait_replicas is %d and %d replicas are connected", waited, replicas)
	switch {
	case waited > 0 && s.deniesWait:
		return Finding{Check: check, Verdict: Risk, Detail: "WAIT is refused, so every lease fails", Fix: "grant +wait to this user"}
	case err != nil:
		return Finding{Check: check, Verdict: Unknown, Detail: "the server will not tell its replicas", Fix: "set wait_replicas to their number"}
	case waited > replicas:
		return Finding{Check: check, Verdict: Risk, Detail: counts + ", so no lease can finish", Fix: "restore the replicas or lower wait_replicas"}
	case waited < replicas:
		return hole(hooked, check, counts+", so one that has never seen a new counter can be promoted", fmt.Sprintf("set wait_replicas: %d", replicas))
	case replicas == 0:
		return Finding{Check: check, Verdict: OK, Detail: "there is no replica to fail over to; only stock is served while the server is down"}
	}
	return Finding{Check: check, Verdict: OK, Detail: "survives a failover: " + counts + ". Leasing pauses while fewer are"}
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
