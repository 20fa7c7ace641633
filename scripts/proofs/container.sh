#!/usr/bin/env bash
# Builds the image with Podman, and runs it alone, in the Compose job and as the Deployment. It also
# runs the release's scripts for the image, against a registry on loopback, and lints the workflows.
#
# Needs root, micromamba, and Debian's podman, runc, netavark, aardvark-dns, catatonit, iptables,
# debootstrap and docker-registry. Images and containers stay in a store of its own.
# shellcheck source=scripts/proofs/outside.sh
source "$(dirname "$0")/outside.sh"
need podman runc docker-registry

PATH=$work/bin:$PATH:$(environment container)/bin
export CONTAINERS_CONF=$work/containers.conf CONTAINERS_STORAGE_CONF=$work/storage.conf \
  CONTAINERS_REGISTRIES_CONF=$work/registries.conf REGISTRY_AUTH_FILE=$work/auth.json \
  DOCKER_HOST=unix://$work/podman.sock BUILDAH_FORMAT=docker # Only that format has HEALTHCHECK.
services=()
exec 2> >(grep -v 'systemd connection\|connect to syslog' >&2)

set_up_podman() {
  # runc and low limits also work on a machine that is itself a container.
  cat >containers.conf <<END
[containers]
default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "file"
tmp_dir = "$work/libpod"
[network]
network_config_dir = "$work/networks"
END
  printf '[storage]\ndriver = "overlay"\ngraphroot = "%s/store"\nrunroot = "%s/run"\n' \
    "$work" "$work" >storage.conf
  touch registries.conf
  echo '{}' >auth.json
  mkdir bin
  cat >bin/docker <<'END'
#!/bin/sh
if [ "$1" = compose ]; then shift && exec docker-compose "$@"; else exec podman "$@"; fi
END
  chmod +x bin/docker
  trap 'kill "${services[@]}"; podman pod rm --all --force --time 0 >/dev/null
    podman rm --all --depend --force --time 0 >/dev/null
    podman network prune --force >/dev/null; umount --quiet "$work/store/overlay" || true; clean_up' EXIT

  podman system service --time 0 "$DOCKER_HOST" 2>service.log &
  services+=($!)
  # Podman leaves the timing of health checks to systemd, which may not be there.
  while sleep 1; do
    podman ps --quiet --filter health=starting | xargs -rn1 podman healthcheck run || true
  done >/dev/null 2>&1 &
  services+=($!)
  tar -C "$(debian_root bookworm)" -c . | podman import --quiet - debian:bookworm-slim >/dev/null
}

# Runs a command each half second until it succeeds.
await() {
  for _ in {1..60}; do
    if "$@" >/dev/null 2>&1; then return; fi
    sleep 0.5
  done
  fail "gave up waiting for: $*"
}

# Runs the example against the server in the container $1.
example_in() { podman exec --env TENSORWELL_SERVER=127.0.0.1:50051 "$1" sh -c "$cli_example"; }

prove_commands() {
  check_example "a command in the image" podman run --rm --read-only tensorwell sh -c "$cli_example"
  podman run --rm --read-only --read-only-tmpfs=false --memory 256m tensorwell sh -ec '
    tensorwell fill matrix --kind integer --det 42 --shape 4000000,4,4 --dtype float64 --format npy |
      tensorwell det - --format raw' >dets
  python3 -c 'import array; dets = array.array("d", open("dets", "rb").read())
assert len(dets) == 4_000_000 and 41.9999 < min(dets) <= max(dets) < 42.0001'
  echo "ok: a piped det of 512 MB, in 256 MB of memory with no writable folder"

  podman run --detach --name long tensorwell tensorwell describe normal --shape 100000000000 --stats >/dev/null
  sleep 1
  podman stop long >/dev/null
  [[ $(podman wait long) == 143 ]] || fail "SIGTERM did not end it: $(podman logs long 2>&1)"
  podman rm long >/dev/null
}

