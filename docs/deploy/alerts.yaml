groups:
  - name: seqlease
    rules:
      - alert: SeqleaseStopped
        expr: max(seqlease_stopped) > 0 or sum(seqlease_stopped_counters) > 0
        annotations: {summary: "Leases are stopped, and draws fail once the stock is used; run seqlease recover"}
      - alert: SeqleaseCounterFilling
        expr: max by (rule) (seqlease_capacity_used_ratio) > 0.8
        annotations: {summary: "Widen the serial of {{ $labels.rule }}"}
      - alert: SeqleaseCallersWaiting # leave ordered rules out of this one
        expr: sum by (rule) (rate(seqlease_wait_seconds_total[5m])) > 0.05
        for: 5m
        annotations: {summary: "Callers of {{ $labels.rule }} wait for leases; check Redis and the lease size"}
      - alert: SeqleaseLeasesFailing
        expr: sum by (rule) (increase(seqlease_errors_total[2m])) > 0
        for: 3m
        annotations: {summary: "Leases of {{ $labels.rule }} fail; run seqlease doctor"}
      - alert: SeqleaseCounterLoss # the second half catches a loss met before the first scrape
        expr: increase(seqlease_losses_total[15m]) > 0 or (seqlease_losses_total > 0 unless seqlease_losses_total offset 15m)
        annotations: {summary: "Redis may have lost leases of {{ $labels.rule }}; the log has the evidence"}
      - alert: SeqleaseLedgerStandsIn
        expr: sum(increase(seqlease_ledger_stand_ins_total[5m])) > 0
        annotations: {summary: "Redis is away, and the ledger alone keeps the numbers unique"}
      - alert: SeqleaseLedgerOverlaps
        expr: sum(increase(seqlease_ledger_overlaps_total[5m])) > 0
        for: 10m
        annotations: {summary: "Ranges keep overlapping; check that all processes use one Redis primary"}
