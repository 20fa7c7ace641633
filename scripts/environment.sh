#!/usr/bin/env bash
# Prints the folder of the conda-forge environment that FILE describes, and first creates it in the
# user's cache if it is not there. Needs micromamba.
#
#   scripts/environment.sh FILE
set -euo pipefail

prefix=${XDG_CACHE_HOME:-$HOME/.cache}/tensorwell/$(basename "$1" .yml)-$(sha256sum <"$1" | cut -c1-12)
if [[ ! -e $prefix/complete ]]; then
  micromamba create --yes --quiet --prefix "$prefix" -f "$1" >&2
  touch "$prefix/complete"
fi
echo "$prefix"
