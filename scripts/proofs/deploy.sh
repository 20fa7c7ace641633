#!/usr/bin/env bash
# Checks the Compose file, the Kubernetes manifests and the GitHub workflows, without running them.
# Needs docker-compose, kustomize and actionlint, which are all on conda-forge.
# shellcheck source=scripts/proofs/outside.sh
source "$(dirname "$0")/outside.sh"
need docker-compose kustomize actionlint

docker-compose -f "$repo/deploy/compose.yaml" --profile test config >compose.yaml
grep -q 'condition: service_healthy' compose.yaml || fail "the test job does not wait"
echo "ok: docker-compose config"

# Through an overlay that names an image, as docs/deploy.md has users do.
kustomize create --resources "$(realpath --relative-to=. "$repo/deploy/kubernetes")"
kustomize edit set image tensorwell=team/tensorwell:0.2.0
kustomize build >manifests.yaml
for line in 'image: team/tensorwell:0.2.0' 'clusterIP: None' 'kind: HorizontalPodAutoscaler'; do
  grep -q "$line" manifests.yaml || fail "the manifests lack '$line'"
done
echo "ok: kustomize build"

actionlint "$repo/.github/workflows/image.yml" "$repo/deploy/ci/github-actions.yml"
echo "ok: actionlint"
