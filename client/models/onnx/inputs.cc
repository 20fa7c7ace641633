#include "client/models/onnx/inputs.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "client/cpp/derived.h"
#include "client/models/onnx/graph.h"
#include "client/models/onnx/inference.h"
#include "client/models/onnx/input_demands.h"
#include "client/models/onnx/input_names.h"
#include "client/models/onnx/input_shapes.h"
#include "client/models/onnx/simple_specs.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell::onnx_graph {
namespace {

// One of more elements is data, and no list of sizes or options.
constexpr int64_t kLargestOption = 16;

// With neither a spec nor a question, the plan's strategies fill the input.
struct Choice {
  std::optional<v1::TensorSpec> spec = std::nullopt;
  std::optional<Interval> range = std::nullopt;  // Of its values, where known.
  std::string question = {};                     // Why only a rule can decide.
};

template <typename... Words>
Choice Ask(const Words&... cause) {
  return {.question = absl::StrCat(cause...)};
}

Choice Throughout(int64_t value) {
  const auto number = static_cast<double>(value);
  return {ConstantSpec(number), Interval{number, number}};
}

// Evenly over the whole numbers in `range` that the dtype holds. Nothing if
// there are none.
std::optional<Choice> WholeNumbers(Interval range, const DTypeInfo& type) {
  Interval held = {-0x1p53, 0x1p53};
  if (!type.is_float()) {
    held = Intersection(held, {static_cast<double>(type.min_integer()),
                               static_cast<double>(type.max_integer())});
  }
  const double low = std::ceil(std::max(range.low, held.low));
  const double high = std::floor(std::min(range.high, held.high));
  if (!(low <= high)) return std::nullopt;
  if (low == high) return Throughout(static_cast<int64_t>(low));
  return Choice{
      IntegersSpec(static_cast<int64_t>(low), static_cast<int64_t>(high) + 1),
      Interval{low, high}};
}

// The part of `domain` that is as wide as [0, 1] and nearest to it.
Interval NearUnit(Interval domain) {
  if (domain.low >= 0 || domain.high > 0.5) {
    const double low = std::max(domain.low, 0.0);
    return {low, std::min(domain.high, low < 0.5 ? 1 : low + 1)};
  }
  return {std::max(domain.low, domain.high - 1), domain.high};
}

// Each run of the last axis is first, first + 1, and so on.
v1::TensorSpec CountingRows(const TensorInfo& input, int64_t first) {
  const int64_t count = ElementCount(input.shape).value_or(0);
  const int64_t length = input.shape.empty() ? 1 : input.shape.back();
  if (length == 1 || count == 0)
    return ConstantSpec(static_cast<double>(first));
  if (count == length) {
    v1::TensorSpec range;
    range.mutable_range()->set_low(static_cast<double>(first));
    return range;
  }
  v1::TensorSpec lengths = ConstantSpec(static_cast<double>(length));
  lengths.set_dtype(v1::INT64);
  lengths.add_shape(count / length);
  // No strategy adds, but dequantising by a scale of 1 subtracts its zero
  // point.
  v1::TensorSpec zero_point = ConstantSpec(-static_cast<double>(first));
  zero_point.set_dtype(v1::FLOAT64);
  v1::TensorSpec counted =
      derived::Dequantize(derived::Ragged(lengths, v1::Ragged::POSITIONS),
                          ConstantSpec(1), {}, zero_point);
  counted.set_dtype(v1::FLOAT64);
  return derived::Rearrange(derived::Convert(counted, input.dtype),
                            {.view = input.shape});
}

class InputChooser {
 public:
  InputChooser(const Graph& graph, const ShapedInputs& shaped,
               const v1::ModelPlan& plan)
      : graph_(graph), shaped_(shaped), plan_(plan), demands_(graph) {
    for (const TensorInfo& input : shaped.inputs)
      kinds_.push_back(KindOfInput(input));
    FindBags();
  }

