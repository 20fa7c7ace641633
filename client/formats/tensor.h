// One tensor on its way in or out. Elements are always row-major and
// little-endian, whatever the file holds.
#ifndef TENSORWELL_CLIENT_FORMATS_TENSOR_H_
#define TENSORWELL_CLIENT_FORMATS_TENSOR_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "client/io/bytes.h"
#include "core/tensor/dtype.h"
#include "core/tensor/shape.h"

namespace tensorwell {

struct TensorInfo {
  std::string name;  // Empty where the format stores none.
  DType dtype = v1::DTYPE_UNSPECIFIED;
  Shape shape;
  // For the bytes of a tensor that GGUF stores in blocks, their type: "Q4_K".
  // The dtype is then UINT8, and the shape [..., blocks, bytes of a block].
  std::string block_type = {};
};

// Refuses an unspecified dtype and an invalid shape.
absl::StatusOr<int64_t> ByteSizeOf(const TensorInfo& info);

// The same, and refuses a size other than `stored_bytes`.
absl::Status CheckByteSize(const TensorInfo& info, int64_t stored_bytes);

// Refuses `stored_bytes` for a tensor that takes `size` in its file.
absl::Status CheckStoredSize(const TensorInfo& info, int64_t size,
                             int64_t stored_bytes);

// Puts the tensor's name before the message of an error.
absl::Status InTensor(absl::string_view name, const absl::Status& status);

// A tensor that can be read in any order, in bounded memory. Copies share their
// source.
class TensorReader {
 public:
  // Refuses `elements` unless it has exactly the size of the tensor.
  static absl::StatusOr<TensorReader> Create(TensorInfo info,
                                             SharedSource elements);

  const TensorInfo& info() const { return info_; }
  const DTypeInfo& type() const { return InfoOf(info_.dtype); }

  // The number of elements.
  int64_t size() const { return elements_->size() / type().size; }

  // Fills `out` with the elements from index `first` on.
  absl::Status Read(int64_t first, absl::Span<std::byte> out) const {
    return elements_->Read(first * type().size, out);
  }

  ByteSource& elements() const { return *elements_; }
  const SharedSource& shared_elements() const { return elements_; }

 private:
  TensorReader(TensorInfo info, SharedSource elements);

  TensorInfo info_;
  SharedSource elements_;
};

// What the caller knows of a tensor, for a file that does not say it.
struct ReadHints {
  DType dtype = v1::DTYPE_UNSPECIFIED;
  std::optional<Shape> shape = std::nullopt;
  // Of the file, if it has one. The files that it refers to lie beside it.
  std::optional<std::string> path = std::nullopt;
};

// Writes all the elements of a tensor to `out`, in order, in pieces of any
// number of whole elements. An error it returns is passed on unchanged.
using ElementProducer = absl::FunctionRef<absl::Status(ByteSink& out)>;

// The same for tensor `index` of several. It is called once for each, on the
// calling thread, in the order that the file stores them.
using IndexedProducer =
    absl::FunctionRef<absl::Status(size_t index, ByteSink& out)>;

// Runs `produce`, and fails unless it writes exactly `byte_size` bytes.
absl::Status ProduceExactly(int64_t byte_size, ElementProducer produce,
                            ByteSink& out);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_FORMATS_TENSOR_H_
