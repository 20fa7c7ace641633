#include "server/engine/exceptions.h"

#include <exception>
#include <new>
#include <system_error>

#include "core/base/details.h"
#include "core/base/status.h"

namespace tensorwell::server {

absl::Status StatusOfException() noexcept {
  try {
    try {
      throw;
    } catch (const std::bad_alloc&) {
      return WithDetail(
          OverLimit("the process ran out of memory; give it more, "
                    "or lower --max-memory-bytes"),
          kLimitDetail, "--max-memory-bytes");
    } catch (const std::system_error& error) {
      if (error.code() != std::errc::resource_unavailable_try_again) throw;
      return WithDetail(
          OverLimit("the process is out of threads, or of memory for "
                    "them; give it more, or lower --threads"),
          kLimitDetail, "--threads");
    }
  } catch (const std::bad_alloc&) {
    // A status with no message needs no memory.
    return absl::ResourceExhaustedError("");
  } catch (const std::exception& error) {
    return Guarded([&] { return absl::InternalError(error.what()); });
  }
}

}  // namespace tensorwell::server