prove_server() {
  podman run --detach --name server --read-only --memory 1g tensorwell --threads 3 >/dev/null
  await podman healthcheck run server
  check_example "the server, started with a flag" example_in server
  podman exec server tensorwell info --server 127.0.0.1:50051 >limits
  grep -Eq '^threads +3$' limits || fail "--threads was not taken: $(cat limits)"
  grep -Eq 'max-memory-bytes +512.0 MiB' limits || fail "the memory limit was not seen: $(cat limits)"

  # A client that never reads holds a call open for the whole grace period.
  podman run --detach --no-healthcheck --network container:server tensorwell sh -c \
    'tensorwell fill normal --shape 1000000000 --format raw --server 127.0.0.1:50051 | sleep 60' >/dev/null
  sleep 2
  SECONDS=0
  podman stop server >/dev/null
  [[ $(podman wait server) == 0 ]] || fail "the server was killed: $(podman logs server 2>&1)"
  ((SECONDS >= 7)) || fail "the call got no grace period"
  echo "ok: with a stalled call, the server stops by itself in $SECONDS s"
  podman rm --depend --force --time 0 server >/dev/null
}

prove_compose() {
  local first status=0
  "$repo/deploy/run_job.sh" >first.log 2>&1 &
  first=$!
  "$repo/deploy/run_job.sh" sh -c 'tensorwell health && exit 7' >second.log 2>&1 || status=$?
  wait $first || fail "the first job: $(cat first.log)"
  ((status == 7)) || fail "the second job gave status $status: $(cat second.log)"
  [[ -z $(podman ps --all --quiet) ]] || fail "the jobs left: $(podman ps --all)"
  echo "ok: two Compose jobs at once, which leave nothing"
}

prove_deployment() {
  # Through an overlay that names an image, as the manual has users do.
  kustomize create --resources "$(realpath --relative-to=. "$repo/deploy/kubernetes")"
  kustomize edit set image tensorwell=localhost/tensorwell:proof
  kustomize build >manifests.yaml
  podman tag tensorwell tensorwell:proof
  podman kube play manifests.yaml >/dev/null
  local server
  server=$(podman ps --quiet --filter ancestor=localhost/tensorwell:proof)
  await podman exec "$server" tensorwell health --server 127.0.0.1:50052
  check_example "the Deployment" example_in "$server"
  podman logs "$server" 2>&1 | grep -q '^{"time"' || fail "the Deployment's log is not JSON"
  podman kube down manifests.yaml >/dev/null
}

prove_push() {
  local port registry
  port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
  registry=127.0.0.1:$port
  printf 'version: 0.1\nstorage: {filesystem: {rootdirectory: %s}}\nhttp: {addr: "%s"}\n' \
    "$work/registry" "$registry" >registry.yml
  printf '[[registry]]\nlocation = "%s"\ninsecure = true\n' "$registry" >registries.conf
  # It would read that variable as a setting of its own.
  env -u REGISTRY_AUTH_FILE docker-registry serve registry.yml >registry.log 2>&1 &
  services+=($!)
  await grep -q 'listening on' registry.log
  REGISTRY=$registry REGISTRY_USER=user REGISTRY_TOKEN=token "$repo/scripts/push_image.sh" Team/Tensorwell \
    >push.log 2>&1 || fail "$(tail push.log)"
  local version
  version=$(sed -n 's/^project(tensorwell VERSION \([0-9.]*\).*/\1/p' "$repo/CMakeLists.txt")
  podman rmi "$registry/team/tensorwell:$version" >/dev/null
  check_example "the image, pushed and pulled" \
    podman run --quiet --rm "$registry/team/tensorwell:$version" sh -c "$cli_example"
}

actionlint "$repo/.github/workflows/release.yml" "$repo/deploy/ci/github-actions.yml"
set_up_podman
"$repo/scripts/build_image.sh" --pull=never --network=host --volume "$(shared_ccache):/root/.cache/ccache" \
  >build.log 2>&1 || fail "$(tail -n 30 build.log)"
echo "ok: the image is built, $(podman images --format '{{.Size}}' localhost/tensorwell)"
prove_commands
prove_server
prove_compose
prove_deployment
prove_push
