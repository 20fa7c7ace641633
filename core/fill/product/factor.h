#ifndef TENSORWELL_CORE_FILL_PRODUCT_FACTOR_H_
#define TENSORWELL_CORE_FILL_PRODUCT_FACTOR_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "core/dense/matrix_view.h"
#include "core/fill/compile.h"
#include "core/fill/derived/conversion.h"
#include "core/fill/derived/dyadic.h"

namespace tensorwell::product {

// A line is the K elements of one operand that go into a sum: a row of `a`, or
// a column of `b`. It is named by the index of its first element.
using Lines = absl::Span<const int64_t>;

// An operand of a product, read by lines. `part` is a run of places on a line.
class Factor {
 public:
  // `step` is the distance between the elements of a line.
  Factor(const CompiledSpec& operand, int64_t step, bool absolute);

  const DTypeInfo& type() const { return loader_.type(); }

  // Whether a double may be too narrow for an element.
  bool outgrows_double() const {
    return type().is_integer() && type().bits == 64;
  }

  // These write a row of `out`, or a column, for each line. `raw` is scratch
  // space.
  void ReadAsRows(Lines lines, Run part, std::vector<std::byte>& raw,
                  const MatrixView& out) const;
  void ReadAsColumns(Lines lines, Run part, std::vector<std::byte>& raw,
                     const MatrixView& out) const;

  // Writes the lines one after another, unrounded. They must be finite.
  void ReadExactly(Lines lines, Run part, std::vector<std::byte>& raw,
                   Dyadic* out) const;

 private:
  // Keeps the operand's order: a row for each line if `step_` is 1, and
  // otherwise a column.
  void ReadRaw(Lines lines, Run part, std::vector<std::byte>& raw) const;

  void Widen(const std::byte* raw, absl::Span<double> out) const;
  void WidenRows(const std::byte* raw, const MatrixView& out) const;
  void WidenTransposed(const std::byte* raw, const MatrixView& out) const;

  FillerPtr elements_;
  DoubleLoader loader_;
  int64_t step_;
  bool absolute_;
};

}  // namespace tensorwell::product

#endif  // TENSORWELL_CORE_FILL_PRODUCT_FACTOR_H_
