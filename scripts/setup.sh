#!/usr/bin/env bash
# Installs the packages of scripts/packages.txt that are missing, up to the end of a
# section, and configures build/.
#
#   scripts/setup.sh build|test|lint
set -euo pipefail
cd "$(dirname "$0")/.."
section=${1:-}
if [[ ! $section =~ ^(build|test|lint)$ ]]; then
  echo "name a section of scripts/packages.txt: build, test or lint" >&2
  exit 2
fi

if command -v dpkg-query >/dev/null; then
  mapfile -t wanted < <(sed "/^# $section\$/,/^\$/{/^\$/q}" scripts/packages.txt | grep '^[a-z]')
  mapfile -t missing < <(printf '%s\n' "${wanted[@]}" | grep -vxFf <(
    dpkg-query -W -f '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p'))
  if ((${#missing[@]})); then
    echo "Installing ${missing[*]}" >&2
    as_root=(env DEBIAN_FRONTEND=noninteractive)
    ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}"
  fi
else
  echo "This is not Debian, so nothing is installed: see docs/install.md." >&2
fi

if [[ $section != build ]]; then
  cmake --preset release --log-level=WARNING -DTENSORWELL_BUILD_TESTS=ON
elif [[ ! -e build/build.ninja ]]; then
  cmake --preset release --log-level=WARNING -DTENSORWELL_BUILD_TESTS=OFF
fi
