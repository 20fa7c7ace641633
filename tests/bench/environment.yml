# The peers that the benchmarks and the proofs run beside.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - grpcio
  - jax
  - matplotlib-base
  - mkl_random
  - ml_dtypes
  - mpmath
  - numpy
  - onnx
  - onnxruntime
  - protobuf
  - pytest
  - python 3.12.*
  - pytorch-cpu
  - safetensors
  - scipy
  - transformers
