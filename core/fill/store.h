// The last step of a fill: values become elements of the dtype.
#ifndef TENSORWELL_CORE_FILL_STORE_H_
#define TENSORWELL_CORE_FILL_STORE_H_

#include <cmath>
#include <cstddef>
#include <cstdint>

#include "absl/types/span.h"
#include "core/fill/bounds.h"

namespace tensorwell {

// Keeps the low bytes of each two's-complement value.
void StoreIntegers(absl::Span<const uint64_t> values, const DTypeInfo& type,
                   std::byte* out);

// Writes the element with bits `one` for each flag of 1, and zero bits for each
// 0.
void StoreFlags(absl::Span<const uint8_t> flags, uint64_t one,
                const DTypeInfo& type, std::byte* out);

// (offset + scale * x) * unit, in float64. `unit` is a power of two that keeps
// the other two steps clear of overflow and underflow. By default it changes
// nothing.
struct Affine {
  // mean + std * z, for any z that a normal quantile can be.
  static Affine FromMeanAndStd(double mean, double std);

  bool is_identity() const {
    return offset == 0 && std::signbit(offset) && scale == 1 && unit == 1;
  }

  double offset = -0.0;
  double scale = 1;
  double unit = 1;
};

// Rounds values to nearest even and keeps them to the allowed ones. No value
// may be NaN.
class Rounder {
 public:
  // Allows every finite value of the dtype.
  explicit Rounder(const DTypeInfo& type);
  Rounder(const DTypeInfo& type, Allowed<double> allowed);
  Rounder(const DTypeInfo& type, Allowed<absl::int128> allowed);

  // Allows the values of a clamped interval, and refuses one that has none.
  static absl::StatusOr<Rounder> Within(const Interval& interval,
                                        const DTypeInfo& type);

  // For any real dtype. A float narrower than 32 bits is rounded by way of
  // float32.
  void Store(absl::Span<const double> values, std::byte* out,
             const Affine& map = {}) const;

  // These two are for floats of at most 32 bits. A word counts as its value
  // less 2^31, and `out` may be the words themselves.
  void StoreWords(absl::Span<const uint32_t> words, std::byte* out,
                  const Affine& map) const;
  void Store(absl::Span<const float> values, std::byte* out,
             const Affine& map = {}) const;

  const DTypeInfo& type() const { return *type_; }

 private:
  void StoreAsIntegers(absl::Span<const double> values, std::byte* out,
                       const Affine& map) const;

  const DTypeInfo* type_;
  Allowed<double> floats_ = {};
  Allowed<absl::int128> integers_ = {};
};

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_FILL_STORE_H_
