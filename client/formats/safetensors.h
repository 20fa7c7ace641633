// The safetensors format: an 8-byte length, a JSON header, then the data.
#ifndef TENSORWELL_CLIENT_FORMATS_SAFETENSORS_H_
#define TENSORWELL_CLIENT_FORMATS_SAFETENSORS_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "client/formats/collection.h"
#include "client/formats/tensor.h"
#include "client/io/bytes.h"

namespace tensorwell {

struct SafetensorsEntry {
  TensorInfo info;           // DTYPE_UNSPECIFIED if `stored_dtype` is not ours.
  std::string stored_dtype;  // "BF16", "C64".
  int64_t begin = 0;         // Byte offsets from the end of the header.
  int64_t end = 0;
  std::string
      other_fields;  // Unknown fields of the entry: a JSON object, or "".
};

struct SafetensorsHeader {
  std::vector<SafetensorsEntry> entries;  // In data order, with no gaps.
  std::optional<std::map<std::string, std::string>> metadata;

  int64_t data_size() const { return entries.empty() ? 0 : entries.back().end; }
};

// Refuses a repeated name, offsets that leave a gap or overlap, and a size that
// does not match a known dtype and its shape.
absl::StatusOr<SafetensorsHeader> ParseSafetensorsHeader(
    absl::string_view json);

// Reads the header at the start of a file whose data may be missing.
absl::StatusOr<SafetensorsHeader> ReadSafetensorsHeader(ByteSource& source);

// Lays tensors out with the widest dtypes first, so that each is aligned, and
// otherwise in the order given. It has no metadata.
absl::StatusOr<SafetensorsHeader> LayOutSafetensors(
    absl::Span<const TensorInfo> tensors);

// `produce` gets indices into `header.entries`, in ascending order.
absl::Status WriteSafetensors(const SafetensorsHeader& header,
                              IndexedProducer produce, ByteSink& out);

// Its tensors are in the order of the header's entries.
absl::StatusOr<std::unique_ptr<Archive>> ReadSafetensors(SharedSource source);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_FORMATS_SAFETENSORS_H_
