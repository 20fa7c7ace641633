// All of a GGUF file that comes before its tensors' data.
#ifndef TENSORWELL_CLIENT_FORMATS_GGUF_HEADER_H_
#define TENSORWELL_CLIENT_FORMATS_GGUF_HEADER_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/formats/gguf_metadata.h"
#include "client/formats/tensor.h"

namespace tensorwell {

inline constexpr absl::string_view kGgufMagic = "GGUF";

struct GgufHeader {
  uint32_t version = 3;
  GgufMetadata metadata;
  std::vector<TensorInfo> tensors;
};

// Where the parts of a file lie. Tensors follow each other in the order of the
// header, each padded to the alignment, as the header is.
struct GgufPlaces {
  int64_t header_end = 0;
  // Where each tensor starts in the file, and then the size of the file.
  std::vector<int64_t> starts;
};

struct ParsedGguf {
  GgufHeader header;
  GgufPlaces places;
};

// `source` may end after the header. Refuses a repeated key or name, and any
// offsets but those that GgufPlaces describes.
absl::StatusOr<ParsedGguf> ParseGgufHeader(SharedSource source);

struct EncodedGguf {
  std::string header;  // Without its padding.
  GgufPlaces places;
};

// Refuses what ParseGgufHeader would.
absl::StatusOr<EncodedGguf> EncodeGgufHeader(const GgufHeader& header);

// The shape of the values that a valid tensor stands for. For one in blocks,
// that is not the shape of its bytes.
Shape ShapeInElements(const TensorInfo& info);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_FORMATS_GGUF_HEADER_H_
