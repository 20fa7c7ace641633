// ONNX's TensorProto, as a .pb file or inside a model.
#ifndef TENSORWELL_CLIENT_FORMATS_ONNX_TENSOR_H_
#define TENSORWELL_CLIENT_FORMATS_ONNX_TENSOR_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "client/formats/tensor.h"
#include "client/io/bytes.h"

namespace onnx {
class TensorProto;
}  // namespace onnx

namespace tensorwell {

// Name, shape and dtype, which is DTYPE_UNSPECIFIED if it is not one of ours.
absl::StatusOr<TensorInfo> OnnxTensorInfo(const onnx::TensorProto& tensor);

// Where a tensor's bytes are, if not in its message.
struct OnnxExternalData {
  std::string location;  // Has passed CheckStaysInside.
  int64_t offset = 0;
  std::optional<int64_t> length;
};

// Nothing for a tensor that holds its own data.
absl::StatusOr<std::optional<OnnxExternalData>> ExternalDataOf(
    const onnx::TensorProto& tensor);

// The external bytes of a tensor of any dtype. `path` is that of the file that
// holds `tensor`.
absl::StatusOr<SharedSource> OpenExternalData(const onnx::TensorProto& tensor,
                                              const std::string& path);

// Reads raw, typed or external data; the last is refused with no `path`. The
// reader does not refer to `tensor`.
absl::StatusOr<TensorReader> ReadOnnxTensor(
    const onnx::TensorProto& tensor, const std::optional<std::string>& path);

// These two replace the data of `tensor`, in whatever form, and keep the rest.
void SetRawData(std::string elements, onnx::TensorProto& tensor);
void SetExternalData(const OnnxExternalData& data, onnx::TensorProto& tensor);

// A .pb file. Raw data stays in `source` until it is read.
absl::StatusOr<TensorReader> ReadOnnxTensorFile(const SharedSource& source,
                                                const ReadHints& hints);

// Refuses a tensor past the 2 GiB that a message can hold.
absl::Status WriteOnnxTensorFile(const TensorInfo& info,
                                 ElementProducer produce, ByteSink& out);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_FORMATS_ONNX_TENSOR_H_
