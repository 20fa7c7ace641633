# Builds the image, tries it, and publishes it for a version tag. docs/deploy.md lists the
# variables and secrets.
name: Image

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]
  workflow_dispatch:

permissions:
  contents: read
  packages: write

jobs:
  image:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - name: Build
        run: docker build --tag tensorwell --label "org.opencontainers.image.revision=$GITHUB_SHA" .

      - name: Run the Compose test job against it
        run: docker compose -f deploy/compose.yaml run --rm test

      - name: Publish
        if: github.ref_type == 'tag'
        env:
          REGISTRY: ${{ vars.IMAGE_REGISTRY }}
          REGISTRY_USER: ${{ vars.IMAGE_REGISTRY_USER || github.actor }}
          REGISTRY_TOKEN: ${{ secrets.IMAGE_REGISTRY_TOKEN || github.token }}
        run: |
          image="${REGISTRY:?set the repository variable IMAGE_REGISTRY}/${GITHUB_REPOSITORY,,}"
          docker login "$REGISTRY" --username "$REGISTRY_USER" --password-stdin <<<"$REGISTRY_TOKEN"
          for tag in "${GITHUB_REF_NAME#v}" latest; do
            docker tag tensorwell "$image:$tag"
            docker push "$image:$tag"
          done
