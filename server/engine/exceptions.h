// An exception ends one call, and never the process.
#ifndef TENSORWELL_SERVER_ENGINE_EXCEPTIONS_H_
#define TENSORWELL_SERVER_ENGINE_EXCEPTIONS_H_

#include "absl/status/status.h"

namespace tensorwell::server {

// For a catch block. It works even if no memory is left.
absl::Status StatusOfException() noexcept;

// What `work` returns, a Status or a StatusOr, or else what it throws.
template <typename Work>
auto Guarded(const Work& work) noexcept -> decltype(work()) {
  try {
    return work();
  } catch (...) {
    return StatusOfException();
  }
}

}  // namespace tensorwell::server

#endif  // TENSORWELL_SERVER_ENGINE_EXCEPTIONS_H_
