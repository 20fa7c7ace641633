#!/usr/bin/env bash
# Fails if the protos would break a client of the released API. A field or an enum value may go
# if its number is reserved. Needs `buf` (conda-forge) on PATH.
#
#   scripts/check_api.sh              compares them with proto/baseline.binpb
#   scripts/check_api.sh --release    then makes them the baseline, so additions are guarded too
set -euo pipefail
cd "$(dirname "$0")/.."

baseline=proto/baseline.binpb
if [[ $* != "" && $* != --release ]]; then
  echo "usage: $0 [--release]" >&2
  exit 2
fi

buf breaking --against "$baseline"
echo "the protos are compatible with $baseline"
if [[ $* == --release ]]; then
  buf build --exclude-source-info --output "$baseline"
fi
