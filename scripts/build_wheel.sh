#!/usr/bin/env bash
# Builds two wheels into FOLDER (default: dist): the pure one, and a Linux one that also holds the
# programs and their libraries.
#
#   scripts/build_wheel.sh [FOLDER]
#
# Needs the built programs, in ${TENSORWELL_BIN:-build/bin}, auditwheel and patchelf, and a python3
# with pip, setuptools and wheel.
set -euo pipefail

root=$(realpath "$(dirname "$0")/..")
bin=${TENSORWELL_BIN:-$root/build/bin}
out=${1:-$root/dist}
programs=(tensorwell tensorwell-server)

for tool in auditwheel patchelf "${programs[@]/#/$bin/}"; do
  command -v "$tool" >/dev/null || { echo "$tool is missing: see docs/install.md" >&2; exit 1; }
done

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$out" "$work/native"

# From a copy, since setuptools leaves its build folder among the sources.
cp -r "$root/client/python" "$work/source"
python3 -m pip wheel --quiet --no-deps --no-build-isolation --wheel-dir "$work/pure" "$work/source"
cp "$work"/pure/*.whl "$out"

python3 -m wheel unpack --dest "$work/unpacked" "$work"/pure/*.whl
tree=$(echo "$work"/unpacked/*)
metadata=$(echo "$tree"/*.dist-info)
printf '\n[console_scripts]\n' >>"$metadata/entry_points.txt"
for program in "${programs[@]}"; do
  install -D --strip "$bin/$program" "$tree/tensorwell/bin/$program"
  echo "$program = tensorwell._programs:run_bundled" >>"$metadata/entry_points.txt"
done
sed -i -e 's/^Root-Is-Purelib: .*/Root-Is-Purelib: false/' \
  -e "s/^Tag: .*/Tag: py3-none-linux_$(uname -m)/" "$metadata/WHEEL"
python3 -m wheel pack --dest-dir "$work/native" "$tree"

auditwheel repair --wheel-dir "$out" "$work"/native/*.whl
