# shellcheck shell=bash
# Shared by the proofs that use Tensorwell outside the checkout. Source it.
#
# It leaves the shell in an empty folder, $work, that is removed at exit.
set -euo pipefail

repo=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
bin=$(realpath -m "${TENSORWELL_BIN:-$repo/build/bin}")
# shellcheck disable=SC2034
build=$(dirname "$bin")
cache=${XDG_CACHE_HOME:-$HOME/.cache}/tensorwell
nobody=65534:65534
unset TENSORWELL_SERVER PYTHONPATH

work=$(mktemp -d)
server_pid=
clean_up() {
  [[ -z $server_pid ]] || kill "$server_pid"
  rm -rf --one-file-system "$work"
}
trap clean_up EXIT
cd "$work"

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

need() {
  for tool; do command -v "$tool" >/dev/null || fail "this proof needs $tool on PATH"; done
}

# Starts the server program $1 on a free port, and sets $address.
start_server() {
  mkfifo "$work/server.out"
  "$1" --listen=127.0.0.1:0 >"$work/server.out" 2>"$work/server.log" &
  server_pid=$!
  # shellcheck disable=SC2034
  read -r _ _ address <"$work/server.out" || fail "no server: $(cat "$work/server.log")"
}

# Prints the folder of a clean root of the Debian release $1, such as bookworm, which must stay
# unchanged: it is kept in the user's cache. DEBIAN_MIRROR names a mirror other than debootstrap's.
debian_root() {
  local root=$cache/$1
  if [[ ! -d $root ]]; then
    ((EUID == 0)) || fail "this proof needs to run as root, for debootstrap"
    need debootstrap
    rm -rf "$root.partial" && mkdir -p "$root.partial"
    debootstrap --variant=minbase "$1" "$root.partial" ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"} >/dev/null ||
      fail "debootstrap of $1"
    mv "$root.partial" "$root"
  fi
  echo "$root"
}

# Prints the folder of a ccache that builds of /src in roots and containers share, as root or $nobody.
shared_ccache() {
  mkdir -p "$cache/ccache"
  echo 'base_dir = /src' >"$cache/ccache/ccache.conf"
  chown -R $nobody "$cache/ccache"
  echo "$cache/ccache"
}

# Prints the folder of the conda-forge environment environments/$1.yml.
environment() { "$repo/scripts/environment.sh" "$repo/scripts/proofs/environments/$1.yml"; }

# Every example fills int32 [2, 2] uniformly in [0, 100) with seed 42, and takes its determinant.
# This works the answer out from the definition in docs/spec/stream.md, without Tensorwell.
expected_example() {
  local key a b c d
  key=$(printf 'tensorwell.v1\x2a\0\0\0\0\0\0\0uniform\0' | sha256sum | cut -c-32)
  read -r a b c d < <(head -c16 /dev/zero |
    openssl enc -aes-128-ctr -K "$key" -iv "$(printf %032d 0)" | od -An -tu4 --endian=little)
  ((a = a * 100 >> 32, b = b * 100 >> 32, c = c * 100 >> 32, d = d * 100 >> 32, 1))
  printf 'fill: %s %s %s %s\ndet: %s\n' "$a" "$b" "$c" "$d" $((a * d - b * c))
}

# Runs a command, which must print the example's answer. $1 names the proof.
check_example() {
  local printed
  printed=$("${@:2}")
  [[ $printed == "$(expected_example)" ]] || fail "$1 printed '$printed', not '$(expected_example)'"
  echo "ok: $1 (${printed//$'\n'/, })"
}

# The example as a script for sh, with `tensorwell` on PATH.
# shellcheck disable=SC2016,SC2034
cli_example='set -e
  spec="{\"shape\":[2,2],\"dtype\":\"INT32\",\"seed\":42,\"uniform\":{\"high\":100}}"
  echo fill: $(tensorwell fill --spec "$spec" --format raw | od -An -td4)
  echo det: $(tensorwell det --spec "$spec" --format raw | od -An -tf8)'

# Writes the example as a test into the folder $1. It prints to the file `printed` beside it.
write_pytest_example() {
  cat >"$1/test_example.py" <<'END'
from pathlib import Path

def test_example(tensorwell):
    matrix = tensorwell.uniform((2, 2), high=100, dtype="int32", seed=42)
    values = " ".join(map(str, matrix.flat))
    Path(__file__).with_name("printed").write_text(f"fill: {values}\ndet: {tensorwell.det(matrix):.0f}")
END
}
