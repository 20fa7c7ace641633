#include "client/models/onnx/realistic_inputs.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "client/cpp/derived.h"
#include "client/models/onnx/input_names.h"
#include "client/models/onnx/simple_specs.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

template <typename T>
std::optional<T> MarkOf(const Dataflow::Marks<T>& marks,
                        absl::string_view value) {
  const auto found = marks.find(value);
  return found == marks.end() ? std::nullopt : std::optional(found->second);
}

InputChoice Throughout(int64_t value, std::string doubt = "") {
  return {ConstantSpec(static_cast<double>(value)), std::move(doubt)};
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
  InputChooser(const GraphFacts& facts, const Shapes& shapes,
               const Dataflow::Marks<Demand>& demands,
               const ShapedInputs& shaped)
      : demands_(demands),
        shaped_(shaped),
        ranges_(IdRangesOf(facts, shapes)),
        open_masks_(OpenMasksOf(facts)) {
    for (const TensorInfo& input : shaped.inputs)
      kinds_.push_back(KindOfInput(input));
    FindBags(facts.flow());
  }

  InputChoice Choose(size_t index, bool has_float_strategy) const {
    const TensorInfo& input = shaped_.inputs[index];
    if (input.dtype == v1::DTYPE_UNSPECIFIED) return {};
    const DTypeInfo& type = InfoOf(input.dtype);
    const InputKind kind = kinds_[index];
    const Demand demand =
        MarkOf(demands_, input.name).value_or(Demand{InputRole::kData, ""});
    const auto is = [&](InputRole role, InputKind named) {
      // An operator that knows the input for a length or a mask overrules its
      // name.
      return demand.role == role ||
             (kind == named && demand.role < InputRole::kPositions);
    };
    const std::optional<DecodeStep>& step = shaped_.step;

    if (kind == InputKind::kCacheSwitch && step)
      return Throughout(step->past > 0 ? 1 : 0);
    if (InputChoice mask = Mask(input, kind, demand.role); mask.spec)
      return mask;
    if (type.is_float() && kind == InputKind::kPast && !has_float_strategy) {
      v1::TensorSpec normal;
      normal.mutable_normal();
      return {normal};
    }
    if (!type.is_integer()) return {};
    if (const auto bags = MarkOf(bags_, input.name))
      return Offsets(input, *bags);
    if (is(InputRole::kPositions, InputKind::kPositions))
      return Positions(input);
    if (step) {
      const int64_t total = step->past + step->tokens;
      if (demand.role == InputRole::kLastPositions)
        return Throughout(total - 1);
      if (is(InputRole::kTotalLength, InputKind::kTotalLength))
        return Throughout(total);
      if (is(InputRole::kPastLength, InputKind::kPastLength))
        return Throughout(step->past);
    }
    if (demand.role == InputRole::kLengths && demand.table_size >= 0) {
      return Throughout(demand.table_size);
    }
    if (const auto range = MarkOf(ranges_, input.name))
      return Ids(type, *range);
    if (is(InputRole::kLengths, InputKind::kLengths)) return Lengths(input);
    if (kind == InputKind::kOffsets && input.shape.size() == 1 &&
        input.shape[0] > 1) {
      const TensorInfo* ids = PartnerOf(input, /*of_bags=*/true);
      if (ids != nullptr)
        return Offsets(input, {ids->shape[0], /*has_end=*/true});
    }
    if (demand.role >= InputRole::kPastLength &&
        demand.role <= InputRole::kLastPositions) {
      return Throughout(1, absl::StrCat("is a length for ", demand.op_type,
                                        ", and is 1 since no inputs were "
                                        "recognised as tokens and a past"));
    }
    return {};
  }

 private:
  // What the offsets of bags cut up.
  struct Bags {
    int64_t ids;
    bool has_end;  // Whether the last offset ends the last bag.
  };

  // Offsets are an input that gives a Slice of another its starts and its ends.
  void FindBags(const Dataflow& flow) {
    Dataflow::Seeds<const TensorInfo*> vectors;
    for (const TensorInfo& input : shaped_.inputs) {
      if (input.shape.size() == 1) vectors.emplace_back(input.name, &input);
    }
    const auto origins = flow.SpreadForward(vectors, PassesValues);
    Dataflow::Marks<bool> extended;
    for (const Operation& operation : flow.operations()) {
      const auto first = MarkOf(origins, operation.Input(0));
      if (first && operation.type == "Concat") extended[(*first)->name] = true;
    }
    for (const Operation& operation : flow.operations()) {
      const auto ids = MarkOf(origins, operation.Input(0));
      const auto offsets = MarkOf(origins, operation.Input(1));
      if (operation.type == "Slice" && ids && offsets && ids != offsets &&
          offsets == MarkOf(origins, operation.Input(2))) {
        const std::string& name = (*offsets)->name;
        bags_.try_emplace(name,
                          Bags{(*ids)->shape[0], !extended.contains(name)});
      }
    }
  }

  InputChoice Mask(const TensorInfo& input, InputKind kind,
                   InputRole role) const {
    const DTypeInfo& type = InfoOf(input.dtype);
    if (role == InputRole::kScoreMask)
      return Throughout(type.is_float() ? 0 : 1);
    // In place of a mask, ONNX Runtime's attention takes a length per sequence.
    if (role == InputRole::kMask)
      return input.shape.size() == 1 ? Lengths(input) : Throughout(1);
    const bool named =
        kind == InputKind::kMask || kind == InputKind::kPaddingMask;
    if (!named && (type.kind != DTypeInfo::kBool || input.shape.empty()))
      return {};
    if (const auto open = MarkOf(open_masks_, input.name))
      return Throughout(*open ? 1 : 0);
    if (kind == InputKind::kPaddingMask) {
      return Throughout(
          0, "is 0 throughout, on the guess from its name that 1 hides");
    }
    return named ? Throughout(1) : InputChoice{};
  }

  static InputChoice Ids(const DTypeInfo& type, IdRange range) {
    // Negative ids are legal where a constant lifts them, but no model sees
    // any.
    const int64_t low =
        range.high > 0 ? std::max<int64_t>(range.low, 0) : range.low;
    if (low < range.high && low >= type.min_integer() &&
        low <= type.max_integer()) {
      return {IntegersSpec(low, range.high)};
    }
    return Throughout(
        0, "is 0 throughout, since no id fits all the tables that it reaches");
  }

  InputChoice Positions(const TensorInfo& input) const {
    const int64_t length = input.shape.empty() ? 1 : input.shape.back();
    const int64_t past = shaped_.step ? shaped_.step->past : 0;
    const std::optional<IdRange> range = MarkOf(ranges_, input.name);
    if (!range) return {CountingRows(input, past)};
    const int64_t lowest = std::max<int64_t>(range->low, 0);
    if (range->high < lowest || range->high - lowest < length) {
      InputChoice choice = Ids(InfoOf(input.dtype), *range);
      choice.doubt =
          absl::StrCat("does not count up, since the model has only ",
                       range->high, " positions");
      return choice;
    }
    const int64_t first = std::clamp(past, lowest, range->high - length);
    InputChoice choice = {CountingRows(input, first)};
    if (first < past) {
      choice.doubt = absl::StrCat(
          "starts at ", first, ", not after the past of ", past,
          ", since the model has only ", range->high, " positions");
    }
    return choice;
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
  InputChoice Lengths(const TensorInfo& input) const {
    const int64_t count = ElementCount(input.shape).value_or(0);
    if (const TensorInfo* data = PartnerOf(input, /*of_bags=*/false)) {
      const auto time = MarkOf(shaped_.time_axes, data->name);
      const bool batch_first =
          data->shape[0] == count || data->shape[1] != count;
      const int64_t steps = data->shape[time.value_or(batch_first ? 1 : 0)];
      if (time || data->shape.size() == 2) return Throughout(steps);
      return Throughout(
          steps, absl::StrCat("is ", steps, " throughout, on the guess that ",
                              Quote(data->name), " has so many steps"));
    }
    const TensorInfo* ids = PartnerOf(input, /*of_bags=*/true);
    if (ids == nullptr || input.shape.size() != 1 || count == 0) {
      return Throughout(
          1, "is 1 throughout, since no input seems to hold its sequences");
    }
    v1::TensorSpec spec;
    spec.mutable_sparse_lengths()->set_total(ids->shape[0]);
    spec.mutable_sparse_lengths()->set_allow_empty(ids->shape[0] < count);
    return {spec};
  }

  static InputChoice Offsets(const TensorInfo& input, Bags bags) {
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

  const Dataflow::Marks<Demand>& demands_;
  const ShapedInputs& shaped_;
  const Dataflow::Marks<IdRange> ranges_;
  const Dataflow::Marks<bool> open_masks_;
  std::vector<InputKind> kinds_;  // One for each input.
  Dataflow::Marks<Bags> bags_;    // By the name of the offsets.
};

}  // namespace

std::vector<InputChoice> ChooseRealisticInputs(
    const GraphFacts& facts, const Shapes& shapes,
    const Dataflow::Marks<Demand>& demands, const ShapedInputs& shaped,
    bool has_float_strategy) {
  const InputChooser chooser(facts, shapes, demands, shaped);
  std::vector<InputChoice> choices;
  choices.reserve(shaped.inputs.size());
  for (size_t i = 0; i < shaped.inputs.size(); ++i) {
    choices.push_back(chooser.Choose(i, has_float_strategy));
  }
  return choices;
}

}  // namespace tensorwell
