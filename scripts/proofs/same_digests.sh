#!/usr/bin/env bash
# Shows that the known answers hold whatever the compiler, its optimisation and the processor.
#
#   scripts/proofs/same_digests.sh [CASE...]    # default: all of those below
#
#   gcc-O0 gcc-O3 clang-O0 clang-O3   core built so, on each SIMD target that this processor has
#   nehalem                           the release programs on an emulated processor without AVX
#   aarch64                           core cross-built, on an emulated Arm processor
#
# Needs Debian 12 on x86-64 with clang, qemu-user and g++-aarch64-linux-gnu. The arm64 libraries
# are downloaded and unpacked beside the builds, in build-digests/; nothing is installed.
set -euo pipefail
cd "$(dirname "$0")/../.."

bin=${TENSORWELL_BIN:-build/bin}
work=$PWD/build-digests
sysroot=$work/sysroot

# build NAME COMPILER FLAGS [CMAKE_ARGUMENT...] makes $work/NAME/test-bin/known_answers_test.
build() {
  local folder=$work/$1
  mkdir -p "$folder"
  if ! {
    cmake --preset release -B "$folder" -DTENSORWELL_CORE_ONLY=ON -DCMAKE_CXX_COMPILER="$2" \
      -DCMAKE_CXX_FLAGS_RELEASE="$3 -DNDEBUG" "${@:4}" &&
      cmake --build "$folder" --parallel "$(nproc)" --target known_answers_test
  } >"$folder/log" 2>&1; then
    tail -n 40 "$folder/log" >&2
    return 1
  fi
}

native() {
  build "$@"
  "$work/$1/test-bin/known_answers_test" --gtest_brief=1
}

make_sysroot() {
  local apt=$work/apt package link
  mkdir -p "$apt/lists/partial" "$apt/archives/partial"
  local options=(-qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
    -o Dir::State="$apt" -o Dir::State::status=/dev/null -o Dir::Cache="$apt")
  apt-get "${options[@]}" update
  apt-get "${options[@]}" install --download-only --no-install-recommends libabsl-dev \
    libeigen3-dev libflint-dev libgmock-dev libhwy-dev libprotobuf-dev libssl-dev nlohmann-json3-dev
  for package in "$apt"/archives/*.deb; do dpkg-deb --extract "$package" "$sysroot.partial"; done
  # An absolute link would lead out of the folder.
  find "$sysroot.partial" -type l -lname '/*' -print0 | while read -r -d '' link; do
    ln -sfnr "$sysroot.partial$(readlink "$link")" "$link"
  done
  mv "$sysroot.partial" "$sysroot"
}

aarch64() {
  [[ -d $sysroot ]] || make_sysroot
  build aarch64 aarch64-linux-gnu-g++ -O2 -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc \
    -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_SYSROOT="$sysroot" \
    -DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER -DCMAKE_FIND_ROOT_PATH_MODE_LIBRARY=ONLY \
    -DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY -DCMAKE_FIND_ROOT_PATH_MODE_PACKAGE=ONLY
  qemu-aarch64 -L "$sysroot" "$work/aarch64/test-bin/known_answers_test" --gtest_brief=1
}

# The emulator stops a program at its first AVX instruction.
nehalem() {
  local emulate=(qemu-x86_64 -cpu Nehalem) address shape
  exec {lines}< <(exec "${emulate[@]}" "$bin/tensorwell-server" --listen 127.0.0.1:0 2>/dev/null)
  server=$!
  trap 'kill "$server"' EXIT
  read -r -u "$lines" _ _ address
  local cli=("${emulate[@]}" "$bin/tensorwell")
  "${cli[@]}" selftest --server "$address"
  "${cli[@]}" selftest
  # Small matrices and large ones have kernels of their own. Each determinant is 42.
  local matrices='"dtype": "FLOAT64", "matrix": {"kind": "INTEGER", "det": 42}'
  for shape in 64,8,8 1,300,300; do
    "${cli[@]}" det --server "$address" --format raw --spec "{\"shape\": [$shape], $matrices}" |
      od -An -v -w8 -tf8 |
      awk -v shape="$shape" '$1 > 41.9999 && $1 < 42.0001 { right++ } END {
        printf "shape %s: %d of %d determinants are right\n", shape, right, NR
        exit !(NR > 0 && right == NR) }'
  done
}

(($#)) || set -- gcc-O0 gcc-O3 clang-O0 clang-O3 nehalem aarch64
for name; do
  echo "== $name"
  case $name in
    gcc-O[03]) native "$name" g++ "${name#gcc}" ;;
    clang-O[03]) native "$name" clang++ "${name#clang}" ;;
    nehalem) (nehalem) ;;
    aarch64) aarch64 ;;
    *)
      echo "there is no case $name; see the top of $0" >&2
      exit 2
      ;;
  esac
done
echo "the same digests in every case: $*"
