// Named tensors, and the .npz and safetensors files that hold them.
#ifndef TENSORWELL_CLIENT_FORMATS_COLLECTION_H_
#define TENSORWELL_CLIENT_FORMATS_COLLECTION_H_

#include <cstddef>
#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "client/formats/format.h"
#include "client/formats/tensor.h"
#include "client/io/bytes.h"

namespace tensorwell {

class Collection {
 public:
  virtual ~Collection() = default;

  // In stored order; no name occurs twice. What has none of our dtypes (complex
  // numbers, a pickle, a member that is no array) has DTYPE_UNSPECIFIED.
  virtual const std::vector<TensorInfo>& tensors() const = 0;

  // The reader may outlive the collection.
  virtual absl::StatusOr<TensorReader> Open(size_t index) = 0;
};

// A collection in one file.
class Archive : public Collection {
 public:
  // Writes the archive again, with new elements for each tensor `i` that has
  // `replaced[i]`. Other tensors and the metadata are carried through
  // unchanged.
  virtual absl::Status Rewrite(const std::vector<bool>& replaced,
                               IndexedProducer produce, ByteSink& out) = 0;
};

inline bool IsArchive(Format format) {
  return format == Format::kNpz || format == Format::kSafetensors;
}

// `format` must be that of an archive.
absl::StatusOr<std::unique_ptr<Archive>> ReadArchive(Format format,
                                                     SharedSource source);
absl::Status WriteArchive(Format format, absl::Span<const TensorInfo> tensors,
                          IndexedProducer produce, ByteSink& out);

// Refuses a name that occurs twice.
absl::Status CheckDistinctNames(absl::Span<const TensorInfo> tensors);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_FORMATS_COLLECTION_H_
