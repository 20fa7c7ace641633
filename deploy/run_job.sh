#!/usr/bin/env bash
# Runs the `test` service of compose.yaml against a server, removes both, and exits with the test's
# status. Each run is a Compose project of its own, so jobs may share a machine.
set -euo pipefail

compose=(docker compose --file "$(dirname "$0")/compose.yaml" --project-name "tensorwell-$$-$RANDOM")
trap '"${compose[@]}" --profile test down --remove-orphans' EXIT
# Not with --rm, under which Podman reports status 0 for a test that failed.
"${compose[@]}" run test "$@"
