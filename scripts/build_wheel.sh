#!/usr/bin/env bash
# Builds two wheels into FOLDER (default: dist): the pure one, and a self-contained Linux one with
# the engine, the programs and their libraries.
#
#   scripts/build_wheel.sh [FOLDER]
#
# Needs auditwheel, patchelf, and a Python, ${PYTHON:-python3}, with pip, setuptools and
# scikit-build-core. It honours CMAKE_ARGS.
set -euo pipefail

root=$(realpath "$(dirname "$0")/..")
out=${1:-$root/dist}

for tool in auditwheel patchelf; do
  command -v "$tool" >/dev/null || { echo "$tool is missing: see docs/install.md" >&2; exit 1; }
done

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
wheel=("${PYTHON:-python3}" -m pip wheel --quiet --no-deps --no-build-isolation --wheel-dir)

# From a copy, since setuptools leaves its build folder among the sources.
cp -r "$root/client/python" "$work/source"
"${wheel[@]}" "$out" "$work/source"

"${wheel[@]}" "$work/native" --config-settings build-dir="$root/build-wheel" "$root"
auditwheel repair --wheel-dir "$out" "$work"/native/*.whl
