#!/usr/bin/env bash
# Installs what is missing, builds what is stale, and runs the CLI or the server.
#
#   scripts/run.sh fill normal --shape 2,3
#   scripts/run.sh --with-server info      # against a server process that ends with it
#   scripts/run.sh serve --threads 2
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)

# Standard input and output belong to the program: a tensor may go through them.
(
  flock 9
  "$root/scripts/setup.sh" build
  cmake --build "$root/build" --target tensorwell_installable |
    sed -u '/^ninja: no work to do/d; /Re-checking globbed directories/d'
) </dev/null >&2 9<"$root/CMakeLists.txt"

case ${1-} in
serve)
  exec "$root/build/bin/tensorwell-server" "${@:2}"
  ;;
--with-server)
  exec {announcement}< <(exec "$root/build/bin/tensorwell-server" --listen 127.0.0.1:0 </dev/null)
  server=$!
  read -r -u "$announcement" _ _ address
  trap 'kill "$server"; wait "$server"' EXIT
  TENSORWELL_SERVER=$address "$root/build/bin/tensorwell" "${@:2}"
  exit
  ;;
esac
exec "$root/build/bin/tensorwell" "$@"
