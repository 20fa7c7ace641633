#include "client/models/onnx/formula/translator.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "absl/strings/str_split.h"
#include "client/models/onnx/inference.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell::onnx_graph {
namespace {

// With this, sums and products of a few attributes do not overflow.
constexpr int64_t kMostInAttribute = int64_t{1} << 31;

}  // namespace

const onnx::NodeProto& WrittenNode(const Node& node) {
  if (node.proto != nullptr) return *node.proto;
  return node.call != nullptr ? *node.call
                              : onnx::NodeProto::default_instance();
}

std::string Describe(const Node& node) {
  const onnx::NodeProto& written = WrittenNode(node);
  return absl::StrCat(written.name().empty()
                          ? "the node of " + Quote(node.Out().name)
                          : "node " + Quote(written.name()),
                      " (", written.op_type().substr(0, 120), ")");
}

Translator::Translator(const Graph& graph, const Node& node, OwnOutput own,
                       Translated& translated)
    : node(node),
      opset(graph.opset()),
      graph_(graph),
      own_(own),
      translated_(translated) {}

void Translator::Translate(const Graph& graph, const Node& node, OwnOutput own,
                           Translated& translated) {
  Translator t(graph, node, own, translated);
  translated.terms.StartNode();
  absl::Status refusal;
  const auto misfit = [&] {
    return Invalid(Describe(node), ": its inputs and attributes do not fit");
  };
  try {
    t.Run();
  } catch (const absl::Status& thrown) {
    refusal = thrown;
  } catch (const std::out_of_range&) {
    refusal = misfit();
  } catch (const std::bad_optional_access&) {
    refusal = misfit();
  }
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    Value& output = *node.outputs[i];
    absl::StatusOr<Term>& term = translated.values[&output];
    if (!refusal.ok()) {
      term = refusal;
    } else if (i >= t.outputs_.size()) {
      term = Invalid(Describe(node), ": its output ", i, " has no formula");
    } else {
      term = t.outputs_[i];
      if (CountOf(term->shape) >= 0) output.shape = term->shape;
    }
  }
}

void Translator::Run() {
  if (!node.op->translation) Refuse("this operator has no formula");
  node.op->translation(*this);
  for (int i = 0; i < std::ssize(node.inputs); ++i) {
    if (Has(i) && !inputs_read_.contains(i))
      Refuse("its input ", i, " has no formula");
  }
  if (node.type == "If") return;  // Its attributes are its branches.
  for (const onnx::AttributeProto& written : WrittenNode(node).attribute()) {
    if (HasAttribute(written.name()) &&
        !attributes_read_.contains(written.name()))
      Refuse("its attribute ", Quote(written.name()), " has no formula");
  }
}

void Translator::RefuseUnknown(int input, absl::string_view what) {
  if (!Has(input)) Refuse("it lacks input ", input);
  const Value& value = node.In(input);
  const auto found = translated_.values.find(&value);
  if (found == translated_.values.end())
    Refuse("nothing defines its input ", Quote(value.name));
  const absl::Status& cause = found->second.status();
  if (!cause.ok() && value.producer != nullptr) throw absl::Status(cause);
  if (!cause.ok()) Refuse(cause.message());
  Refuse("it needs the ", what, " of ", Quote(value.name),
         " in advance; give that value among the results");
}

Shape Translator::ShapeOf(int input) {
  inputs_read_.insert(input);
  const std::optional<Shape>& shape = node.In(input).shape;
  if (CountOf(shape) < 0) RefuseUnknown(input, "shape");
  return *shape;
}

Term Translator::In(int input) {
  const auto found = translated_.values.find(&node.In(input));
  if (found == translated_.values.end() || !found->second.ok())
    RefuseUnknown(input, "value");
  return found->second->Shaped(ShapeOf(input));
}

std::vector<Term> Translator::Inputs(int first) {
  std::vector<Term> inputs = {In(first)};
  for (int i = first + 1; Has(i); ++i) inputs.push_back(In(i));
  return inputs;
}

std::vector<double> Translator::Numbers(int input,
                                        absl::string_view attribute) {
  if (!Has(input)) {
    const onnx::AttributeProto* list = Read(attribute);
    if (list == nullptr) return {};
    if (list->has_i()) return {static_cast<double>(list->i())};
    if (list->has_f()) return {list->f()};
    std::vector<double> numbers(list->floats().begin(), list->floats().end());
    numbers.insert(numbers.end(), list->ints().begin(), list->ints().end());
    return numbers;
  }
  const std::vector<double>& numbers = node.In(input).numbers;
  if (std::ssize(numbers) != CountOf(In(input).shape) ||
      std::ranges::any_of(numbers, [](double x) { return std::isnan(x); }))
    RefuseUnknown(input, "elements");
  return numbers;
}

