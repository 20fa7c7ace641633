#!/usr/bin/env bash
# Builds and tests the tree with the compilers and libraries of environment.yml. Needs micromamba.
#
#   scripts/proofs/conda.sh [TARGET...]
#
# With targets, it only builds those. The environment (TENSORWELL_CONDA_PREFIX) and the build stay
# under build-conda/, so a second run is incremental.
set -euo pipefail
cd "$(dirname "$0")/../.."

prefix=${TENSORWELL_CONDA_PREFIX:-$PWD/build-conda/environment}
[[ -d $prefix/conda-meta ]] || micromamba create --yes --quiet --prefix "$prefix" -f environment.yml

inside() { micromamba run --prefix "$prefix" "$@"; }

inside cmake --preset release -B build-conda -DCMAKE_PREFIX_PATH="$prefix"
inside ninja -C build-conda -k0 -j"${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" "$@"
(($# == 0)) || exit 0

export TENSORWELL_BIN=$PWD/build-conda/bin
inside ctest --test-dir build-conda --output-on-failure --parallel "$(nproc)"
inside python -m pytest tests/client/python
micromamba list --prefix "$prefix" | grep -E ' (gxx|libgrpc|libprotobuf|libabseil|libhwy|eigen) '
