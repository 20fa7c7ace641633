#!/usr/bin/env bash
# Installs Tensorwell in each supported way, outside the checkout, and runs a fill and a
# determinant through it.
#
#   scripts/proofs/install.sh [find-package] [fetch-content] [pip] [pip-pure] [node] [rust]
#
# With no argument, all of them. It takes the build from ${TENSORWELL_BIN:-build/bin}/.., and
# fetch-content and pip-pure take the last commit. clean_systems.sh tries the released packages.
#   fetch-content   compiles the service once more, unoptimised
#   pip, pip-pure   need a Python, ${PYTHON:-python3}, that has the package's dependencies, pytest,
#                   pip, setuptools and scikit-build-core
#   node, rust      need npm, and rustc
# shellcheck source=scripts/proofs/outside.sh
source "$(dirname "$0")/outside.sh"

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

  # The examples of the GoogleTest fixture and the C library in the manual, neither of which may link gRPC.
  mkdir direct
  code_of() { sed -n "/^\`\`\`$1\$/,/^\`\`\`\$/{/^\`\`\`/!p}"; }
  sed '/^## The client/q' "$repo/docs/cpp.md" | code_of cpp >direct/fixture.cc
  code_of c <"$repo/docs/api.md" >direct/plain.c
  cat >direct/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.25)
project(direct LANGUAGES C CXX)
find_package(tensorwell REQUIRED)
find_package(GTest REQUIRED)
add_executable(fixture fixture.cc)
target_link_libraries(fixture PRIVATE tensorwell::gtest GTest::gmock_main)
add_executable(plain plain.c)
target_link_libraries(plain PRIVATE tensorwell::c)
END
  cmake -S direct -B direct/build -G Ninja -DCMAKE_PREFIX_PATH="$work/prefix" >/dev/null
  cmake --build direct/build
  direct/build/fixture --gtest_brief=1
  [[ $(direct/build/plain) == "0 1 2" ]] || fail "the C example printed something else"
  if ldd direct/build/{fixture,plain} | grep grpc; then fail "these are linked"; fi
  echo "ok: find_package of the GoogleTest fixture and the C interface"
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

# Installs into a new virtual environment $1, which borrows its dependencies.
pip_install() {
  "${PYTHON:-python3}" -m venv --system-site-packages --without-pip "$1"
  "$1/bin/python" -m pip install --quiet --no-index --no-deps --no-build-isolation "${@:2}"
}

# Runs the example as a test in the environment $1, with nothing but $2 on PATH.
pytest_example() {
  write_pytest_example .
  env -i PATH="$2" "$work/$1/bin/python" -m pytest -q test_example.py >&2 && cat printed
}

prove_pip() {
  # With the compiler's name and the relative paths of the ordinary build, ccache has the objects.
  CXX=${CXX:-c++} CCACHE_BASEDIR=$repo CMAKE_ARGS="-DCMAKE_CXX_COMPILER_LAUNCHER=ccache ${CMAKE_ARGS:-}" \
    pip_install local --config-settings build-dir="$repo/build-wheel" "$repo"
  check_example "the fixture, installed by pip" pytest_example local "$work/empty"
  check_example "the command, installed by pip" env PATH="$work/local/bin:/usr/bin" sh -c "$cli_example"
  local/bin/python -c 'import sys, tensorwell
assert tensorwell.Client.in_process().range(2).tolist() == [0, 1] and "grpc" not in sys.modules
assert tensorwell.Client.in_process()._session.try_call
with tensorwell.LocalServer() as server:
    assert tensorwell.Client(server.address).range(2).tolist() == [0, 1]'
}

prove_pip_pure() {
  pip_install pure "git+file://$repo@$(git -C "$repo" rev-parse HEAD)#subdirectory=client/python"
  check_example "the pure package" pytest_example pure "$bin"
}

prove_node() {
  need npm node
  cmake --install "$build" --prefix protos --component protos >/dev/null
  cp -r "$repo/examples/node" node
  (cd node && npm install --silent --no-package-lock --no-audit --no-fund --ignore-scripts)
  start_server "$bin/tensorwell-server"
  check_example Node node node/main.js "$address" protos/share/tensorwell/proto
}

prove_rust() {
  need rustc pkg-config
  cmake --install "$build" --prefix library --component development >/dev/null
  local flags folder
  folder=$(dirname "$(find "$work/library" -name tensorwell.pc)")
  read -ra flags < <(PKG_CONFIG_PATH=$folder pkg-config --libs tensorwell)
  rustc --edition 2021 -D warnings "$repo/examples/rust/main.rs" "${flags[@]}" -o rust
  [[ $(LD_LIBRARY_PATH=$folder/.. ./rust) == "the kernel passes"*"pattern: row 7"* ]] ||
    fail "the Rust example printed something else"
  echo "ok: Rust, with pkg-config"
}

(($#)) || set -- find-package fetch-content pip pip-pure node rust
for way; do
  declare -F "prove_${way//-/_}" >/dev/null || fail "no proof is called $way"
done
for way; do "prove_${way//-/_}"; done