Shape Translator::List(int input, absl::string_view attribute) {
  Shape list;
  // Past any extent that a formula can have.
  for (const double number : Numbers(input, attribute))
    list.push_back(std::llround(std::clamp(number, -0x1p40, 0x1p40)));
  return list;
}

const onnx::AttributeProto* Translator::Read(absl::string_view name) {
  attributes_read_.emplace(name);
  return node.Attribute(name);
}

int64_t Translator::Int(absl::string_view name, int64_t fallback) {
  Read(name);
  const int64_t number = node.Int(name, fallback);
  if (number < -kMostInAttribute || number > kMostInAttribute)
    Refuse(name, " (", number, ") is out of range");
  return number;
}

double Translator::Float(absl::string_view name, double fallback) {
  const onnx::AttributeProto* attribute = Read(name);
  return attribute != nullptr ? attribute->f() : fallback;
}

std::string Translator::Text(absl::string_view name,
                             absl::string_view fallback) {
  const onnx::AttributeProto* attribute = Read(name);
  return attribute != nullptr ? attribute->s() : std::string(fallback);
}

Shape Translator::List(absl::string_view name, size_t count, int64_t fallback) {
  Shape list = List(-1, name);
  if (list.empty()) list.assign(count, fallback);
  if (list.size() != count) Refuse(name, " must have ", count, " numbers");
  for (const int64_t number : list) {
    if (std::abs(number) > kMostInAttribute) Refuse(name, " is out of range");
  }
  return list;
}

int64_t Translator::Positive(absl::string_view name, int64_t fallback) {
  const int64_t number = Int(name, fallback);
  if (number < 1) Refuse(name, " must be 1 or more");
  return number;
}

DType Translator::Type(absl::string_view name, DType fallback) {
  const int64_t code = Int(name, 0);
  const DTypeInfo* type =
      FindDType(code == 0 ? fallback : static_cast<int>(code));
  if (type == nullptr || !type->is_real())
    Refuse("a formula has no element type ", code);
  return type->dtype;
}

std::optional<Term> Translator::TensorAttribute(absl::string_view name) {
  const onnx::AttributeProto* attribute = Read(name);
  if (attribute == nullptr) return std::nullopt;
  absl::StatusOr<TensorReader> reader = graph_.Open(attribute->t());
  if (!reader.ok()) Refuse(reader.status().message());
  return translated_.terms.Input(reader->info(), [reader] { return reader; });
}

std::string Translator::Choice(absl::string_view name,
                               absl::string_view choices) {
  const std::vector<absl::string_view> all = absl::StrSplit(choices, ' ');
  std::string chosen = Text(name, all.front());
  if (std::ranges::count(all, absl::string_view(chosen)) == 0)
    Refuse(name, " ", Quote(chosen), " has no formula");
  return chosen;
}

void Translator::Require(absl::string_view name, int64_t only) {
  if (const int64_t number = Int(name, only); number != only)
    Refuse(name, " ", number, " has no formula");
}

void Translator::Ignore(absl::string_view names) {
  for (const absl::string_view name : absl::StrSplit(names, ' ')) Read(name);
}

int64_t Translator::Axis(int64_t axis, int64_t rank) const {
  if (axis < -rank || axis >= rank)
    Refuse("a tensor of ", rank, " axes has no axis ", axis);
  return axis < 0 ? axis + rank : axis;
}

Shape Translator::Inferred(absl::string_view attributes, int output) {
  Ignore(attributes);
  for (int i = 0; i < std::ssize(node.inputs); ++i) {
    if (Has(i)) In(i);
  }
  const std::optional<Shape>& shape = node.Out(output).shape;
  if (CountOf(shape) >= 0) return *shape;
  for (int i = 0; i < std::ssize(node.inputs); ++i) {
    if (IsSetting(node.InputAt(i).role)) Numbers(i);
  }
  Refuse("its inputs and attributes give no shape");
}

Term Translator::Number(double value, DType dtype) {
  return translated_.terms.Apply("constant", {},
                                 {.dtype = dtype, .value = value});
}

Term Translator::Integers(const Shape& numbers) {
  const TensorInfo info = {"", v1::INT64, {std::ssize(numbers)}};
  return translated_.terms.Input(info, [info, numbers] {
    return TensorReader::Create(
        info, MemorySource({reinterpret_cast<const char*>(numbers.data()),
                            numbers.size() * sizeof(int64_t)}));
  });
}

Term Translator::Iota(int64_t count) {
  return Op("cumsum", {Broadcast(Number(1, v1::INT64), {count})},
            {.axes = {0}}) -
         1;
}

Shape AxesFrom(int64_t first, int64_t end) {
  Shape axes;
  for (int64_t axis = first; axis < end; ++axis) axes.push_back(axis);
  return axes;
}

}  // namespace tensorwell::onnx_graph
