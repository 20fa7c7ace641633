#!/usr/bin/env bash
# Installs what is missing, builds what is stale, and runs the CLI or the server.
#
#   scripts/run.sh fill normal --shape 2,3
#   scripts/run.sh serve --threads 2
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)

# Standard input and output belong to the program: a tensor may go through them.
(
  flock 9
  "$root/scripts/setup.sh" build
  cmake --build "$root/build" --target tensorwell tensorwell-server |
    sed -u '/^ninja: no work to do/d; /Re-checking globbed directories/d'
) </dev/null >&2 9<"$root/CMakeLists.txt"

if [[ ${1-} == serve ]]; then
  exec "$root/build/bin/tensorwell-server" "${@:2}"
fi
exec "$root/build/bin/tensorwell" "$@"
