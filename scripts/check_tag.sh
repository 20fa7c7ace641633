#!/usr/bin/env bash
# Fails unless the tree is ready to be released under the tag vX.Y.Z: it has that version, a section
# of the changelog, and stored files for later releases to open.
#
#   scripts/check_tag.sh vX.Y.Z
set -euo pipefail
cd "$(dirname "$0")/.."

tag=${1:?name the tag, such as v1.2.0}
version=${tag#v}
status=0
lacks() {
  echo "$tag: $*" >&2
  status=1
}

# The tests hold the Python package's version to this one.
grep -qF "project(tensorwell VERSION $version " CMakeLists.txt || lacks "CMakeLists.txt has another version"
grep -qxF "## $version" CHANGELOG.md || lacks "CHANGELOG.md has no section $version"
[[ -d tests/e2e/stored/${version%.*} ]] || lacks "tests/e2e/stored has no folder ${version%.*}"
exit $status
