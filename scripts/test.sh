#!/usr/bin/env bash
# Installs what is missing, builds what is stale, and runs every test.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/setup.sh test
cmake --build build
ctest --preset release --parallel "$(nproc)"
# Debian's own Python is the one that sees the packages installed above.
TENSORWELL_BIN=$PWD/build/bin "${PYTHON:-/usr/bin/python3}" -m pytest -q -p no:cacheprovider tests
