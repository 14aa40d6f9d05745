redis:
  timeout: 30s
  key_prefix: "shop:n:"
  rules_key: "shop:rules"
  wait_replicas: 0
lease: {min: 10, max: 1000, horizon: 30s}
zone: Asia/Kathmandu
max_keys: 100
max_wait: 30s
exact_clock: true
rules_refresh: 100ms
rules:
  order: {pattern: "SO{serial:8}", name: Sales order, length: 10, lease: {size: 7}}
  invoice: {pattern: "INV/{fy:yy}-{fyend:yy}/{serial:5}", year_start: 4, ordered: true, on_loss: refuse, retain: 7300d}
  receipt: {pattern: "R{date:yyMMdd}-{serial:4}", day_start: "04:00", zone: America/New_York, reset: day, retain: 7300d, start: 500}
  zone: {pattern: "WZ-{var:site:2}-{serial:2}", overflow: widen, max_length: 80, lease: {min: 2, max: 50, horizon: 1m}}
  payment: {pattern: "9{serial:8}{check:mod97}", key: seq_payment, allow_overlap: true}
  tiny: {pattern: "T{serial:1}"}
  skipped: {pattern: "SK{serial:6}", on_loss: skip, loss_skip: 5000}
  stopped: {pattern: "ST{serial:6}", on_loss: refuse}
  ERP.WH: {pattern: "WH{var:iVar}-{serial:3}"}
  hidden: {pattern: "W-{serial:8}", scramble: true}
  code: {pattern: "C-{serial:5:base32}"}
  tenant: {pattern: "TN-{serial:4}", scope: [tenant]}
  branch: {pattern: "BR-{var:branch}-{date:yyMM}-{serial:4}", vars: {branch: {values: [SH, BJ]}}, retain: 7300d}
  west: {pattern: "PO{serial:6}", start: 500000, end: 899999, key: po-west}
