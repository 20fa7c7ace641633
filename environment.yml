# Everything that building and testing Tensorwell needs on a Linux other than Debian:
#   micromamba create -n tensorwell -f environment.yml
name: tensorwell
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Build
  - binutils
  - c-compiler
  - cxx-compiler
  - ccache
  - cmake >=3.25
  - ninja
  - pkg-config
  - cli11
  - eigen >=5
  - libabseil
  - libflint
  - libgrpc
  - libhwy
  - libonnx
  - libprotobuf
  - nlohmann_json
  - openssl
  - prometheus-cpp
  - re2
  - spdlog
  - zlib
  # Test
  - gmock
  - gtest
  - python >=3.10
  - grpcio
  - ml_dtypes
  - mpmath
  - numpy
  - protobuf
  - pytest
  - scipy
