// Filling from specs written as JSON.
#ifndef TENSORWELL_TESTS_CORE_FILL_FILL_TESTING_H_
#define TENSORWELL_TESTS_CORE_FILL_FILL_TESTING_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "absl/numeric/int128.h"
#include "core/fill/compile.h"
#include "tests/support/expect.h"

namespace tensorwell {

// Each returns elements [first, first + count); a count of -1 means to the end.
std::vector<std::byte> FillBytes(const std::string& spec, int64_t first = 0,
                                 int64_t count = -1,
                                 const CompileOptions& options = {});
std::vector<double> FillDoubles(const std::string& spec, int64_t first = 0,
                                int64_t count = -1,
                                const CompileOptions& options = {});
std::vector<absl::int128> FillIntegers(const std::string& spec,
                                       int64_t first = 0, int64_t count = -1,
                                       const CompileOptions& options = {});

absl::Status CompileStatus(const std::string& spec);

// The first 64 bits of an element's u.
inline long double FractionAt(const WordSource& words, int64_t index) {
  return words.Word(0, 0, index) * 0x1p-32L +
         words.Word(0, 1, index) * 0x1p-64L;
}

// Options under which every stream is `script`.
CompileOptions Scripted(
    std::function<uint32_t(uint32_t draw, uint32_t plane, int64_t index)>
        script);

// Expects the SHA-256 of the whole tensor to start with `digest` on every
// target, the resolved spec to give the same bytes, and seeded random slices
// and runs to equal the whole.
void ExpectStable(const std::string& spec, const std::string& digest);

// The p-value of Pearson's test of `counts` against `probabilities`.
double ChiSquarePValue(const std::vector<int64_t>& counts,
                       const std::vector<double>& probabilities);

// The p-value of the Kolmogorov-Smirnov test of `sample` against `cdf`.
double KolmogorovPValue(std::vector<double> sample,
                        const std::function<double(double)>& cdf);

}  // namespace tensorwell

#endif  // TENSORWELL_TESTS_CORE_FILL_FILL_TESTING_H_
