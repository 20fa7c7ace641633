#!/usr/bin/env bash
# Installs what is missing, builds what is stale, and runs every test, whichever of them fail.
# The failures are listed at the end, and JUnit reports are left in build/reports.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/setup.sh test
cmake --build build
reports=$PWD/build/reports
rm -rf "$reports"

cpp=passed python=passed
GTEST_OUTPUT=xml:$reports/cpp/ ctest --preset release --parallel "$(nproc)" || cpp=failed
# Debian's own Python is the one that sees the packages installed above.
TENSORWELL_BIN=$PWD/build/bin /usr/bin/python3 -m pytest --numprocesses "$(nproc)" \
  --junitxml "$reports/debian/pytest.xml" || python=failed

# pytest has just listed its own failures.
[[ $cpp == passed ]] || sed 's/^[0-9]*:/FAILED /' build/Testing/Temporary/LastTestsFailed.log
echo "The C++ tests $cpp, and the Python tests $python."
[[ $cpp == passed && $python == passed ]]
