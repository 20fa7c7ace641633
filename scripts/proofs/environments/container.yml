# What container.sh needs beyond Debian's podman.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - actionlint
  - docker-compose
  - kustomize
