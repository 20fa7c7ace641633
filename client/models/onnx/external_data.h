// Moving the external data of an ONNX model into one new file.
#ifndef TENSORWELL_CLIENT_MODELS_ONNX_EXTERNAL_DATA_H_
#define TENSORWELL_CLIENT_MODELS_ONNX_EXTERNAL_DATA_H_

#include <onnx/onnx_pb.h>

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "client/io/bytes.h"
#include "client/io/output.h"
#include "client/models/model.h"

namespace tensorwell {

class ExternalData {
 public:
  // Writes the bytes of a tensor, given its old ones.
  using Writer = absl::FunctionRef<absl::Status(
      const onnx::TensorProto& tensor, ByteSource& old_bytes, ByteSink& out)>;

  // Refuses data that is missing or cut short. `model`, read from `path`, must
  // outlive the result.
  static absl::StatusOr<ExternalData> Find(onnx::ModelProto& model,
                                           const std::string& path);

  bool empty() const { return pieces_.empty(); }

  // Adds the data file of the model that will be `output` to the folder of that
  // path, and points the tensors at it.
  absl::Status Move(const std::string& output, Writer write,
                    OutputFolder& folder, Notes& notes);

 private:
  struct Piece {
    onnx::TensorProto* tensor;
    int64_t offset;
    int64_t length;
  };

  // Does nothing for a tensor that holds its own data.
  absl::Status Add(onnx::TensorProto& tensor);

  // Whether the pieces lie in one file without overlapping.
  bool IsOneDisjointFile() const;
  std::string UnusedLocation(const std::string& output) const;

  std::string model_path_;
  std::set<std::string> locations_;
  std::vector<Piece> pieces_;  // In order of offset.
};

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_MODELS_ONNX_EXTERNAL_DATA_H_
