// The last step of a fill: values become elements of the dtype.
#ifndef TENSORWELL_CORE_FILL_STORE_H_
#define TENSORWELL_CORE_FILL_STORE_H_

#include <cstddef>
#include <cstdint>

#include "absl/types/span.h"
#include "core/fill/bounds.h"

namespace tensorwell {

// Keeps the low bytes of each two's-complement value.
void StoreIntegers(absl::Span<const uint64_t> values, const DTypeInfo& type,
                   std::byte* out);

// Rounds values to nearest even and keeps them to the allowed ones. No value may
// be NaN.
class Rounder {
 public:
  // Allows every finite value of the dtype.
  explicit Rounder(const DTypeInfo& type);
  Rounder(const DTypeInfo& type, Allowed<double> allowed);
  Rounder(const DTypeInfo& type, Allowed<absl::int128> allowed);

  // For any dtype but bool. A float narrower than 32 bits is rounded by way of
  // float32.
  void Store(absl::Span<const double> values, std::byte* out) const;

  // For floats of at most 32 bits.
  void Store(absl::Span<const float> values, std::byte* out) const;

  const DTypeInfo& type() const { return *type_; }

 private:
  const DTypeInfo* type_;
  Allowed<double> floats_ = {};
  Allowed<absl::int128> integers_ = {};
};

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_FILL_STORE_H_
