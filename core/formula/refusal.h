#ifndef TENSORWELL_CORE_FORMULA_REFUSAL_H_
#define TENSORWELL_CORE_FORMULA_REFUSAL_H_

#include <functional>

#include "core/base/status.h"

namespace tensorwell::formula {

// Operators are written as arithmetic, which has no room for a status. So this
// folder throws its errors, and FormulaCheck turns them back into statuses.
struct Refusal {
  absl::Status status;
};

template <typename... Parts>
[[noreturn]] void Refuse(const Parts&... parts) {
  throw Refusal{Invalid(parts...)};
}

// Throws once the call is cancelled.
inline void Poll(const std::function<bool()>& cancelled) {
  if (cancelled && cancelled()) throw Refusal{absl::CancelledError()};
}

template <typename T>
T OrRefuse(absl::StatusOr<T> result) {
  if (!result.ok()) throw Refusal{result.status()};
  return *std::move(result);
}

}  // namespace tensorwell::formula

#endif  // TENSORWELL_CORE_FORMULA_REFUSAL_H_
