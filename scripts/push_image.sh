#!/usr/bin/env bash
# Pushes the image `tensorwell` as REGISTRY/REPOSITORY, tagged with its version and `latest`.
#
#   REGISTRY=HOST REGISTRY_USER=NAME REGISTRY_TOKEN=SECRET scripts/push_image.sh REPOSITORY
set -euo pipefail

repository=${1:?name the repository, such as team/tensorwell}
image=${REGISTRY:?set it to the host of the registry}/${repository,,}
version=$(docker run --rm tensorwell --version)

docker login "$REGISTRY" --username "${REGISTRY_USER:?}" --password-stdin <<<"${REGISTRY_TOKEN:?there is no token: see docs/deploy.md}"
for tag in "${version##* }" latest; do
  docker tag tensorwell "$image:$tag"
  docker push "$image:$tag"
done
