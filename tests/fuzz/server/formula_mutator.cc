#include "tests/fuzz/server/formula_mutator.h"

#include <cmath>
#include <cstdint>
#include <deque>
#include <iterator>
#include <limits>
#include <map>
#include <optional>
#include <random>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "core/formula/operators/operator.h"
#include "core/formula/refusal.h"

namespace tensorwell::formula {
namespace {

using google::protobuf::FieldDescriptor;

// The shape of the last node, if the formula seems valid. The first input is
// the result to judge, which no node reads.
std::optional<Shape> ShapeOfLastNode(const v1::Formula& formula) try {
  Graph graph({}, INT64_MAX);
  std::deque<CompiledSpec> tensors;
  std::map<std::string, Expr> values;
  for (int k = 1; k < formula.inputs_size(); ++k) {
    const v1::TensorSpec& spec = formula.inputs(k).operand().spec();
    CompiledSpec& tensor = tensors.emplace_back();
    tensor.shape.assign(spec.shape().begin(), spec.shape().end());
    tensor.type = FindDType(spec.dtype());
    if (tensor.type == nullptr) return std::nullopt;
    values.emplace(formula.inputs(k).name(), graph.Input(tensor));
  }
  std::optional<Shape> shape;
  for (const v1::FormulaNode& node : formula.nodes()) {
    const Operator& row = FindOperator(node.op());
    if (node.args_size() < row.arity.least) return std::nullopt;
    Call call = {graph, node, {}};
    for (const std::string& arg : node.args()) {
      if (!values.contains(arg)) return std::nullopt;
      call.args.push_back(values.at(arg));
    }
    Expr value = row.build(call);
    if (const DTypeInfo* type = FindDType(node.dtype())) {
      value.traits.type = type;
    }
    values.emplace(node.name(), value);
    shape = value.shape();
  }
  return shape;
} catch (const Refusal&) {
  return std::nullopt;
}

class Mutator {
 public:
  explicit Mutator(unsigned seed) : random_(seed) {}

  bool OneIn(int chances) { return Below(chances) == 0; }

  void Change(v1::CheckRequest& request) {
    v1::Formula& formula = *request.mutable_formula();
    while (formula.inputs_size() < 2) AddInput(formula);
    if (OneIn(8)) return ChangeOptions(*request.mutable_options());
    if (OneIn(8)) {
      return ChangeTensor(
          *formula.mutable_inputs(Below(formula.inputs_size())));
    }
    if (OneIn(4)) AddInput(formula);
    if (formula.nodes().empty() || OneIn(2)) {
      formula.add_nodes();
      return ChangeNode(formula, formula.nodes_size() - 1);
    }
    ChangeNode(formula, Below(formula.nodes_size()));
  }

 private:
  int Below(size_t end) { return static_cast<int>(random_() % end); }

  template <typename Choices>
  auto AnyOf(const Choices& choices) {
    return *std::next(std::begin(choices), Below(std::size(choices)));
  }

  // Few values, so that shapes often agree. Some need several tiles.
  int64_t Integer() {
    constexpr int64_t kUsual[] = {-1, 0, 1, 1, 1, 2, 2, 3, 3, 40, 300};
    constexpr int64_t kExtreme[] = {
        INT64_MIN, -(int64_t{1} << 40), -300,     -2, 1 << 20, (1 << 20) + 1,
        1LL << 32, int64_t{1} << 40,    INT64_MAX};
    return OneIn(16) ? AnyOf(kExtreme) : AnyOf(kUsual);
  }

  double Real() {
    constexpr double kReals[] = {0,
                                 1,
                                 2,
                                 -1,
                                 0.5,
                                 1e-5,
                                 1e-40,
                                 1e300,
                                 0x1p53,
                                 -HUGE_VAL,
                                 std::numeric_limits<double>::quiet_NaN()};
    return AnyOf(kReals);
  }

  DType Type() {
    constexpr DType kUsual[] = {v1::FLOAT32, v1::BFLOAT16, v1::FLOAT64,
                                v1::INT32};
    return OneIn(3) ? AnyOf(AllDTypes()).dtype : AnyOf(kUsual);
  }

