// Writing the external data of an ONNX model anew.
#ifndef TENSORWELL_CLIENT_MODELS_ONNX_EXTERNAL_DATA_H_
#define TENSORWELL_CLIENT_MODELS_ONNX_EXTERNAL_DATA_H_

#include <onnx/onnx_pb.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "client/io/bytes.h"
#include "client/io/output.h"
#include "client/models/onnx/graph.h"

namespace tensorwell::onnx_graph {

class ExternalData {
 public:
  // Writes the bytes of a tensor, given its old ones.
  using Writer = absl::FunctionRef<absl::Status(
      const onnx::TensorProto& tensor, ByteSource& old_bytes, ByteSink& out)>;

  // Refuses data that is missing or cut short. The model, read from `path`,
  // must outlive the result.
  static absl::StatusOr<ExternalData> Find(const Graph& graph,
                                           const std::string& path);

  bool empty() const { return files_.empty(); }

  // Adds the data of the model that will be `output` to the folder of that
  // path. It goes into one new file, at which the tensors are pointed, unless
  // the model is rewritten in place: then each file is too. It replaces no file
  // that another model of that folder reads.
  absl::Status Move(const std::string& output, Writer write,
                    OutputFolder& folder);

 private:
  struct Piece {
    onnx::TensorProto* tensor;
    int64_t offset;
    int64_t length;
  };

  // Does nothing for a tensor that holds its own data.
  absl::Status Add(onnx::TensorProto& tensor);

  absl::Status WritePiece(const Piece& piece, Writer write,
                          ByteSink& out) const;
  absl::Status RewriteFile(const std::string& location, Writer write,
                           ByteSink& out) const;
  absl::StatusOr<std::string> UnusedLocation(const std::string& output) const;
  absl::Status RewriteInPlace(Writer write, OutputFolder& folder) const;

  std::string model_path_;
  // By location, in order of offset.
  std::map<std::string, std::vector<Piece>> files_;
};

}  // namespace tensorwell::onnx_graph

#endif  // TENSORWELL_CLIENT_MODELS_ONNX_EXTERNAL_DATA_H_
