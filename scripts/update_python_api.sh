#!/usr/bin/env bash
# Rewrites the descriptor set from which the Python package builds its messages.
# Run it after changing proto/; a test fails until then.
set -euo pipefail
cd "$(dirname "$0")/.."

protoc -I proto --include_imports --include_source_info \
  --descriptor_set_out=client/python/tensorwell/api.binpb tensorwell/v1/service.proto
