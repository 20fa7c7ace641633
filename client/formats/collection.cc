#include "client/formats/collection.h"

#include "absl/container/flat_hash_set.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {

absl::Status CheckDistinctNames(absl::Span<const TensorInfo> tensors) {
  absl::flat_hash_set<absl::string_view> names;
  for (const TensorInfo& info : tensors) {
    if (!names.insert(info.name).second) {
      return Invalid("the name ", Quote(info.name), " occurs twice");
    }
  }
  return absl::OkStatus();
}

}  // namespace tensorwell
