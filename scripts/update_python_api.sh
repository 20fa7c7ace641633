#!/usr/bin/env bash
# Rewrites what the Python package copies from the engine: the descriptor set of its messages, and the
# names of its variables. Run it after changing proto/ or core/base/variables.cc; a test fails until then.
set -euo pipefail
cd "$(dirname "$0")/.."

protoc -I proto --include_imports --include_source_info \
  --descriptor_set_out=client/python/tensorwell/api.binpb tensorwell/v1/service.proto

{
  echo '"""What may follow TENSORWELL_. Written by scripts/update_python_api.sh."""'
  printf '\nKNOWN = {\n'
  sed -n '/kVariables\[\] = {/,/};/p' core/base/variables.cc | grep -o '"[A-Z_]*"' | sed 's/.*/    &,/'
  echo '}'
} >client/python/tensorwell/_transports/variables.py
