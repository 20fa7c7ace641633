#ifndef TENSORWELL_CLIENT_IO_STAGING_H_
#define TENSORWELL_CLIENT_IO_STAGING_H_

#include <filesystem>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace tensorwell {

// A hidden name under which an output is built. Whatever has that name is
// removed with this object or, after RemoveOnSignal, when a signal ends the
// process.
class Staging {
 public:
  // Picks a new name in `folder`, and creates nothing.
  explicit Staging(const std::filesystem::path& folder);
  ~Staging();

  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;

  const std::filesystem::path& path() const { return path_; }

  // Leaves what has the name in place after all. Not inside Uninterrupted.
  void Keep();

  static void RemoveOnSignal();

  // For a process that ends without running destructors. No output is committed
  // afterwards.
  static void RemoveAllForExit();

  // Does not return once such a signal has arrived.
  static void DieIfSignalled();

  // Runs `change`, which creates or renames staged files. A signal takes effect
  // before it or after it.
  static absl::Status Uninterrupted(absl::FunctionRef<absl::Status()> change);

 private:
  std::filesystem::path path_;
};

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_IO_STAGING_H_