  void AddInput(v1::Formula& formula) {
    v1::Formula::Input& input = *formula.add_inputs();
    input.set_name(absl::StrCat("x", formula.inputs_size()));
    ChangeTensor(input);
  }

  void ChangeTensor(v1::Formula::Input& input) {
    v1::TensorSpec& spec = *input.mutable_operand()->mutable_spec();
    spec.Clear();
    spec.set_dtype(Type());
    for (int rank = Below(5); rank > 0; --rank) spec.add_shape(Integer());
    if (OneIn(4)) {
      spec.mutable_constant();
    } else if (!InfoOf(spec.dtype()).is_float()) {
      spec.mutable_bernoulli()->set_p(0.5);
    } else if (OneIn(3)) {
      spec.mutable_specials()->set_rate(0.2);
    }
  }

  void ChangeOptions(v1::CheckOptions& options) {
    options.Clear();
    options.set_rounding(static_cast<v1::CheckOptions::Rounding>(Below(4)));
    options.set_input_precision(
        static_cast<v1::CheckOptions::Precision>(Below(4)));
    options.set_flush_to_zero(OneIn(4));
    if (OneIn(4)) options.set_accumulate(Type());
    if (OneIn(3)) options.set_sample(Integer());
  }

  void ChangeNode(v1::Formula& formula, int number) {
    // Most operators have no fields, and most of those share one primitive.
    const Operator* row = nullptr;
    while (row == nullptr || (row->fields.empty() && OneIn(2))) {
      row = &std::next(AllOperators().begin(), Below(AllOperators().size()))
                 ->second;
    }
    v1::FormulaNode node;
    node.set_name(absl::StrCat("n", number));
    node.set_op(std::string(row->name));
    if (OneIn(4)) node.set_dtype(Type());
    while (node.args_size() < row->arity.least ||
           (node.args_size() < row->arity.most && OneIn(2))) {
      node.add_args(
          number > 0 && !OneIn(3)
              ? formula.nodes(OneIn(3) ? Below(number) : number - 1).name()
              : formula.inputs(1 + Below(formula.inputs_size() - 1)).name());
    }
    const int length = 1 + Below(3);
    for (const absl::string_view name :
         absl::StrSplit(row->fields, ' ', absl::SkipEmpty())) {
      if (!OneIn(3)) SetField(node, std::string(name), length);
    }
    *formula.mutable_nodes(number) = std::move(node);
  }

  void SetField(v1::FormulaNode& node, const std::string& name, int length) {
    const FieldDescriptor* field =
        v1::FormulaNode::GetDescriptor()->FindFieldByName(name);
    const auto& reflection = *v1::FormulaNode::GetReflection();
    if (field->is_repeated()) {
      for (int left = name == "pads" ? 2 * length : length; left > 0; --left) {
        reflection.AddInt64(&node, field, Integer());
      }
    } else if (field->type() == FieldDescriptor::TYPE_INT64) {
      reflection.SetInt64(&node, field, Integer());
    } else if (field->type() == FieldDescriptor::TYPE_DOUBLE) {
      reflection.SetDouble(&node, field, Real());
    } else {
      reflection.SetBool(&node, field, true);
    }
  }

  std::minstd_rand random_;
};

}  // namespace

void Mutate(v1::CheckRequest& request, unsigned seed) {
  Mutator mutator(seed);
  for (int attempt = 0; attempt < 30; ++attempt) {
    v1::CheckRequest changed = request;
    mutator.Change(changed);
    v1::Formula& formula = *changed.mutable_formula();
    if (const std::optional<Shape> shape = ShapeOfLastNode(formula)) {
      v1::Formula::Input& actual = *formula.mutable_inputs(0);
      *actual.mutable_operand()->mutable_spec()->mutable_shape() = {
          shape->begin(), shape->end()};
      formula.clear_results();
      v1::Formula::Result& result = *formula.add_results();
      result.set_actual(actual.name());
      result.set_expected(formula.nodes().rbegin()->name());
    } else if (!mutator.OneIn(32)) {
      continue;
    }
    request = std::move(changed);
    return;
  }
}

}  // namespace tensorwell::formula
