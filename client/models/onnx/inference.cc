#include "client/models/onnx/inference.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>
#include <vector>

namespace tensorwell::onnx_graph {
namespace {

// The rules compute in doubles, which cannot overflow, and in which NaN stands
// for a number that is not known and spreads to all that depends on it.
using Numbers = std::vector<double>;
using Extents = std::optional<Numbers>;  // Nothing if the rank is not known.
using Axes = std::vector<size_t>;

constexpr double kOpen = std::numeric_limits<double>::quiet_NaN();
constexpr int64_t kMostNumbers = 2 * kMaxRank;  // As many as a Pad has.

bool IsOpen(double number) { return std::isnan(number); }

double Product(absl::Span<const double> numbers) {
  return std::accumulate(numbers.begin(), numbers.end(), 1.0,
                         std::multiplies());
}

Extents ExtentsOf(const Value& value) {
  if (!value.shape) return std::nullopt;
  Numbers extents(value.shape->begin(), value.shape->end());
  std::replace(extents.begin(), extents.end(), double{kOpenExtent}, kOpen);
  return extents;
}

// A list that is an input in new opsets and an attribute in old ones. Empty if
// it is omitted; nothing if not even its length is known.
std::optional<Numbers> ListOf(const Node& node, int index,
                              absl::string_view name = "") {
  const Value& input = node.In(index);
  if (input.name.empty()) {
    const onnx::AttributeProto* list = node.Attribute(name);
    if (list == nullptr) return Numbers();
    if (list->ints_size() > kMostNumbers) return std::nullopt;
    return Numbers(list->ints().begin(), list->ints().end());
  }
  if (!input.numbers.empty()) return input.numbers;
  const int64_t count = CountOf(input.shape);
  if (count < 0 || count > kMostNumbers) return std::nullopt;
  return Numbers(count, kOpen);
}

// Counts negative axes from the end. Nothing if one is open or out of range.
std::optional<Axes> AxesOf(const std::optional<Numbers>& list, size_t rank) {
  if (!list) return std::nullopt;
  Axes axes;
  for (double axis : *list) {
    if (axis < 0) axis += static_cast<double>(rank);
    if (!(axis >= 0 && axis < static_cast<double>(rank))) return std::nullopt;
    axes.push_back(static_cast<size_t>(axis));
  }
  return axes;
}

std::optional<size_t> AxisOf(const Node& node, size_t rank) {
  const auto axes =
      AxesOf(Numbers{static_cast<double>(node.Int("axis", 0))}, rank);
  return axes ? std::optional(axes->front()) : std::nullopt;
}

// Element `index` of a list that may be shorter.
double At(const std::optional<Numbers>& list, size_t index, double fallback) {
  if (!list) return kOpen;
  return index < list->size() ? (*list)[index] : fallback;
}

Extents Broadcast(Extents a, Extents b) {
  if (!a || !b) return std::nullopt;
  if (a->size() < b->size()) std::swap(a, b);
  std::transform(b->rbegin(), b->rend(), a->rbegin(), a->rbegin(),
                 [](double x, double y) {
                   return x == 1 || (IsOpen(x) && y != 1) ? y : x;
                 });
  return a;
}

// In the target, 0 copies an extent and -1 stands for what is left.
Extents Reshaped(const Node& node, const Extents& x) {
  Extents target = ListOf(node, 1, "shape");
  if (!target) return std::nullopt;
  for (size_t axis = 0; axis < target->size(); ++axis) {
    if ((*target)[axis] == 0 && node.Int("allowzero", 0) == 0)
      (*target)[axis] = At(x, axis, kOpen);
  }
  const auto rest = std::find(target->begin(), target->end(), -1);
  if (rest != target->end())
    *rest = x ? -Product(*x) / Product(*target) : kOpen;
  return target;
}

// Drops the listed axes or, with `keep`, leaves them as 1.
Numbers Reduced(const Numbers& x, const Axes& axes, bool keep) {
  Numbers result;
  for (size_t axis = 0; axis < x.size(); ++axis) {
    const bool listed = std::ranges::count(axes, axis) > 0;
    if (!listed || keep) result.push_back(listed ? 1 : x[axis]);
  }
  return result;
}

Extents Unsqueezed(const Node& node, Numbers x) {
  const auto list = ListOf(node, 1, "axes");
  auto axes = AxesOf(list, x.size() + (list ? list->size() : 0));
  if (!axes) return std::nullopt;
  std::ranges::sort(*axes);
  for (const size_t axis : *axes) {
    if (axis > x.size()) return std::nullopt;
    x.insert(x.begin() + static_cast<ptrdiff_t>(axis), 1);
  }
  return x;
}

// The positions that entry `i` of a Slice takes of an axis.
struct SlicedAxis {
  SlicedAxis(const Node& node, size_t i, double extent)
      : step(At(ListOf(node, 4), i, 1)) {
    const double least = step < 0 ? -1 : 0;
    const auto place = [&](double at) {
      if (IsOpen(extent)) return kOpen;
      return std::clamp(at < 0 ? at + extent : at, least, extent + least);
    };
    first = place(At(ListOf(node, 1, "starts"), i, kOpen));
    const double end = place(At(ListOf(node, 2, "ends"), i, kOpen));
    count = std::max(std::ceil((end - first) / step), 0.0);
  }

