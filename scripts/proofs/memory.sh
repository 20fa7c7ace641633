#!/bin/bash
# Shows that the peak memory of the server and the CLI is small, and does not grow with the job.
# Needs GNU time (Debian's `time`) and 5 GiB free under $TMPDIR.
set -euo pipefail

bin=${TENSORWELL_BIN:-build/bin}
work=$(mktemp -d)
server=
trap '[[ -z $server ]] || kill "$server"; rm -rf "$work"' EXIT
failed=0

# measure LABEL LIMIT_MIB ARGUMENT... runs the CLI against a new server, and sets the two peaks.
measure() {
  local label=$1 limit=$2 address
  shift 2
  exec {lines}< <(exec "$bin/tensorwell-server" --listen 127.0.0.1:0 2>/dev/null)
  server=$!
  read -r -u "$lines" _ _ address
  /usr/bin/time -f %M -o "$work/peak" "$bin/tensorwell" "$@" --server "$address" >/dev/null
  cli_mib=$(($(<"$work/peak") / 1024))
  server_mib=$(awk '/^VmHWM/ { print int($2 / 1024) }' "/proc/$server/status")
  kill "$server"
  server=
  exec {lines}<&-
  printf '%-34s server %4d MiB   CLI %4d MiB   limit %d MiB\n' "$label" "$server_mib" "$cli_mib" "$limit"
  ((server_mib < limit && cli_mib < limit)) || failed=1
}

measure "fill 0.4 GiB" 128 fill normal --shape $((2 ** 30 / 10)) --format raw
small_server=$server_mib small_cli=$cli_mib
measure "fill 4 GiB" 128 fill normal --shape $((2 ** 30)) --format raw
# A few chunks more or less are in flight at the peak.
slack_mib=16
if ((server_mib > small_server + slack_mib || cli_mib > small_cli + slack_mib)); then
  echo "memory grows with the number of elements"
  failed=1
fi

"$bin/tensorwell" fill normal --shape $((2 ** 24)),4,4 --dtype float64 -o "$work/batch.npy"
for format in npy json text; do
  measure "det of 2 GiB of 4x4, as $format" 256 det "$work/batch.npy" --format "$format"
done
measure "the same from a pipe" 256 det --format npy < <(cat "$work/batch.npy")

exit "$failed"
