#!/usr/bin/env bash
# Holds real servers on loopback to a bounded load, and fails on a wrong byte, a crash or growing
# memory: 256 clients and 200,000 mixed calls, then a 4 GiB fetch from three replicas that are killed
# in turn. Last, it reports the latency of small calls beside bulk ones, and checks it beside
# short requests that take seconds, which must also stop soon after their deadline.
#
#   scripts/proofs/soak.sh [SCALE]
#
# SCALE, from 0.01 to 1, shrinks the runs. A short soak may end before memory has warmed up.
set -euo pipefail

driver=${TENSORWELL_BIN:-build/bin}/service_bench
if [[ ! -x $driver ]]; then
  echo "$driver is missing; build it with" >&2
  echo "  cmake --preset release -DTENSORWELL_BUILD_BENCHMARKS=ON && ninja -C build service_bench" >&2
  exit 2
fi

status=0
for part in soak failover latency slow-requests; do
  echo "== $part"
  timeout 1800 "$driver" "$part" "${1:-1}" || status=1
done
exit "$status"
