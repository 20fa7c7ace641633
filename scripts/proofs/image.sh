#!/usr/bin/env bash
# Proves the Dockerfile without a container engine: runs its own steps in two debootstrap roots,
# then starts the server from the second and runs its health check, a fill and a determinant.
# Needs root, debootstrap, unshare, ip and python3. It borrows this machine's ccache, if any.
# shellcheck source=scripts/proofs/outside.sh
source "$(dirname "$0")/outside.sh"
need unshare ip python3

make_root base-image
# Its own namespaces keep the mounts and the image's fixed ports away from the machine.
check_example "the image" unshare --mount --pid --fork \
  python3 "$repo/scripts/proofs/dockerfile.py" "$repo" base-image "$cli_example"
