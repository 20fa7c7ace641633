// The GGUF format of llama.cpp and ggml: a header, then the tensors' data.
#ifndef TENSORWELL_CLIENT_FORMATS_GGUF_H_
#define TENSORWELL_CLIENT_FORMATS_GGUF_H_

#include <memory>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/formats/collection.h"
#include "client/formats/gguf_header.h"

namespace tensorwell {

class GgufFile final : public Archive {
 public:
  // With `header_only`, `source` may end anywhere after the header, and no
  // tensor can be opened or kept.
  static absl::StatusOr<std::unique_ptr<GgufFile>> Read(SharedSource source,
                                                        bool header_only);

  GgufFile(SharedSource source, ParsedGguf parsed)
      : source_(std::move(source)), parsed_(std::move(parsed)) {}

  const GgufHeader& header() const { return parsed_.header; }

  const std::vector<TensorInfo>& tensors() const override {
    return header().tensors;
  }

  // A tensor in blocks opens only as uint8, so that its bytes are never taken
  // for its values.
  absl::StatusOr<TensorReader> Open(size_t index) override;
  absl::StatusOr<TensorReader> OpenAs(size_t index, DType dtype) override;

  absl::Status Rewrite(const std::vector<bool>& replaced,
                       IndexedProducer produce, ByteSink& out) override;

 private:
  SharedSource source_;  // Null if only the header is known.
  ParsedGguf parsed_;
};

// Refuses a header that GGUF cannot hold before it asks for any elements.
absl::Status WriteGgufFile(const GgufHeader& header, IndexedProducer produce,
                           ByteSink& out);

// Refuses a tensor that ggml would not load, for its name or its rank. Some
// other programs write such tensors, so those that were read need not pass.
absl::Status CheckGgmlCanLoad(absl::Span<const TensorInfo> tensors);

// The functions of the table of formats.
bool StartsAsGguf(absl::string_view start);
absl::StatusOr<std::unique_ptr<Archive>> ReadGguf(SharedSource source);
absl::Status WriteGguf(absl::Span<const TensorInfo> tensors,
                       const Metadata& metadata, IndexedProducer produce,
                       ByteSink& out);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_FORMATS_GGUF_H_
