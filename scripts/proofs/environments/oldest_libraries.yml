# The oldest C and C++ libraries that the wheel's tag claims: those of RHEL 9. The glibc is the one
# that conda-forge takes from a rebuild of it.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - libgcc-ng 11.*
  - libstdcxx-ng 11.*
  - sysroot_linux-64 2.34.*
