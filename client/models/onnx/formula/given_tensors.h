// The files that hold a model's inputs, or a runtime's results.
#ifndef TENSORWELL_CLIENT_MODELS_ONNX_FORMULA_GIVEN_TENSORS_H_
#define TENSORWELL_CLIENT_MODELS_ONNX_FORMULA_GIVEN_TENSORS_H_

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/formats/tensor.h"
#include "client/models/onnx/graph.h"

namespace tensorwell::onnx_graph {

struct GivenTensors {
  // The hints are for a file that does not tell its dtype or shape.
  using Opener = std::function<absl::StatusOr<TensorReader>(const ReadHints&)>;

  std::map<std::string, Opener, std::less<>> by_name;
  std::vector<std::string> unknown;  // Names that the model does not have.
};

// The tensors at `path` that are values of the main graph. `kind` is "input" or
// "output", and `in_order` has the model's of that kind: they are the names of
// tensors that have only a number, as in output_0.pb or NumPy's arr_0.
absl::StatusOr<GivenTensors> FindGivenTensors(
    const Graph& graph, const std::string& path, absl::string_view format_name,
    absl::string_view kind, const std::vector<std::string>& in_order);

}  // namespace tensorwell::onnx_graph

#endif  // TENSORWELL_CLIENT_MODELS_ONNX_FORMULA_GIVEN_TENSORS_H_
