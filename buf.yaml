# For scripts/check_api.sh. FILE is the strictest set of rules: it guards the wire, JSON and
# generated code. A field or an enum value may be deleted if its number is reserved, since stored
# messages then cannot take on another meaning.
version: v2
modules:
  - path: proto
breaking:
  use:
    - FILE
    - ENUM_VALUE_NO_DELETE_UNLESS_NUMBER_RESERVED
    - FIELD_NO_DELETE_UNLESS_NUMBER_RESERVED
  except:
    - ENUM_VALUE_NO_DELETE
    - FIELD_NO_DELETE
