// Which operators make and use each value of an ONNX model.
#ifndef TENSORWELL_CLIENT_MODELS_ONNX_DATAFLOW_H_
#define TENSORWELL_CLIENT_MODELS_ONNX_DATAFLOW_H_

#include <onnx/onnx_pb.h>

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace tensorwell {

// The domain of ONNX Runtime's own operators.
inline constexpr absl::string_view kRuntimeDomain = "com.microsoft";

// A node. Its values have scoped names; an omitted one is empty.
struct Operation {
  const onnx::AttributeProto* Attribute(absl::string_view name) const;
  int64_t IntAttribute(absl::string_view name, int64_t fallback) const;
  std::vector<int64_t> IntsAttribute(absl::string_view name) const;

  // These two are empty for an index that the node does not have.
  absl::string_view Input(int index) const;
  absl::string_view Output() const;  // The first.

  absl::string_view type;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  const onnx::NodeProto* node = nullptr;
};

// All graphs and functions of a model as one list of operations. A value that
// is handed into or out of a function or a subgraph passes through an Identity.
class Dataflow {
 public:
  // Whether something may travel between input `index` and the outputs.
  using Passes = absl::FunctionRef<bool(const Operation&, int index)>;
  template <typename T>
  using Marks = absl::flat_hash_map<std::string, T>;
  template <typename T>
  using Seeds = std::vector<std::pair<std::string, T>>;

  // An input or an output of an operation.
  struct Port {
    size_t operation;
    int index;
  };
  // With kRespected, an operator that is neither ONNX's nor ONNX Runtime's has
  // an empty type, so that it is not taken for theirs of the same name.
  enum class Domains { kIgnored, kRespected };

  // `model` must outlive the dataflow.
  explicit Dataflow(const onnx::ModelProto& model,
                    Domains domains = Domains::kIgnored);

  const std::vector<Operation>& operations() const { return operations_; }

  // The inputs, outputs and other typed values of all graphs, by scoped name.
  const Seeds<const onnx::ValueInfoProto*>& declared() const {
    return declared_;
  }

  // The inputs of all graphs, whether or not an initializer backs them.
  const std::vector<std::string>& graph_inputs() const { return graph_inputs_; }

  // These two spread each seed's mark to the values that it comes from, or that
  // come from it. Of two marks, the earlier seed's stays. They take linear
  // time.
  template <typename T>
  Marks<T> SpreadBack(const Seeds<T>& seeds, Passes passes) const {
    return Spread(seeds, /*forward=*/false, passes);
  }
  template <typename T>
  Marks<T> SpreadForward(const Seeds<T>& seeds, Passes passes) const {
    return Spread(seeds, /*forward=*/true, passes);
  }

  absl::Span<const Port> ConsumersOf(absl::string_view value) const;

  // Null for an input or an initializer. Of several, the first.
  const Operation* ProducerOf(absl::string_view value) const;

  // These two call `step` on every operation, first to last or last to first,
  // and again while it reports a change, since a function's body is listed
  // after its calls. The number of rounds is bounded.
  using Step = absl::FunctionRef<bool(const Operation&)>;
  void SweepForward(Step step) const { Sweep(/*forward=*/true, step); }
  void SweepBack(Step step) const { Sweep(/*forward=*/false, step); }

 private:
  using Functions =
      absl::flat_hash_map<std::string, const onnx::FunctionProto*>;

  void AddGraph(const onnx::GraphProto& graph, const std::string& scope,
                const Functions& functions);
  void AddNode(const onnx::NodeProto& node, const std::string& scope,
               const Functions& functions);
  void AddSubgraph(const Operation& owner, const onnx::GraphProto& graph,
                   const std::string& scope, const Functions& functions);
  void AddIdentity(const std::string& from, const std::string& to);
  void Add(Operation operation);
  void Sweep(bool forward, Step step) const;

  // For each value reached, the index of the first of `starts` that reaches it.
  Marks<size_t> Reach(const std::vector<absl::string_view>& starts,
                      bool forward, Passes passes) const;

  template <typename T>
  Marks<T> Spread(const Seeds<T>& seeds, bool forward, Passes passes) const {
    std::vector<absl::string_view> starts;
    starts.reserve(seeds.size());
    for (const auto& seed : seeds) starts.push_back(seed.first);
    Marks<T> marks;
    for (const auto& [value, seed] : Reach(starts, forward, passes)) {
      marks.emplace(value, seeds[seed].second);
    }
    return marks;
  }

  Domains domains_;
  std::vector<Operation> operations_;
  Seeds<const onnx::ValueInfoProto*> declared_;
  std::vector<std::string> graph_inputs_;
  Marks<std::vector<Port>> producers_;
  Marks<std::vector<Port>> consumers_;
};

// Passes through operators that keep their first input's layout.
bool PassesLayout(const Operation& operation, int index);

// Passes through operators that only select or rearrange an input's elements.
bool PassesValues(const Operation& operation, int index);

// Passes through every input whose elements, not just its shape or dtype,
// count.
bool PassesElements(const Operation& operation, int index);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_MODELS_ONNX_DATAFLOW_H_
