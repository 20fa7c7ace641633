// From elements of any dtype to doubles, and back with one rounding.
#ifndef TENSORWELL_CORE_FILL_DERIVED_CONVERSION_H_
#define TENSORWELL_CORE_FILL_DERIVED_CONVERSION_H_

#include <cstddef>
#include <vector>

#include "absl/types/span.h"
#include "core/tensor/dtype.h"

namespace tensorwell {

// LoadDoubles for one real dtype, by a table if its elements are bytes.
class DoubleLoader {
 public:
  explicit DoubleLoader(const DTypeInfo& type);

  const DTypeInfo& type() const { return type_; }
  void Load(const std::byte* elements, absl::Span<double> out) const;

 private:
  const DTypeInfo& type_;
  std::vector<double> by_code_;
};

// Stores at most kBlockSize values in a real dtype, each rounded once. A value
// past the range becomes the extreme, unless it is an infinity that the dtype
// has. A NaN becomes the dtype's own, or 0. `values` is used as scratch space.
void StoreConverted(absl::Span<double> values, const DTypeInfo& type,
                    std::byte* out);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_FILL_DERIVED_CONVERSION_H_
