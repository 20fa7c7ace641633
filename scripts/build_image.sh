#!/usr/bin/env bash
# Builds the image `tensorwell`, and tries it with its self-test and the Compose job.
#
#   scripts/build_image.sh [ARGUMENT...]    # for `docker build`
set -euo pipefail
cd "$(dirname "$0")/.."

docker build --tag tensorwell --label "org.opencontainers.image.revision=$(git rev-parse HEAD)" "$@" .
docker run --rm tensorwell tensorwell selftest
deploy/run_job.sh
