# The oldest Python and libraries that the package claims, with a shell and git.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - bash
  - coreutils
  - git
  - numpy 1.24.*
  - pip
  - protobuf 4.21.*
  - pytest
  - python 3.10.*