  // The first of these that knows the input decides.
  Choice Choose(size_t index) const {
    const TensorInfo& info = shaped_.inputs[index];
    if (info.dtype == v1::DTYPE_UNSPECIFIED)
      return Ask("is not a tensor of a dtype that Tensorwell has");
    const Value& value = graph_.Find(info.name);
    const std::optional<Port> port = MarkOf(demands_.ports, value);
    const Subject input{
        .info = info,
        .type = InfoOf(info.dtype),
        .value = value,
        .kind = kinds_[index],
        .port = port.value_or(Port{}),
        .role = port ? port->node->InputAt(port->index).role : Role::kData};
    for (const auto rule :
         {&InputChooser::AsMask, &InputChooser::AsPartOfSequences,
          &InputChooser::AsIds, &InputChooser::AsLengthsByName,
          &InputChooser::AsSetting, &InputChooser::AsOption,
          &InputChooser::WithinDomain}) {
      if (std::optional<Choice> choice = (this->*rule)(input)) return *choice;
    }
    return Free(input);
  }

 private:
  // An input, and the port that asks most of it.
  struct Subject {
    // An operator that knows it for a length or a mask overrules its name.
    bool Is(Role used, InputKind named) const {
      return role == used || (kind == named && !DescribesSequences(role));
    }
    absl::string_view reader() const { return port.node->type; }

    const TensorInfo& info;
    const DTypeInfo& type;
    const Value& value;
    InputKind kind;
    Port port;
    Role role;
  };

  // What the offsets of bags cut up.
  struct Bags {
    int64_t ids;
    bool has_end;  // Whether the last offset ends the last bag.
  };

  // Offsets are an input that gives a Slice of another its starts and its ends.
  void FindBags() {
    Marks<const Value*> origins;
    for (const TensorInfo& input : shaped_.inputs) {
      const Value& value = graph_.Find(input.name);
      if (input.shape.size() == 1 && value.shape) origins[&value] = &value;
    }
    origins = graph_.SpreadForward(std::move(origins), PassesValues);
    Marks<bool> extended;
    for (const Node* node : graph_.nodes()) {
      const auto first = MarkOf(origins, node->In(0));
      const auto offsets = MarkOf(origins, node->In(1));
      if (first && node->type == "Concat") extended[*first] = true;
      if (node->type == "Slice" && first && offsets && first != offsets &&
          offsets == MarkOf(origins, node->In(2))) {
        bags_.emplace(*offsets, Bags{CountOf((*first)->shape),
                                     !extended.contains(*offsets)});
      }
    }
  }

  std::optional<Choice> AsMask(const Subject& input) const {
    if (input.kind == InputKind::kCacheSwitch && shaped_.step)
      return Throughout(shaped_.step->past > 0 ? 1 : 0);
    if (input.role == Role::kScoreMask)
      return Throughout(input.type.is_float() ? 0 : 1);
    // In place of a mask, ONNX Runtime's attention takes a length per sequence.
    if (input.role == Role::kMask)
      return input.info.shape.size() == 1 ? Lengths(input.info) : Throughout(1);
    const bool named =
        input.kind == InputKind::kMask || input.kind == InputKind::kPaddingMask;
    if (!named &&
        (input.type.kind != DTypeInfo::kBool || input.info.shape.empty()))
      return std::nullopt;
    if (const auto open = MarkOf(demands_.open_masks, input.value))
      return Throughout(*open ? 1 : 0);
    if (input.kind == InputKind::kPaddingMask)
      return Ask("is a mask, and the graph does not show whether 0 or 1 hides");
    return named ? std::optional(Throughout(1)) : std::nullopt;
  }

  std::optional<Choice> AsPartOfSequences(const Subject& input) const {
    if (!input.type.is_integer()) return std::nullopt;
    if (const auto bags = MarkOf(bags_, input.value))
      return Offsets(input.info, *bags);
    if (input.Is(Role::kPositions, InputKind::kPositions))
      return Positions(input);
    if (input.role == Role::kLengths && TableSize(input.port) >= 0)
      return Throughout(TableSize(input.port));
    const bool is_past = input.Is(Role::kPastLength, InputKind::kPastLength);
    const bool is_total = input.Is(Role::kTotalLength, InputKind::kTotalLength);
    if (!is_past && !is_total && input.role != Role::kLastPositions)
      return std::nullopt;
    if (!shaped_.step)
      return Ask("counts tokens, but no inputs are known as tokens and a past");
    const auto [past, tokens] = *shaped_.step;
    return Throughout(is_past ? past : past + tokens - (is_total ? 0 : 1));
  }

