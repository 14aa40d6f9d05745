# Keeps a page's commands on the servers that the test started.
set -o pipefail

seqlease() {
  if [[ ${1:-} != serve || $* == *--help* ]]; then
    command seqlease "$@"
    return
  fi
  stop_serving
  : >"$DOCTEST_SCRATCH/serve.log"
  "$DOCTEST_SEQLEASE" "$@" --listen "$DOCTEST_HTTP" &>"$DOCTEST_SCRATCH/serve.log" &
  serving=$!
  until command curl -so /dev/null --noproxy '*' "$DOCTEST_HTTP/healthz" && grep -q listening "$DOCTEST_SCRATCH/serve.log"; do
    kill -0 "$serving" 2>/dev/null || { cat "$DOCTEST_SCRATCH/serve.log"; serving=; return 1; }
    sleep 0.02
  done
  cat "$DOCTEST_SCRATCH/serve.log"
}

stop_serving() {
  [[ -z ${serving:-} ]] || { kill "$serving"; wait "$serving"; serving=; }
}
trap stop_serving EXIT

curl() { command curl --silent --show-error --fail-with-body --noproxy '*' --connect-to "::$DOCTEST_HTTP" "$@"; }

# A later -u overrides the port.
redis-cli() { command redis-cli -p "$DOCTEST_REDIS_PORT" "$@"; }
