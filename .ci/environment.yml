# What CI needs beyond Debian 12: linters, and current versions of the Python client's libraries.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - buf
  - dask-core
  - grpcio
  - ml_dtypes
  - mypy 1.*
  - numpy
  - protobuf
  - pytest
  - pytest-xdist
  - python 3.12.*
  - pytorch-cpu
  - ruff
