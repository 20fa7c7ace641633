#!/usr/bin/env bash
# Builds a Debian package for this release of Debian into FOLDER (default: dist), and installs what
# that needs.
#
#   scripts/build_deb.sh [FOLDER]
set -euo pipefail

root=$(realpath "$(dirname "$0")/..")
out=${1:-$root/dist}

"$root/scripts/setup.sh" build
cmake --build "$root/build" --target tensorwell_installable
# It depends on this release's libraries, so its name says which that is.
# shellcheck source=/dev/null
release=$(source /etc/os-release && echo "$ID$VERSION_ID")
cpack --config "$root/build/CPackConfig.cmake" -B "$root/build/package" \
  -D CPACK_DEBIAN_PACKAGE_RELEASE="$release"
mkdir -p "$out"
mv "$root"/build/package/*.deb "$out"
