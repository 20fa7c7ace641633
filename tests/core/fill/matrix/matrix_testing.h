#ifndef TENSORWELL_TESTS_CORE_FILL_MATRIX_MATRIX_TESTING_H_
#define TENSORWELL_TESTS_CORE_FILL_MATRIX_MATRIX_TESTING_H_

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <numeric>
#include <string>
#include <vector>

#include "absl/strings/substitute.h"
#include "tests/core/fill/fill_testing.h"

namespace tensorwell {

// `params` follows the kind: R"(,"rank":2)".
inline std::string MatrixSpec(absl::string_view kind, const Shape& shape,
                              absl::string_view params = "",
                              absl::string_view dtype = "FLOAT64") {
  return absl::Substitute(
      R"({"shape":$0,"dtype":"$1","matrix":{"kind":"$2"$3}})",
      FormatShape(shape), dtype, kind, params);
}

inline CompiledSpec CompileJson(const std::string& spec) {
  return Must(Compile(FromJson<v1::TensorSpec>(spec)));
}

// Of a row-major matrix, falling, by Jacobi rotations of its rows. They are
// done in long double, so that their rounding, which depends on the C library,
// is negligible beside that of the entries, which is the same everywhere.
inline std::vector<double> SingularValues(const std::vector<double>& entries,
                                          size_t rows) {
  std::vector<long double> matrix(entries.begin(), entries.end());
  const size_t columns = matrix.size() / rows;
  const auto dot = [&](size_t p, size_t q) {
    const long double* row = &matrix[p * columns];
    return std::inner_product(row, row + columns, &matrix[q * columns], 0.0L);
  };
  for (int sweep = 0; sweep < 20; ++sweep) {
    for (size_t p = 0; p < rows; ++p) {
      for (size_t q = p + 1; q < rows; ++q) {
        const long double angle =
            std::atan2(2 * dot(p, q), dot(p, p) - dot(q, q)) / 2;
        const long double cos = std::cos(angle);
        const long double sin = std::sin(angle);
        for (size_t c = 0; c < columns; ++c) {
          const long double x = matrix[p * columns + c];
          const long double y = matrix[q * columns + c];
          matrix[p * columns + c] = cos * x + sin * y;
          matrix[q * columns + c] = cos * y - sin * x;
        }
      }
    }
  }
  std::vector<double> values(rows);
  for (size_t p = 0; p < rows; ++p) {
    values[p] = static_cast<double>(std::sqrt(dot(p, p)));
  }
  std::sort(values.begin(), values.end(), std::greater());
  values.resize(std::min(rows, columns));
  return values;
}

}  // namespace tensorwell

#endif  // TENSORWELL_TESTS_CORE_FILL_MATRIX_MATRIX_TESTING_H_
