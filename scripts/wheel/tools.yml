# What builds and repairs the wheels.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - auditwheel >=6
  - patchelf
  - pip
  - python 3.12.*
  - scikit-build-core
  - setuptools
  - wheel
