// Named tensors, and the files that hold several.
#ifndef TENSORWELL_CLIENT_FORMATS_COLLECTION_H_
#define TENSORWELL_CLIENT_FORMATS_COLLECTION_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "client/formats/tensor.h"
#include "client/io/bytes.h"

namespace tensorwell {

class Collection {
 public:
  virtual ~Collection() = default;

  // In stored order; no name occurs twice. What has none of our dtypes (text,
  // a pickle, a member that is no array) has DTYPE_UNSPECIFIED.
  virtual const std::vector<TensorInfo>& tensors() const = 0;

  // The reader may outlive the collection.
  virtual absl::StatusOr<TensorReader> Open(size_t index) = 0;

  // The same, but a tensor stored as bytes of no named dtype is read as
  // `dtype`.
  virtual absl::StatusOr<TensorReader> OpenAs(size_t index, DType /*dtype*/) {
    return Open(index);
  }

  // The bytes that a tensor takes as stored, uncompressed, where the format
  // says so even of one with DTYPE_UNSPECIFIED.
  virtual std::optional<int64_t> StoredSize(size_t /*index*/) const {
    return std::nullopt;
  }
};

// Notes beside the tensors. A format that has no place for them drops them.
using Metadata = std::map<std::string, std::string>;

// A collection in one file.
class Archive : public Collection {
 public:
  virtual Metadata metadata() const { return {}; }

  // Writes the archive again, with new elements for each tensor `i` that has
  // `replaced[i]`. Other tensors and the metadata are carried through
  // unchanged.
  virtual absl::Status Rewrite(const std::vector<bool>& replaced,
                               IndexedProducer produce, ByteSink& out) = 0;
};

// Refuses a name that occurs twice.
absl::Status CheckDistinctNames(absl::Span<const TensorInfo> tensors);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_FORMATS_COLLECTION_H_
