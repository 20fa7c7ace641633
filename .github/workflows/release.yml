# For a version tag, runs the tests and builds the wheels, the Debian packages and the image. The
# first two become the run's artifacts, and the image is pushed. docs/deploy.md lists the settings.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  packages:
    runs-on: ubuntu-latest
    strategy:
      matrix:
        debian: [12, 13]
    container: debian:${{ matrix.debian }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: scripts/check_tag.sh "$GITHUB_REF_NAME"
        if: github.ref_type == 'tag'
      - run: scripts/test.sh
        if: matrix.debian == 12
      - run: scripts/build_deb.sh dist
      - uses: mamba-org/setup-micromamba@v2
        if: matrix.debian == 12
        with:
          init-shell: none
      - run: scripts/build_wheel.sh dist
        if: matrix.debian == 12
      - uses: actions/upload-artifact@v4
        with:
          name: built-on-debian-${{ matrix.debian }}
          path: dist/
          if-no-files-found: error

  image:
    # Nothing is pushed unless all was built.
    needs: packages
    runs-on: ubuntu-latest
    timeout-minutes: 45
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: scripts/build_image.sh
      - run: scripts/push_image.sh "$GITHUB_REPOSITORY"
        if: github.ref_type == 'tag'
        env:
          REGISTRY: ${{ vars.IMAGE_REGISTRY }}
          REGISTRY_USER: ${{ vars.IMAGE_REGISTRY_USER || github.actor }}
          # The workflow's own token must never reach another party's registry.
          REGISTRY_TOKEN: ${{ vars.IMAGE_REGISTRY_IS_GITHUB == 'true' && github.token || secrets.IMAGE_REGISTRY_TOKEN }}
