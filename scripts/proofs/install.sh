#!/usr/bin/env bash
# Installs Tensorwell in each supported way, outside the checkout, and runs a fill and a
# determinant through it.
#
#   scripts/proofs/install.sh [deb] [find-package] [fetch-content] [wheel] [pip-git] [node]
#
# With no argument, all of them. It takes the build from ${TENSORWELL_BIN:-build/bin}/.., and
# fetch-content and pip-git take the last commit.
#   deb             needs root and debootstrap
#   fetch-content   compiles the service once more, unoptimised
#   wheel, pip-git  need a python3 that has the package's dependencies, pytest, setuptools and
#                   wheel; wheel also needs auditwheel and patchelf
#   node            needs npm
# shellcheck source=scripts/proofs/outside.sh
source "$(dirname "$0")/outside.sh"

prove_deb() {
  make_root root
  cpack --config "$build/CPackConfig.cmake" -B package >/dev/null
  cp package/*.deb root/tmp/tensorwell.deb
  chroot root sh -c 'apt-get update && DEBIAN_FRONTEND=noninteractive \
    apt-get install -y --no-install-recommends /tmp/tensorwell.deb' >apt.log 2>&1 ||
    fail "$(tail apt.log)"
  chroot root tensorwell-server --help >/dev/null
  check_example "the .deb in a clean root" chroot root sh -c "$cli_example"

  # The packages that it recommends must be all that find_package needs.
  dpkg-deb --field package/*.deb Recommends | tr -d , | DEBIAN_FRONTEND=noninteractive \
    xargs chroot root apt-get install -y --no-install-recommends cmake g++ make >apt.log 2>&1 ||
    fail "$(tail apt.log)"
  cp -r "$repo/examples/cmake" root/example
  chroot root sh -c 'cmake -S /example -B /example/build && cmake --build /example/build' >/dev/null
  check_example "find_package with the .deb" chroot root /example/build/example
}

# Builds the example in the folder $1, with the other arguments for CMake.
build_example() {
  cp -r "$repo/examples/cmake" "$1"
  cmake -S "$1" -B "$1/build" -G Ninja "${@:2}" >/dev/null
  cmake --build "$1/build" --target example --parallel "$(nproc)" >"$1/log" || fail "$(tail "$1/log")"
}

prove_find_package() {
  cmake --install "$build" --prefix staged >/dev/null
  mv staged prefix # The package must not remember where it was installed.
  build_example found -DCMAKE_PREFIX_PATH="$work/prefix"
  check_example find_package found/build/example

  # Every installed header compiles, and the client links without the service's libraries.
  mkdir client
  (cd prefix/include/tensorwell && find . -name '*.h' -printf '#include "%P"\n') >client/main.cc
  echo 'int main() { return !tensorwell::Client::Connect("unix:unused").ok(); }' >>client/main.cc
  cat >client/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.25)
project(client LANGUAGES CXX)
find_package(tensorwell REQUIRED COMPONENTS client)
add_executable(client main.cc)
target_link_libraries(client PRIVATE tensorwell::client)
END
  cmake -S client -B client/build -G Ninja -DCMAKE_PREFIX_PATH="$work/prefix" \
    -DCMAKE_DISABLE_FIND_PACKAGE_hwy=ON --no-warn-unused-cli >/dev/null
  cmake --build client/build
  client/build/client
  echo "ok: find_package of the client alone"
}

prove_fetch_content() {
  # ccache sees the same paths in every run.
  export CCACHE_BASEDIR=$work
  build_example fetched -DTENSORWELL_GIT_URL="file://$repo" \
    -DTENSORWELL_GIT_TAG="$(git -C "$repo" rev-parse HEAD)" \
    -DCMAKE_CXX_COMPILER_LAUNCHER="$(command -v ccache || true)"
  if grep -q 'test-bin/' fetched/build/build.ninja; then fail "FetchContent builds tests"; fi
  check_example FetchContent fetched/build/example
}

# Installs the requirement $2 into a new virtual environment $1, which borrows its dependencies.
pip_install() {
  python3 -m venv --system-site-packages --without-pip "$1"
  "$1/bin/python" -m pip install --quiet --no-index --no-deps --no-build-isolation "$2"
}

# Runs the example as a test in the environment $1, with nothing but $2 on PATH.
pytest_example() {
  cat >test_example.py <<'END'
from pathlib import Path

def test_example(tensorwell):
    matrix = tensorwell.uniform((2, 2), high=100, dtype="int32", seed=42)
    values = " ".join(map(str, matrix.flat))
    Path("printed").write_text(f"fill: {values}\ndet: {tensorwell.det(matrix):.0f}")
END
  env -i PATH="$2" "$work/$1/bin/python" -m pytest -q test_example.py >&2 && cat printed
}

prove_wheel() {
  TENSORWELL_BIN=$bin "$repo/scripts/build_wheel.sh" wheels >wheel.log 2>&1 || fail "$(tail wheel.log)"
  pip_install bundled wheels/*manylinux*.whl
  if ldd bundled/lib/*/site-packages/tensorwell/bin/* | grep '=>' | grep -v tensorwell.libs |
    grep -Ev '/lib(c|m|z|gcc_s|stdc\+\+)\.so'; then
    fail "the wheel's programs use these libraries of the system"
  fi
  check_example "the wheel's fixture" pytest_example bundled "$work/empty"
  check_example "the wheel's command" env PATH="$work/bundled/bin:/usr/bin" sh -c "$cli_example"
}

prove_pip_git() {
  pip_install cloned "git+file://$repo@$(git -C "$repo" rev-parse HEAD)#subdirectory=client/python"
  check_example "pip from a git URL" pytest_example cloned "$bin"
}

prove_node() {
  need npm node
  cmake --install "$build" --prefix protos --component protos >/dev/null
  cp -r "$repo/examples/node" node
  (cd node && npm install --silent --no-package-lock --no-audit --no-fund --ignore-scripts)
  start_server "$bin/tensorwell-server"
  check_example Node node node/main.js "$address" protos/share/tensorwell/proto
}

(($#)) || set -- deb find-package fetch-content wheel pip-git node
for way; do
  declare -F "prove_${way//-/_}" >/dev/null || fail "no proof is called $way"
done
for way; do "prove_${way//-/_}"; done
