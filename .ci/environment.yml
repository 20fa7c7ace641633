# What CI needs beyond Debian 12: linters, current versions of the Python client's libraries, and
# the programs and libraries that tests compare Tensorwell with.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - buf
  - dask-core
  - gguf
  - grpcio
  - grpcurl
  - ml_dtypes
  - mypy 1.*
  - numpy
  - onnx
  - onnxruntime
  - pip
  - protobuf
  - pytest
  - pytest-xdist
  - python 3.12.*
  - pytorch-cpu
  - ruff
  - safetensors
  - scikit-build-core
  - scipy
  - transformers
