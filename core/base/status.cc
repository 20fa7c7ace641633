#include "core/base/status.h"

#include "absl/strings/cord.h"

namespace tensorwell {

absl::Status Reworded(const absl::Status& status, absl::string_view message) {
  absl::Status reworded(status.code(), message);
  status.ForEachPayload([&](absl::string_view key, const absl::Cord& value) {
    reworded.SetPayload(key, value);
  });
  return reworded;
}

}  // namespace tensorwell
