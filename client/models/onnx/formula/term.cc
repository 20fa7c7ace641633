#include "client/models/onnx/formula/term.h"

#include <algorithm>
#include <cstring>
#include <set>
#include <string>
#include <utility>

#include "core/base/status.h"

namespace tensorwell::onnx_graph {
namespace {

// Clamps int64 elements to what a formula holds, and says how far they reached.
Terms::Reach ClampIntegers(std::string& elements) {
  constexpr int64_t kMost = (int64_t{1} << 53) - 1;
  Terms::Reach reach = Terms::kWithin;
  for (size_t at = 0; at < elements.size(); at += sizeof(int64_t)) {
    int64_t number = 0;
    std::memcpy(&number, &elements[at], sizeof(number));
    const int64_t clamped = std::clamp(number, -kMost, kMost);
    if (clamped == number) continue;
    const bool is_end = number == INT64_MAX || number <= -INT64_MAX;
    reach = std::max(reach, is_end ? Terms::kEnds : Terms::kBeyond);
    std::memcpy(&elements[at], &clamped, sizeof(clamped));
  }
  return reach;
}

}  // namespace

Term Terms::Input(const TensorInfo& info, Opener open) {
  steps_.push_back({.open = std::move(open)});
  return {this, steps_.size() - 1, info.dtype, info.shape};
}

Term Terms::Apply(absl::string_view op, const std::vector<Term>& args,
                  const Fields& fields) {
  Step& step = steps_.emplace_back(Step{.origin = nodes_});
  DType dtype = fields.dtype;
  for (const Term& arg : args) {
    step.args.push_back(arg.place);
    if (dtype == v1::DTYPE_UNSPECIFIED) dtype = arg.dtype;
  }
  step.node = fields.ToNode(op);
  step.node.set_dtype(dtype);
  return {this, steps_.size() - 1, dtype};
}

// The engine lets each product be rounded, but takes a 1 for an exact mask, so
// the way leads through another number. It stands for no node of the model.
Term Terms::MayBeRounded(const Term& input) {
  const size_t nodes = std::exchange(nodes_, 0);
  const Term product = input * 3 / 3;
  nodes_ = nodes;
  return product;
}

absl::StatusOr<Terms::Extract> Terms::FormulaOf(const Term& actual,
                                                const Term& expected) const {
  std::set<size_t> needed = {actual.place, expected.place};
  // A step's arguments come before it, so this walk meets them all.
  for (auto place = needed.rbegin(); place != needed.rend(); ++place)
    needed.insert(steps_[*place].args.begin(), steps_[*place].args.end());

  const auto name = [&](size_t place) {
    return place == actual.place ? "result" : absl::StrCat(place);
  };
  v1::Formula formula;
  std::set<size_t> origins;
  Reach reach = kWithin;
  Reach of_actual = kWithin;
  for (const size_t place : needed) {
    const Step& step = steps_[place];
    if (!step.open) {
      v1::FormulaNode& node = *formula.add_nodes() = step.node;
      node.set_name(name(place));
      for (const size_t arg : step.args) node.add_args(name(arg));
      if (step.origin != 0) origins.insert(step.origin);
      continue;
    }
    TW_ASSIGN_OR_RETURN(const TensorReader reader, step.open());
    v1::Formula::Input& input = *formula.add_inputs();
    input.set_name(name(place));
    v1::Tensor& tensor = *input.mutable_operand()->mutable_tensor();
    const TensorInfo& info = reader.info();
    tensor.mutable_shape()->Add(info.shape.begin(), info.shape.end());
    tensor.set_dtype(info.dtype);
    TW_ASSIGN_OR_RETURN(
        *tensor.mutable_data(),
        reader.elements().ReadString(0, reader.elements().size()));
    if (info.dtype != v1::INT64) continue;
    const Reach own = ClampIntegers(*tensor.mutable_data());
    Reach& farthest = place == actual.place ? of_actual : reach;
    farthest = std::max(farthest, own);
  }
  // Clamped, any large result would pass for an end of the range.
  if (reach == kEnds) reach = std::max(reach, of_actual);
  v1::Formula::Result& result = *formula.add_results();
  result.set_actual(name(actual.place));
  result.set_expected(name(expected.place));
  return Extract{std::move(formula), origins.size(), reach};
}

Term Binary(absl::string_view op, const TermOrNumber& a, const TermOrNumber& b,
            DType dtype) {
  const Term& some = a.term ? *a.term : b.term.value();
  return Op(op, {a.Beside(some), b.Beside(some)}, {.dtype = dtype});
}

Term operator+(const TermOrNumber& a, const TermOrNumber& b) {
  return Binary("add", a, b);
}
Term operator-(const TermOrNumber& a, const TermOrNumber& b) {
  return Binary("sub", a, b);
}
Term operator*(const TermOrNumber& a, const TermOrNumber& b) {
  return Binary("mul", a, b);
}
Term operator/(const TermOrNumber& a, const TermOrNumber& b) {
  return Binary("div", a, b);
}
Term Less(const TermOrNumber& a, const TermOrNumber& b) {
  return Binary("less", a, b, v1::BOOL);
}
Term Equal(const TermOrNumber& a, const TermOrNumber& b) {
  return Binary("equal", a, b, v1::BOOL);
}

Term Clamp(const Term& x, const TermOrNumber& low, const TermOrNumber& high) {
  return Binary("minimum", Binary("maximum", x, low), high);
}

Term Where(const Term& condition, const TermOrNumber& a,
           const TermOrNumber& b) {
  const Term first = a.Beside(condition);
  const Term second = b.Beside(condition);
  return Op("where", {condition, first, second},
            {.dtype = a.term ? first.dtype : second.dtype});
}

Term CastTo(const Term& x, DType dtype) {
  return x.dtype == dtype ? x : Op("cast", {x}, {.dtype = dtype});
}

Term Reshaped(const Term& x, const Shape& shape) {
  const Term y = Op("reshape", {x}, {.shape = shape});
  return ElementCount(shape).ok() ? y.Shaped(shape) : y;
}

Term Broadcast(const Term& x, const Shape& shape) {
  return Op("broadcast", {x}, {.shape = shape}).Shaped(shape);
}

Term Transposed(const Term& x, const Shape& axes) {
  return Op("transpose", {x}, {.axes = axes});
}

Term Sliced(const Term& x, int64_t axis, int64_t start, int64_t stop) {
  return Op("slice", {x}, {.axes = {axis}, .starts = {start}, .stops = {stop}});
}

Term Taken(const Term& x, int64_t axis, const Term& indices) {
  return Op("take", {x, indices}, {.axes = {axis}});
}

Term AlongAxis(const Term& vector, int64_t axis, int64_t rank) {
  Shape shape(rank, 1);
  shape.at(axis) = -1;
  return Reshaped(vector, shape);
}

}  // namespace tensorwell::onnx_graph
