#!/usr/bin/env bash
# Installs what is missing, builds what is stale, and runs every test.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/setup.sh test
cmake --build build
ctest --preset release --parallel "$(nproc)"
# Debian's own Python is the one that sees the packages installed above.
for suite in e2e client/python reference known_answers; do
  TENSORWELL_BIN=$PWD/build/bin /usr/bin/python3 -m pytest -q -p no:cacheprovider "tests/$suite"
done
