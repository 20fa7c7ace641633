#include "core/base/details.h"

#include "absl/strings/cord.h"

namespace tensorwell {

absl::Status WithDetail(absl::Status status, absl::string_view name,
                        absl::string_view value) {
  status.SetPayload(name, absl::Cord(value));
  return status;
}

std::string DetailOf(const absl::Status& status, absl::string_view name) {
  return std::string(status.GetPayload(name).value_or(absl::Cord()));
}

}  // namespace tensorwell