  std::optional<Choice> AsIds(const Subject& input) const {
    std::optional<Interval> range = MarkOf(demands_.ids, input.value);
    if (!range && !IsIds(input.role)) return std::nullopt;
    if (!range)
      return Ask("holds ids for ", input.reader(),
                 ", into a table of unknown size");
    // Negative ids are legal where a constant lifts them, but no model sees
    // any.
    if (range->high >= 0) range->low = std::max(range->low, 0.0);
    // A float is scaled before it is cut to an id.
    if (input.type.is_float() && !IsIds(input.role) && range->low < range->high)
      return Choice{IntervalSpec(range->low, range->high), range};
    return WholeNumbers(*range, input.type)
        .value_or(
            Ask("holds ids, but none fits all the tables that it reaches"));
  }

  std::optional<Choice> AsLengthsByName(const Subject& input) const {
    const TensorInfo& info = input.info;
    if (input.type.is_integer() &&
        input.Is(Role::kLengths, InputKind::kLengths))
      return Lengths(info);
    if (input.kind != InputKind::kOffsets || info.shape.size() != 1 ||
        info.shape[0] <= 1)
      return std::nullopt;
    const TensorInfo* ids = PartnerOf(info, /*of_bags=*/true);
    if (ids == nullptr) return std::nullopt;
    return Offsets(info, {.ids = ids->shape[0], .has_end = true});
  }

  std::optional<Choice> AsSetting(const Subject& input) const {
    if (!IsSetting(input.role)) return std::nullopt;
    if (input.role == Role::kSettingZero) return Throughout(0);
    if (input.role == Role::kSettingOne) return Throughout(1);
    if (input.role == Role::kAxes) {
      v1::TensorSpec counting;
      counting.mutable_range();
      return Choice{counting};
    }
    const Shape sliced = input.port.node->In(0).shape.value_or(Shape());
    if (input.role == Role::kEnds && !sliced.empty() &&
        std::ranges::min(sliced) >= 0)
      return Throughout(std::ranges::max(sliced));
    // The model may declare the shape that the input is to give.
    const std::optional<Shape>& shape = input.port.node->Out().shape;
    if (input.role == Role::kOutputShape && CountOf(shape) > 0 &&
        &input.port.node->In(input.port.index) == &input.value &&
        input.info.shape == Shape{std::ssize(*shape)}) {
      v1::TensorSpec spec;
      v1::Tensor& extents =
          *spec.mutable_convert()->mutable_of()->mutable_tensor();
      extents.add_shape(std::ssize(*shape));
      extents.mutable_ints()->Add(shape->begin(), shape->end());
      return Choice{spec};
    }
    return Ask("is a setting of ", input.reader(),
               ", and the graph does not show a valid one");
  }

  // A few numbers that steer the graph, such as a sample rate or a size.
  std::optional<Choice> AsOption(const Subject& input) const {
    const int64_t count = CountOf(input.value.shape);
    if (count > kLargestOption || input.type.kind == DTypeInfo::kBool)
      return std::nullopt;
    const auto equals = MarkOf(demands_.equals, input.value);
    if (count == 1 && equals && input.type.is_integer()) {
      const double wanted = std::ceil(equals->low);
      if (auto choice = WholeNumbers({wanted, wanted}, input.type))
        return choice;
    }
    const auto steered = MarkOf(demands_.steered, input.value);
    const Shape& shape = input.info.shape;
    const bool is_list = shape.empty() || shape.back() == count;
    if (!steered || (input.type.is_float() && !is_list)) return std::nullopt;
    return Ask(
        (*steered)->type == "If" ? "chooses a branch" : "decides a setting",
        " of ", (*steered)->type,
        ", and the graph does not show how to set it");
  }

