// The safetensors format: an 8-byte length, a JSON header, then the data.
#ifndef TENSORWELL_CLIENT_FORMATS_SAFETENSORS_H_
#define TENSORWELL_CLIENT_FORMATS_SAFETENSORS_H_

#include <memory>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/formats/collection.h"

namespace tensorwell {

bool StartsAsSafetensors(absl::string_view start);

std::optional<int64_t> DeclaredSafetensorsSize(ByteSource& start,
                                               const ReadHints& hints);

// Refuses a repeated name, offsets that leave a gap or overlap, and a size that
// does not match a known dtype and its shape.
absl::StatusOr<std::unique_ptr<Archive>> ReadSafetensors(SharedSource source);

// The same from a file whose data may be missing, or from its header's JSON.
absl::StatusOr<std::unique_ptr<Archive>> ReadSafetensorsHeader(
    SharedSource source);

// Puts the widest dtypes first, so that each tensor is aligned, and otherwise
// keeps the order given.
absl::Status WriteSafetensors(absl::Span<const TensorInfo> tensors,
                              const Metadata& metadata, IndexedProducer produce,
                              ByteSink& out);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_FORMATS_SAFETENSORS_H_
