#!/bin/bash
# Runs libFuzzer programs under ASan and UBSan, each for SECONDS (default 120).
#
#   cmake --preset asan && cmake --build --preset asan
#   scripts/proofs/fuzz.sh [SECONDS [NAME...]]        # NAME: npy for npy_fuzzer; default all
#
# Needs clang and its runtime (Debian: clang, libclang-rt-dev). Corpora, logs and failing inputs
# stay in the folder fuzz/ of the build, so a later run goes on from there. A program may put
# seeds into the folder that TENSORWELL_FUZZ_SEEDS names.
set -euo pipefail

bin=${TENSORWELL_BIN:-build-asan/bin}
seconds=${1:-120}
programs=("$bin"/*_fuzzer)
if (($# > 1)); then
  programs=()
  for name in "${@:2}"; do programs+=("$bin/${name%_fuzzer}_fuzzer"); done
fi

status=0
for program in "${programs[@]}"; do
  if [[ ! -x $program ]]; then
    echo "$program is missing; build the asan preset, or set TENSORWELL_BIN" >&2
    exit 2
  fi
  name=$(basename "$program")
  work=$bin/../fuzz/$name
  mkdir -p "$work/corpus"
  if TENSORWELL_FUZZ_SEEDS=$work/corpus "$program" -max_total_time="$seconds" -timeout=20 \
    -malloc_limit_mb=256 -artifact_prefix="$work/" "$work/corpus" >"$work/log" 2>&1; then
    echo "$name: $(tail -n 1 "$work/log")"
  else
    tail -n 40 "$work/log" >&2
    echo "$name: FAILED; see $work"
    status=1
  fi
done
exit "$status"
