# For scripts/check_api.sh. FILE is the strictest set of rules: it guards the wire, JSON and
# generated code.
version: v2
modules:
  - path: proto
breaking:
  use:
    - FILE
