#!/usr/bin/env bash
# Runs the benchmarks of docs/performance.md; `sizes` redraws its chart. Needs micromamba, a
# quiet machine, and 10 GiB each of free memory and disk. Exits 1 if a target is missed.
#
#   scripts/bench.sh [NAME...]        # NAME: fills for tests/bench/fills.py; default all
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/setup.sh test
cmake --preset release --log-level=WARNING -DTENSORWELL_BUILD_BENCHMARKS=ON
cmake --build build

peers=${TENSORWELL_PEERS:-$PWD/build-peers}
[[ -d $peers/conda-meta ]] ||
  micromamba create --yes --quiet --prefix "$peers" -f tests/bench/environment.yml
# These would hold NumPy to older kernels.
unset OPENBLAS_CORETYPE OPENBLAS_L2_SIZE
export PYTHONPATH=$PWD/client/python TENSORWELL_LIBRARY=$PWD/build/lib/libtensorwell.so
export PATH=$PWD/build/bin:$PATH

names=("$@")
(($#)) || names=(fills laws fixed_sum det det_threads product formulas quantized python_client small_tensors
  sizes reinit onnx_verify dummy engine wire latency)
status=0
for name in "${names[@]}"; do
  if [[ $name == sizes ]]; then
    "$peers/bin/python" tests/bench/sizes.py docs/performance.svg || status=1
  elif [[ -e tests/bench/$name.py ]]; then
    "$peers/bin/python" "tests/bench/$name.py" || status=1
  elif [[ $name == det_threads ]]; then
    build/bin/det_bench || status=1
  elif [[ $name == engine ]]; then
    build/bin/engine_bench || status=1
  else
    build/bin/service_bench "$name" || status=1
  fi
done
exit "$status"
