// Written by scripts/fit_coefficients.py. Lowest degree first.
#ifndef TENSORWELL_CORE_RANDOM_COEFFICIENTS_H_
#define TENSORWELL_CORE_RANDOM_COEFFICIENTS_H_

namespace tensorwell::portable {

// clang-format off
