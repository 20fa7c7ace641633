// What a translation sees of its node.
//
// A node is refused if its translation leaves an input or an attribute unread,
// so nothing that a later opset adds is passed over. A translation is written
// as arithmetic, and so throws its refusals; `at` and `value` may throw too.
#ifndef TENSORWELL_CLIENT_MODELS_ONNX_FORMULA_TRANSLATOR_H_
#define TENSORWELL_CLIENT_MODELS_ONNX_FORMULA_TRANSLATOR_H_

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "client/models/onnx/formula/term.h"
#include "client/models/onnx/graph.h"

namespace tensorwell::onnx_graph {

// The terms of the values so far, or why they have none.
struct Translated {
  Terms terms;
  Marks<absl::StatusOr<Term>> values;
};

// Such as: node "fc1" (Gemm). For a function's output, it is the call.
std::string Describe(const Node& node);

// The node as the file has it, or the call that it stands for.
const onnx::NodeProto& WrittenNode(const Node& node);

class Translator {
 public:
  using OwnOutput = absl::FunctionRef<std::optional<Term>(DType)>;

  // Adds the outputs of a node whose shapes have been inferred.
  static void Translate(const Graph& graph, const Node& node, OwnOutput own,
                        Translated& translated);

  template <typename... Parts>
  [[noreturn]] void Refuse(const Parts&... parts) const {
    throw absl::InvalidArgumentError(
        absl::StrCat(Describe(node), ": ", parts...));
  }

  bool Has(int input) const { return !node.In(input).name.empty(); }
  bool HasAttribute(absl::string_view name) const {
    return node.Attribute(name) != nullptr;
  }

  Term In(int input);
  // Those from `first` on, up to one that is omitted.
  std::vector<Term> Inputs(int first = 0);
  // `x` plus or times an input, if the node has it.
  Term Plus(const Term& x, int input) { return Has(input) ? x + In(input) : x; }
  Term Times(const Term& x, int input) {
    return Has(input) ? x * In(input) : x;
  }
  Shape ShapeOf(int input);
  int64_t Rank(int input = 0) { return std::ssize(ShapeOf(input)); }
  // What the runtime gave for the first output, where ONNX leaves it a choice.
  std::optional<Term> Own(DType dtype) const { return own_(dtype); }
  void IgnoreInput(int input) { inputs_read_.insert(input); }

  // An input that sets the operator, or the attribute that older opsets have in
  // its place. Empty if there is neither.
  std::vector<double> Numbers(int input, absl::string_view attribute = "");
  Shape List(int input, absl::string_view attribute = "");

  // Attributes. `List` gives `count` times the fallback for one that is absent.
  int64_t Int(absl::string_view name, int64_t fallback);
  double Float(absl::string_view name, double fallback);
  std::string Text(absl::string_view name, absl::string_view fallback);
  Shape List(absl::string_view name, size_t count, int64_t fallback);
  int64_t Positive(absl::string_view name, int64_t fallback = 0);
  DType Type(absl::string_view name, DType fallback);
  std::optional<Term> TensorAttribute(absl::string_view name);
  // One of `choices`, which have spaces between them. The first is the default.
  std::string Choice(absl::string_view name, absl::string_view choices);
  // Refuses any other value than this default.
  void Require(absl::string_view name, int64_t only);
  // Attributes that change nothing, with spaces between them.
  void Ignore(absl::string_view names);

  // An axis of a tensor of `rank`, counted from the front.
  int64_t Axis(int64_t axis, int64_t rank) const;
  int64_t Axis(int64_t fallback) { return Axis(Int("axis", fallback), Rank()); }

  // The shape that inference has worked out for an output, from all inputs and
  // these attributes.
  Shape Inferred(absl::string_view attributes = "", int output = 0);

  Term Number(double value, DType dtype);
  Term Integers(const Shape& numbers);
  // 0, 1, ..., count - 1.
  Term Iota(int64_t count);

  // Sets the next output.
  void Give(const Term& term) { outputs_.push_back(term); }

  const Node& node;
  const int64_t opset;

 private:
  Translator(const Graph& graph, const Node& node, OwnOutput own,
             Translated& translated);

  void Run();
  const onnx::AttributeProto* Read(absl::string_view name);
  // For what is not known of an input.
  [[noreturn]] void RefuseUnknown(int input, absl::string_view what);

  const Graph& graph_;
  OwnOutput own_;
  Translated& translated_;
  std::set<std::string, std::less<>> attributes_read_;
  std::set<int> inputs_read_;
  std::vector<Term> outputs_;
};

// first, first + 1, ..., end - 1.
Shape AxesFrom(int64_t first, int64_t end);

}  // namespace tensorwell::onnx_graph

#endif  // TENSORWELL_CLIENT_MODELS_ONNX_FORMULA_TRANSLATOR_H_
