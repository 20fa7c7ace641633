#ifndef TENSORWELL_CORE_DET_CANCELLATION_H_
#define TENSORWELL_CORE_DET_CANCELLATION_H_

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace tensorwell::det {

// Says whether the caller has given up.
using Cancelled = absl::FunctionRef<bool()>;

inline absl::Status CheckCancelled(Cancelled cancelled) {
  return cancelled() ? absl::CancelledError("det: cancelled")
                     : absl::OkStatus();
}

}  // namespace tensorwell::det

#endif  // TENSORWELL_CORE_DET_CANCELLATION_H_