  double step;
  double first;
  double count;
};

Extents Sliced(const Node& node, Numbers x) {
  auto list = ListOf(node, 3, "axes");
  if (list && list->empty()) {
    list = ListOf(node, 1, "starts");
    if (list) std::iota(list->begin(), list->end(), 0);
  }
  const auto axes = AxesOf(list, x.size());
  if (!axes) return Numbers(x.size(), kOpen);
  for (size_t i = 0; i < axes->size(); ++i)
    x[(*axes)[i]] = SlicedAxis(node, i, x[(*axes)[i]]).count;
  return x;
}

// The output of a convolution or a pooling, with the channels of its input.
Numbers Windowed(const Node& node, Numbers x, const Extents& kernel) {
  const onnx::AttributeProto* padding = node.Attribute("auto_pad");
  const bool same = padding != nullptr && padding->s().starts_with("SAME");
  const auto attribute = [&](absl::string_view name, size_t i, double usual) {
    return At(ListOf(node, -1, name), i, usual);
  };
  for (size_t i = 0; i + 2 < x.size(); ++i) {
    double& extent = x[i + 2];
    const double size = attribute("kernel_shape", i, At(kernel, i + 2, kOpen));
    const double padded = extent + attribute("pads", i, 0) +
                          attribute("pads", i + x.size() - 2, 0);
    const double room = padded - (size - 1) * attribute("dilations", i, 1) - 1;
    const double strides =
        (same ? extent - 1 : room) / attribute("strides", i, 1);
    // Opsets differ on the last window that `ceil_mode` adds.
    extent = node.Int("ceil_mode", 0) != 0 && strides != std::floor(strides)
                 ? kOpen
                 : std::floor(strides) + 1;
  }
  return x;
}

Extents Multiplied(const Numbers& a, const Extents& b) {
  if (!b || a.empty() || b->empty()) return std::nullopt;
  const auto batch = [](const Numbers& x) {
    return Numbers(x.begin(), x.end() - std::min<ptrdiff_t>(2, std::ssize(x)));
  };
  Numbers result = *Broadcast(batch(a), batch(*b));
  if (a.size() > 1) result.push_back(a[a.size() - 2]);
  if (b->size() > 1) result.push_back(b->back());
  return result;
}

// The extents whose values a Shape node gives.
Numbers Measured(const Node& node, const Numbers& x) {
  const int64_t rank = std::ssize(x);
  const auto place = [&](int64_t at) {
    return x.begin() + std::clamp<int64_t>(at < 0 ? at + rank : at, 0, rank);
  };
  const auto first = place(node.Int("start", 0));
  return {first, std::max(first, place(node.Int("end", rank)))};
}

// The rules that need the rank of input 0, whose extents are `x`.
Extents ExtentsAfter(const Node& node, int output, Numbers x) {
  using enum ShapeRule;
  const Extents second = ExtentsOf(node.In(1));
  const std::optional<size_t> axis = AxisOf(node, x.size());
  switch (node.op->shape) {
    case kOfInput0:
      return x;
    case kBroadcast: {
      Extents result = x;
      for (const Value* input : node.inputs)
        result = Broadcast(result, ExtentsOf(*input));
      return result;
    }
    case kExpand:
      return Broadcast(x, ListOf(node, 1));
    case kShape:
      return Numbers{static_cast<double>(Measured(node, x).size())};
    case kFlatten: {
      int64_t split = node.Int("axis", 1);
      if (split < 0) split += std::ssize(x);
      if (split < 0 || split > std::ssize(x)) return std::nullopt;
      const absl::Span<const double> all = x;
      return Numbers{Product(all.first(split)), Product(all.subspan(split))};
    }
    case kSqueeze: {
      const auto axes = AxesOf(ListOf(node, 1, "axes"), x.size());
      if (axes && !axes->empty()) return Reduced(x, *axes, /*keep=*/false);
      if (!axes || IsOpen(Product(x))) return std::nullopt;
      std::erase(x, 1);
      return x;
    }
    case kUnsqueeze:
      return Unsqueezed(node, x);
    case kReduce: {
      auto axes = AxesOf(ListOf(node, 1, "axes"), x.size());
      if (!axes) return std::nullopt;
      if (axes->empty() && node.Int("noop_with_empty_axes", 0) == 0) {
        axes->resize(x.size());
        std::iota(axes->begin(), axes->end(), 0);
      }
      return Reduced(x, *axes, node.Int("keepdims", 1) != 0);
    }
    case kTranspose: {
      const auto order = AxesOf(ListOf(node, -1, "perm"), x.size());
      if (!order) return std::nullopt;
      if (order->empty()) return Numbers(x.rbegin(), x.rend());
      Numbers result;
      for (const size_t from : *order) result.push_back(x[from]);
      return result;
    }
    case kSlice:
      return Sliced(node, x);
    case kSplit: {
      if (!axis) return std::nullopt;
      const double part =
          std::ceil(x[*axis] / static_cast<double>(node.outputs.size()));
      x[*axis] = At(ListOf(node, 1, "split"), output,
                    std::min(part, x[*axis] - part * output));
      return x;
    }
    case kConcat:
      if (!axis) return std::nullopt;
      for (int i = 1; i < std::ssize(node.inputs); ++i)
        x[*axis] += At(ExtentsOf(node.In(i)), *axis, kOpen);
      return x;
    case kGather:
      if (!axis || !second) return std::nullopt;
      x.insert(x.erase(x.begin() + static_cast<ptrdiff_t>(*axis)),
               second->begin(), second->end());
      return x;
    case kTile:
      for (size_t i = 0; i < x.size(); ++i)
        x[i] *= At(ListOf(node, 1), i, kOpen);
      return x;
    case kPad: {
      const auto pads =
          node.In(3).name.empty() ? ListOf(node, 1, "pads") : std::nullopt;
      for (size_t i = 0; i < x.size(); ++i)
        x[i] += At(pads, i, kOpen) + At(pads, i + x.size(), kOpen);
      return x;
    }
    case kMatMul:
      return Multiplied(x, second);
    case kGemm:
      return Numbers{At(x, node.Int("transA", 0) != 0 ? 1 : 0, kOpen),
                     At(second, node.Int("transB", 0) != 0 ? 0 : 1, kOpen)};
    case kConvolution:
      if (x.size() > 1) x[1] = At(second, 0, kOpen);
      return Windowed(node, x, second);
    case kPool:
      return Windowed(node, x, std::nullopt);
    case kGlobalPool:
      for (size_t i = 2; i < x.size(); ++i) x[i] = 1;
      return x;
    default:
      return std::nullopt;
  }
}

Extents OutputExtents(const Node& node, int output) {
  using enum ShapeRule;
  // The further outputs of other operators are statistics, indices and masks.
  if (output > 0 && node.op->shape != kSplit) return std::nullopt;
  const Extents x = ExtentsOf(node.In(0));
  switch (node.op->shape) {
    case kOfInput1:
      return ExtentsOf(node.In(1));
    case kSize:
      return Numbers();
    case kFromInput0:
      return ListOf(node, 0);
    case kReshape:
      return Reshaped(node, x);
    case kRange: {
      const auto number = [&](int i) { return At(ListOf(node, i), 0, kOpen); };
      return Numbers{
          std::max(std::ceil((number(1) - number(0)) / number(2)), 0.0)};
    }
    case kBranches:
      if (node.In(1).shape != node.In(2).shape) return std::nullopt;
      return ExtentsOf(node.In(1));
    default:
      return x ? ExtentsAfter(node, output, *x) : std::nullopt;
  }
}

// The `count` elements of a node's output; none if they cannot be known. Beyond
// one axis, that follows only what exporters do to a list of pads.
Numbers Folded(const Node& node, size_t count) {
  const Operator& op = *node.op;
  // Of an input that has as many elements as the output, or repeats one.
  const auto element = [&](int input, size_t i) {
    const Value& value = node.In(input);
    return value.numbers.size() == count ? value.numbers[i]
                                         : value.only_number.value_or(kOpen);
  };
  const Numbers& x = node.In(0).numbers;
  const auto length = static_cast<double>(x.size());
  const Shape in = x.empty() ? Shape() : *node.In(0).shape;
  const auto flat = [&](double at) {
    return at >= 0 && at < length ? x[static_cast<size_t>(at)] : kOpen;
  };
  const bool slices_rows =
      op.shape == ShapeRule::kSlice && !in.empty() &&
      (in.size() == 1 || ListOf(node, 3, "axes") == Numbers{0});
  Numbers result;
  if (op.shape == ShapeRule::kShape) {
    if (const Extents extents = ExtentsOf(node.In(0)))
      result = Measured(node, *extents);
    return result;
  }
  if (op.shape == ShapeRule::kSize)
    return {Product(ExtentsOf(node.In(0)).value_or(Numbers{kOpen}))};
  if (op.shape == ShapeRule::kConcat && node.Out().shape->size() == 1) {
    for (int i = 0; i < std::ssize(node.inputs) && result.size() <= count;
         ++i) {
      const Numbers part = ListOf(node, i).value_or(Numbers());
      result.insert(result.end(), part.begin(), part.end());
    }
    return result;
  }
  for (size_t i = 0; i < count; ++i) {
    double y = kOpen;
    if (op.elements == Elements::kConverted ||
        op.elements == Elements::kReshaped || op.shape == ShapeRule::kExpand) {
      y = element(0, i);
    } else if (op.shape == ShapeRule::kGather && in.size() == 1) {
      y = flat(element(1, i) < 0 ? element(1, i) + length : element(1, i));
    } else if (op.shape == ShapeRule::kRange) {
      y = element(0, i) + element(2, i) * static_cast<double>(i);
    } else if (slices_rows) {
      const SlicedAxis rows(node, 0, static_cast<double>(in[0]));
      const auto width = static_cast<size_t>(length) / in[0];
      const size_t row = i / width;
      y = flat((rows.first + rows.step * static_cast<double>(row)) *
                   static_cast<double>(width) +
               static_cast<double>(i % width));
    } else if (op.shape == ShapeRule::kTranspose && in.size() == 2 &&
               ListOf(node, -1, "perm") != Numbers{0, 1}) {
      const size_t column = i / in[0];
      y = flat(static_cast<double>(i % in[0] * in[1] + column));
    } else if (op.elements == Elements::kChosen && !IsOpen(element(0, i)) &&
               op.shape == ShapeRule::kBroadcast) {
      y = element(element(0, i) != 0 ? 1 : 2, i);
    } else if (op.unary != nullptr && !IsOpen(element(0, i))) {
      y = op.unary(element(0, i));
    } else if (op.binary != nullptr && node.inputs.size() == 2 &&
               !IsOpen(element(0, i)) && !IsOpen(element(1, i))) {
      y = op.binary(element(0, i), element(1, i));
    }
    result.push_back(y);
  }
  return result;
}

// A number as a node's output holds it.
double AsOutput(const Node& node, double number) {
  const DTypeInfo* type = node.CastType();
  if (type != nullptr && type->kind == DTypeInfo::kBool && !IsOpen(number))
    return number != 0 ? 1 : 0;
  return node.Out().is_whole ? std::trunc(number) : number;
}

bool GivesWholeNumbers(const Node& node) {
  if (const DTypeInfo* type = node.CastType()) return !type->is_float();
  if (node.type == "CastLike" || node.op->elements == Elements::kChosen)
    return node.In(1).is_whole;
  return node.op->shape == ShapeRule::kShape ||
         node.op->shape == ShapeRule::kSize || node.In(0).is_whole;
}

void SetNumbers(Numbers numbers, Value& value) {
  if (std::ssize(numbers) != CountOf(value.shape) ||
      std::ranges::all_of(numbers, IsOpen))
    return;
  if (std::ranges::count(numbers, numbers.front()) == std::ssize(numbers))
    value.only_number = numbers.front();
  value.numbers = std::move(numbers);
}

}  // namespace

int64_t CountOf(const std::optional<Shape>& shape) {
  if (!shape || std::ranges::count(*shape, kOpenExtent) > 0) return kOpenExtent;
  return ElementCount(*shape).value_or(kOpenExtent);
}

int64_t TableSize(const Port& port) {
  const Node& node = *port.node;
  const Input ids = node.InputAt(port.index);
  const Shape shape = node.In(ids.table).shape.value_or(Shape());
  const int64_t rank = std::ssize(shape);
  int64_t first = 0;
  int64_t count = 1;
  if (ids.role == Role::kIdsOfClasses) {
    first = 1;
  } else if (ids.role == Role::kLengths) {
    first = node.Int("layout", 0);
  } else if (ids.role == Role::kIdsOnAxis) {
    first = node.Int("axis", 0);
    if (first < 0) first += rank;
  } else if (ids.role == Role::kIdsOnLeadingAxes) {
    first = std::clamp<int64_t>(node.Int("batch_dims", 0), 0, rank);
    const Shape tuples = node.In(port.index).shape.value_or(Shape());
    count = !tuples.empty() && tuples.back() > 0 ? tuples.back() : rank - first;
  }
  if (first < 0 || first >= rank || count > rank - first) return kOpenExtent;
  return *std::min_element(shape.begin() + first,
                           shape.begin() + first + count);
}

void Inference::SetInput(const Shape& shape, Value& input) {
  if (shape.size() > kMaxRank || input.declared == nullptr) return;
  input.shape = shape;
  const auto& dims = input.declared->type().tensor_type().shape().dim();
  for (int i = 0; i < dims.size() && i < std::ssize(shape); ++i) {
    if (dims[i].dim_param().empty()) continue;
    // Exporters may use one symbol for extents that differ.
    int64_t& extent =
        symbols_.emplace(dims[i].dim_param(), shape[i]).first->second;
    if (extent != shape[i]) extent = kOpenExtent;
  }
}

void Inference::SetStored(const onnx::TensorProto& tensor, Value& value) const {
  const DTypeInfo* type = FindDType(tensor.data_type());
  value.is_whole = type != nullptr && !type->is_float();
  if (ElementCount(tensor.dims()).value_or(0) <= kMostNumbers)
    SetNumbers(graph_.Sample(tensor), value);
}

void Inference::SetGiven(const TensorReader& tensor, Value& value) {
  value.shape = tensor.info().shape;
  value.is_whole = !tensor.type().is_float();
  value.numbers.clear();
  value.only_number.reset();
  if (tensor.size() <= kMostNumbers) SetNumbers(SampleOf(tensor), value);
}

void Inference::AddDeclared(Value& value) const {
  if (value.declared == nullptr) return;
  const auto& type = value.declared->type().tensor_type();
  const auto& dims = type.shape().dim();
  if (!type.has_shape() || dims.size() > kMaxRank) return;
  if (!value.shape) value.shape = Shape(dims.size(), kOpenExtent);
  if (std::ssize(*value.shape) != dims.size()) return;
  for (int i = 0; i < dims.size(); ++i) {
    int64_t& extent = (*value.shape)[i];
    if (extent != kOpenExtent) continue;
    const auto symbol = symbols_.find(dims[i].dim_param());
    if (symbol != symbols_.end()) extent = symbol->second;
    if (dims[i].has_dim_value() && dims[i].dim_value() >= 0)
      extent = dims[i].dim_value();
  }
}

void Inference::Infer(const Node& node) const {
  bool varies = false;
  for (int i = 0; i < std::ssize(node.inputs); ++i)
    varies |= node.In(i).is_variable && PassesElements(node, i);
  for (int i = 0; i < std::ssize(node.outputs); ++i) {
    Value& output = *node.outputs[i];
    output.is_variable |= varies;
    output.is_whole = GivesWholeNumbers(node);
    const Extents extents = OutputExtents(node, i);
    if (extents && extents->size() <= kMaxRank) {
      output.shape.emplace();
      for (const double extent : *extents) {
        output.shape->push_back(extent >= 0 && extent <= 0x1p53
                                    ? static_cast<int64_t>(extent)
                                    : kOpenExtent);
      }
    }
    AddDeclared(output);
  }
  if (node.outputs.empty() || !node.op->quantized.tensors.empty()) return;

  Value& output = *node.outputs[0];
  if (node.op->shape == ShapeRule::kFromInput0) {
    const onnx::AttributeProto* filler = node.Attribute("value");
    const Numbers one = filler ? graph_.Sample(filler->t()) : Numbers{0};
    if (one.size() == 1) output.only_number = one[0];
    output.is_whole =
        filler && filler->t().data_type() == onnx::TensorProto::INT64;
  } else if (PassesValues(node, 0) && node.op->shape != ShapeRule::kPad &&
             node.op->elements != Elements::kJoined && node.In(0).only_number &&
             (varies || !output.is_variable)) {
    output.only_number = AsOutput(node, *node.In(0).only_number);
  }
  const int64_t count = CountOf(output.shape);
  // The input of a loop's body varies, although its first value may be known.
  if (count <= 0 || count > kMostNumbers || output.is_variable != varies)
    return;
  Numbers numbers = output.only_number ? Numbers(count, *output.only_number)
                                       : Folded(node, count);
  for (double& number : numbers) number = AsOutput(node, number);
  SetNumbers(std::move(numbers), output);
}

}  // namespace tensorwell::onnx_graph
