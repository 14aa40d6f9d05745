# Copy this file to seqlease.yaml. Every value outside "rules" is the default,
# and docs/config.md explains each key.
redis:
  url: redis://127.0.0.1:6379/0 # or rediss://; SEQLEASE_REDIS_URL overrides it
  # password_file: /run/secrets/redis # read at each dial
  # sentinel: {master: mymaster, addrs: ["127.0.0.1:26379"]}
  # cluster: true
  # tls: {ca_file: ca.pem}
  timeout: 2s
  key_prefix: "seqlease:n:"
  rules_key: "seqlease:rules"
  wait_replicas: 0 # every replica that can be promoted
  # durable: true # only if this Redis loses nothing; seqlease doctor checks

# With a ledger, no number repeats and none is skipped whatever Redis forgets.
# ledger:
#   url: postgres://app@db/shop # or mysql://, redis://; SEQLEASE_LEDGER_URL overrides it
#   stand_in: false
#   keep: 400d

lease: {min: 10, max: 16777216, horizon: 30s} # or {size: 1000}, fixed
on_loss: refuse # or skip, which risks a repeat in place of a stop
# loss_skip: 100000
# zone: Asia/Shanghai # default: the host's
# scramble_secret_file: /run/secrets/scramble # or SEQLEASE_SCRAMBLE_SECRET
max_keys: 10000
max_wait: 5s
exact_clock: false
rules_refresh: 5s

rules:
  order:
    pattern: "SO{date:yyyyMMdd}{serial:6}"
  payable:
    pattern: "YF{date:yyyyMMdd}{serial:7}{random:3}"
    length: 20
  invoice:
    pattern: "INV/{fy:yy}-{fyend:yy}/{serial:5}"
    year_start: 4
    ordered: true
  zone:
    pattern: "WZ-{var:site}-{serial:4}"
  receipt:
    pattern: "R{date:yyMMdd}-{serial:4}"
    day_start: "04:00"
    reset: day
    retain: 30d
  payment:
    pattern: "9{date:yyMM}{serial:8}{check:mod97}"
