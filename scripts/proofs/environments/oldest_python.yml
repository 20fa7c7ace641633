# The oldest Python and libraries that the package claims, and a shell.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - bash
  - coreutils
  - numpy 1.24.*
  - pip
  - protobuf 4.21.*
  - pytest
  - python 3.10.*