  std::optional<Choice> WithinDomain(const Subject& input) const {
    const std::optional<Interval> domain =
        MarkOf(demands_.domains, input.value);
    if (!domain || domain->Contains(Interval{}) || !input.type.is_real() ||
        input.type.kind == DTypeInfo::kBool)
      return std::nullopt;
    const Interval range = NearUnit(*domain);
    if (input.type.is_float() && range.low < range.high &&
        std::isfinite(range.low))
      return Choice{IntervalSpec(range.low, range.high), range};
    return WholeNumbers(
               Intersection(*domain, {range.low, std::ceil(range.low) + 1}),
               input.type)
        .value_or(Ask("has no value in the domains of all the functions that "
                      "it reaches"));
  }

  // The graph asks nothing of it, so the plan's strategies come first.
  Choice Free(const Subject& input) const {
    const DTypeInfo& type = input.type;
    if (type.kind == DTypeInfo::kBool) return {v1::TensorSpec()};
    if (plan_.has_all() ||
        (type.is_integer() ? plan_.has_integers() : plan_.has_floats()))
      return {};
    const int64_t count = CountOf(input.value.shape);
    if (input.kind == InputKind::kQuantity && count <= kLargestOption)
      return Ask(
          "is named as a size or a rate, and the graph does not show how "
          "large");
    if (!type.is_integer()) {
      v1::TensorSpec spec;
      if (input.kind != InputKind::kPast) return {spec, Interval{0, 1}};
      spec.mutable_normal();
      return {spec};
    }
    if (input.role == Role::kDivisor) return *WholeNumbers({1, 9}, type);
    // Bytes are pixels or quantised values.
    if (type.size == 1) return *WholeNumbers({}, type);
    // Wider integers are kinds of some sort, and should meet both outcomes of
    // any comparison.
    Interval range = {0, 1};
    for (const auto* tests : {&demands_.equals, &demands_.thresholds})
      range = Hull(range, MarkOf(*tests, input.value).value_or(range));
    if (count == 1 && range.high > 2)
      return Ask(
          "is compared with a constant, and the graph does not show on which "
          "side it belongs");
    // A test of the sign is no call for negative ones.
    if (range.low == -1) range.low = 0;
    return *WholeNumbers(range, type);
  }

  Choice Positions(const Subject& input) const {
    const Shape& shape = input.info.shape;
    const auto length = static_cast<double>(shape.empty() ? 1 : shape.back());
    const Interval range =
        MarkOf(demands_.ids, input.value).value_or(Interval{});
    const double first =
        std::max(static_cast<double>(shaped_.step ? shaped_.step->past : 0),
                 std::ceil(range.low));
    if (first + length - 1 <= range.high && first <= 0x1p53)
      return {CountingRows(input.info, static_cast<int64_t>(first))};
    return Ask("would count up to ", first + length - 1,
               ", but the model's last position is ", std::floor(range.high),
               ", so --dim must make the sequence shorter");
  }

  // The input that lengths or offsets describe: of those that could be, the one
  // whose name is most like theirs. Bags are cut from a vector of integers.
  const TensorInfo* PartnerOf(const TensorInfo& input, bool of_bags) const {
    constexpr size_t kMostInputs = 4096;  // Each may search among all.
    const TensorInfo* best = nullptr;
    ptrdiff_t best_likeness = -1;
    for (size_t i = 0; i < std::min(kinds_.size(), kMostInputs); ++i) {
      const TensorInfo& other = shaped_.inputs[i];
      if (&other == &input || other.dtype == v1::DTYPE_UNSPECIFIED ||
          (kinds_[i] != InputKind::kOther && kinds_[i] != InputKind::kTokens) ||
          (of_bags
               ? other.shape.size() != 1 || !InfoOf(other.dtype).is_integer()
               : other.shape.size() < 2)) {
        continue;
      }
      const std::string& a = input.name;
      const std::string& b = other.name;
      const ptrdiff_t likeness =
          (std::mismatch(a.begin(), a.end(), b.begin(), b.end()).first -
           a.begin()) +
          (std::mismatch(a.rbegin(), a.rend(), b.rbegin(), b.rend()).first -
           a.rbegin());
      if (likeness <= best_likeness) continue;
      best = &other;
      best_likeness = likeness;
    }
    return best;
  }

