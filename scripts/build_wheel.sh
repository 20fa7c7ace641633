#!/usr/bin/env bash
# Builds two wheels into FOLDER (default: dist): the pure one, and a manylinux one that holds the
# engine, the programs, their libraries and those libraries' licences.
#
#   scripts/build_wheel.sh [FOLDER]
#
# Needs Debian 12 and micromamba, and installs the rest. It honours CMAKE_ARGS.
set -euo pipefail

root=$(realpath "$(dirname "$0")/..")
out=$(realpath -m "${1:-$root/dist}")
# The oldest that Debian 12's libraries run on.
platform=manylinux_2_34_$(uname -m)

"$root/scripts/setup.sh" build
flint=$("$root/scripts/environment.sh" "$root/scripts/wheel/flint.yml")
tools=$("$root/scripts/environment.sh" "$root/scripts/wheel/tools.yml")
export PATH=$tools/bin:$PATH

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
wheel=(python -m pip wheel --quiet --no-deps --no-build-isolation --wheel-dir)

# From a copy, since setuptools leaves its build folder among the sources.
cp -r "$root/client/python" source
"${wheel[@]}" "$out" ./source

# The environment's folder also has a newer libstdc++, which the programs must not be linked with.
mkdir -p "$root/build-manylinux/flint"
cp -a "$flint"/lib/lib{flint,gmp,mpfr}.so* "$root/build-manylinux/flint"
strip "$root"/build-manylinux/flint/*.so
CXXFLAGS="-include $root/scripts/wheel/symbol_versions.h" "${wheel[@]}" native "$root" \
  -C build-dir="$root/build-manylinux" \
  -C cmake.define.CMAKE_CXX_COMPILER_LAUNCHER=ccache \
  -C cmake.define.CMAKE_LIBRARY_PATH="$root/build-manylinux/flint" \
  -C cmake.define.FLINT_INCLUDE_DIR="$flint/include"
LD_LIBRARY_PATH=$root/build-manylinux/flint \
  auditwheel repair --plat "$platform" --only-plat --wheel-dir repaired native/*.whl

wheel unpack --dest unpacked repaired/*.whl
python "$root/scripts/wheel/add_notices.py" unpacked/* "$flint"
wheel pack --dest-dir "$out" unpacked/*
