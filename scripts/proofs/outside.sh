# shellcheck shell=bash
# Shared by the proofs that use Tensorwell outside the checkout. Source it.
#
# It leaves the shell in an empty folder, $work, that is removed at exit.
set -euo pipefail

repo=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
bin=$(realpath -m "${TENSORWELL_BIN:-$repo/build/bin}")
# shellcheck disable=SC2034
build=$(dirname "$bin")
[[ -z ${TENSORWELL_BASE_ROOT:-} ]] || TENSORWELL_BASE_ROOT=$(realpath -m "$TENSORWELL_BASE_ROOT")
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

# Makes a clean Debian 12 root at $1. TENSORWELL_BASE_ROOT names a folder to keep one in between
# runs, and DEBIAN_MIRROR a mirror other than debootstrap's own.
make_root() {
  ((EUID == 0)) || fail "this proof needs to run as root, for debootstrap and chroot"
  need debootstrap
  local base=${TENSORWELL_BASE_ROOT:-$work/base}
  if [[ ! -x $base/usr/bin/apt-get ]]; then
    debootstrap --variant=minbase bookworm "$base" ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"} >/dev/null
  fi
  cp -a "$base" "$1"
}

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
