# Debian's FLINT loads NTL and with it gf2x, which is under the GPL. This one needs only GMP and
# MPFR. It stands alone, so that its include folder hides none of Debian's headers.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - libflint 3.*