  // Every sequence is as long as its tensor, which suits all operators.
  Choice Lengths(const TensorInfo& input) const {
    const int64_t count = ElementCount(input.shape).value_or(0);
    if (const TensorInfo* data = PartnerOf(input, /*of_bags=*/false)) {
      const Shape& shape = data->shape;
      const auto time = shaped_.time_axes.find(data->name);
      if (time != shaped_.time_axes.end())
        return Throughout(shape[time->second]);
      if (shape.size() == 2)
        return Throughout(
            shape[shape[0] == count || shape[1] != count ? 1 : 0]);
      return Ask(
          "holds lengths, and the model does not show along which axis of ",
          Quote(data->name));
    }
    const TensorInfo* ids = PartnerOf(input, /*of_bags=*/true);
    if (ids == nullptr || input.shape.size() != 1 || count == 0)
      return Ask("holds lengths, and no input seems to hold their sequences");
    v1::TensorSpec spec;
    spec.mutable_sparse_lengths()->set_total(ids->shape[0]);
    spec.mutable_sparse_lengths()->set_allow_empty(ids->shape[0] < count);
    return {spec};
  }

  static Choice Offsets(const TensorInfo& input, Bags bags) {
    const int64_t count = input.shape[0];
    if (count <= 1) return Throughout(0);
    // A bag that follows the last offset gets an even share of the ids.
    const int64_t last =
        bags.has_end
            ? bags.ids
            : bags.ids -
                  std::min(bags.ids, std::max<int64_t>(bags.ids / count, 1));
    v1::TensorSpec spec;
    spec.mutable_sparse_offsets()->set_total(last);
    spec.mutable_sparse_offsets()->set_allow_empty(last < count - 1);
    return {spec};
  }

  const Graph& graph_;
  const ShapedInputs& shaped_;
  const v1::ModelPlan& plan_;
  const Demands demands_;
  std::vector<InputKind> kinds_;  // One for each input.
  Marks<Bags> bags_;              // By their offsets.
};

OpenInputs AddInputs(const Graph& graph, const ShapedInputs& shaped,
                     v1::ModelPlan& plan) {
  const InputChooser chooser(graph, shaped, plan);
  std::vector<Choice> choices;
  Marks<Interval> ranges;
  for (size_t i = 0; i < shaped.inputs.size(); ++i) {
    const Choice& choice = choices.emplace_back(chooser.Choose(i));
    if (choice.range)
      ranges[&graph.Find(shaped.inputs[i].name)] = *choice.range;
  }
  const Marks<const Node*> faults = InputsOutOfRange(graph, ranges);

  OpenInputs open;
  for (size_t i = 0; i < choices.size(); ++i) {
    const TensorInfo& input = shaped.inputs[i];
    Choice& choice = choices[i];
    if (const auto node = MarkOf(faults, graph.Find(input.name))) {
      choice = Ask("would give ", (*node)->type, " values that it cannot take");
    }
    v1::ModelTensor& tensor = AddTensor(input, plan);
    if (choice.spec) *tensor.mutable_fill()->mutable_spec() = *choice.spec;
    if (choice.question.empty()) continue;
    tensor.set_keep(true);
    open[input.name] = choice.question;
  }
  return open;
}

}  // namespace
}  // namespace tensorwell::onnx_graph

namespace tensorwell {

absl::StatusOr<OpenInputs> AddOnnxInputs(ByteSource& source,
                                         const std::optional<std::string>& path,
                                         const InputExtents& extents,
                                         v1::ModelPlan& plan, Notes& notes) {
  TW_ASSIGN_OR_RETURN(onnx::ModelProto model, onnx_graph::ParseModel(source));
  TW_ASSIGN_OR_RETURN(const auto shaped,
                      onnx_graph::ShapeInputs(model.graph(), extents, notes));
  TW_ASSIGN_OR_RETURN(const auto graph,
                      onnx_graph::Graph::Of(model, path, shaped.inputs));
  OpenInputs open = onnx_graph::AddInputs(*graph, shaped, plan);
  // A plan with no strategy would be the preset's, which is for weights.
  if (!plan.has_all()) plan.mutable_floats();
  return open;
}

}  // namespace tensorwell
