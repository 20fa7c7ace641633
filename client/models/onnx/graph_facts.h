// What can be known of an ONNX model's values without running it.
#ifndef TENSORWELL_CLIENT_MODELS_ONNX_GRAPH_FACTS_H_
#define TENSORWELL_CLIENT_MODELS_ONNX_GRAPH_FACTS_H_

#include <onnx/onnx_pb.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "client/models/onnx/dataflow.h"
#include "client/models/onnx/model_proto.h"

namespace tensorwell {

// The values that depend on the elements of an input.
Dataflow::Marks<bool> VariableValues(const Dataflow& flow,
                                     const std::vector<StoredTensor>& stored);

// The values from which `settings` are worked out. The search stops at those
// that are `variable`: behind them lie all the weights.
Dataflow::Marks<bool> SourcesOf(const Dataflow::Seeds<bool>& settings,
                                const Dataflow& flow,
                                const Dataflow::Marks<bool>& variable);

// Shapes, axes and indices can come from a float only through such a cast.
bool CastsToInteger(const Operation& operation);

class GraphFacts {
 public:
  // `model` must outlive the facts. External data is read only if `path`, that
  // of the model, is given.
  GraphFacts(onnx::ModelProto& model, std::optional<std::string> path);

  const Dataflow& flow() const { return flow_; }
  const std::vector<StoredTensor>& stored() const { return stored_; }
  const Dataflow::Marks<bool>& variable() const { return variable_; }

  bool IsVariable(absl::string_view value) const {
    return variable_.contains(value);
  }

  // The first elements of a stored tensor; none if it cannot be read.
  std::vector<double> Sample(const onnx::TensorProto& tensor) const;

  // The elements of a small constant. Null for any other value.
  const std::vector<double>* NumbersOf(absl::string_view value) const;

  // The same as integers, which are clamped to 2^53 either way.
  std::optional<std::vector<int64_t>> IntegersOf(absl::string_view value) const;

  // The number that a constant of any size repeats, if it has just one.
  std::optional<double> OnlyNumberOf(absl::string_view value) const;

 private:
  std::optional<std::vector<double>> Fold(const Operation& operation) const;

  const std::optional<std::string> path_;
  const Dataflow flow_;
  const std::vector<StoredTensor> stored_;
  const Dataflow::Marks<bool> variable_;
  Dataflow::Marks<std::vector<double>> numbers_;
};

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_MODELS_ONNX_GRAPH_FACTS_H_
