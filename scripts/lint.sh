#!/usr/bin/env bash
# Checks format, lint and types. Needs `scripts/setup.sh lint`, a built tree, and ruff and mypy with
# NumPy and pytest on PATH: .ci/environment.yml has them.
set -euo pipefail
cd "$(dirname "$0")/.."

git ls-files -z '*.cc' '*.h' | xargs -0 clang-format --dry-run --Werror
git ls-files -z '*.sh' .ci/run | xargs -0 shellcheck --external-sources
ruff check .
ruff format --check .
mypy
mypy --ignore-missing-imports --follow-imports=silent scripts/*.py scripts/wheel/*.py .ci/*.py
scripts/tidy.py
