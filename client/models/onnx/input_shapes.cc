#include "client/models/onnx/input_shapes.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "client/models/onnx/extent_expression.h"
#include "client/models/onnx/graph.h"
#include "client/models/onnx/input_names.h"
#include "client/models/shell_word.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell::onnx_graph {
namespace {

constexpr int64_t kDefaultPast = 16;

// An axis of an input.
struct InputAxis {
  std::string symbol;            // A name or a formula; it may be empty.
  int64_t extent = kOpenExtent;  // If the model or --shape fixes it.
};

struct OpenInput {
  TensorInfo info;
  InputKind kind = InputKind::kOther;
  std::vector<InputAxis> axes = {};
};

// The first few.
std::string Listed(const std::set<std::string>& names,
                   absl::string_view separator) {
  constexpr ptrdiff_t kMost = 12;
  const auto end = std::next(names.begin(), std::min(std::ssize(names), kMost));
  return absl::StrJoin(names.begin(), end, separator) +
         (end == names.end() ? "" : " ...");
}

template <typename Map>
absl::Status CheckApplies(absl::string_view flag, const Map& given,
                          const std::set<std::string>& known) {
  for (const auto& [name, value] : given) {
    if (known.contains(name)) continue;
    std::set<std::string> words;
    for (const std::string& other : known) words.insert(ShellWord(other));
    return Invalid(flag, ": the model's inputs have no ", Quote(name),
                   known.empty() ? "" : "; choose from ", Listed(words, ", "));
  }
  return absl::OkStatus();
}

std::string ShapeFlag(absl::string_view input) {
  return "--shape " + ShellWord(absl::StrCat(input, "=N,..."));
}

class ExtentSolver {
 public:
  ExtentSolver(const onnx::GraphProto& graph, const InputExtents& extents)
      : graph_(graph), extents_(extents), values_(extents.dims) {
    for (const onnx::ValueInfoProto& input : graph.input()) {
      for (const auto& dim : input.type().tensor_type().shape().dim()) {
        declared_.insert(dim.dim_param());
      }
    }
  }

  absl::StatusOr<ShapedInputs> Solve(Notes& notes) {
    TW_RETURN_IF_ERROR(ReadInputs());
    ShapedInputs shaped;
    if (FindDecoder()) shaped.step = FitDecoder();
    shaped.time_axes = FindTimeAxes();
    for (OpenInput& input : inputs_) {
      for (size_t axis = 0; axis < input.axes.size(); ++axis) {
        TW_ASSIGN_OR_RETURN(input.info.shape[axis],
                            Close(input, input.axes[axis]));
      }
      shaped.inputs.push_back(std::move(input.info));
    }
    if (!needed_.empty()) {
      return Invalid("the model leaves extents open; give ",
                     Listed(needed_, " "),
                     R"(, or --dim "*=N" for every open axis)");
    }
    if (!chosen_.empty()) notes.push_back("a decode step, with" + chosen_);
    return shaped;
  }

 private:
  // Checks the flags, and lists the inputs with what is fixed of their axes.
  absl::Status ReadInputs() {
    std::set<std::string> backed;
    for (const auto& tensor : graph_.initializer())
      backed.insert(tensor.name());
    for (const auto& sparse : graph_.sparse_initializer())
      backed.insert(sparse.values().name());
    std::set<std::string> names;
    for (const onnx::ValueInfoProto& input : graph_.input()) {
      if (backed.contains(input.name())) continue;
      if (!names.insert(input.name()).second)
        return Invalid("the model has two inputs named ", Quote(input.name()));
      TW_RETURN_IF_ERROR(ReadInput(input));
    }
    std::set<std::string> symbols = declared_;
    for (const std::string& symbol : declared_) symbols.merge(PartsOf(symbol));
    symbols.insert("*");
    symbols.erase("");
    TW_RETURN_IF_ERROR(CheckApplies("--dim", extents_.dims, symbols));
    return CheckApplies("--shape", extents_.shapes, names);
  }

  absl::Status ReadInput(const onnx::ValueInfoProto& declared) {
    const auto& type = declared.type().tensor_type();
    OpenInput& input = inputs_.emplace_back();
    input.info.name = declared.name();
    if (FindDType(type.elem_type()) == nullptr) return absl::OkStatus();
    input.info.dtype = static_cast<DType>(type.elem_type());
    for (const auto& dim : type.shape().dim()) {
      // Some exporters write an open extent as -1.
      const bool is_fixed = dim.has_dim_value() && dim.dim_value() >= 0;
      input.axes.push_back(
          {dim.dim_param(), is_fixed ? dim.dim_value() : kOpenExtent});
    }
    if (const auto given = extents_.shapes.find(declared.name());
        given != extents_.shapes.end()) {
      if (!type.has_shape()) input.axes.resize(given->second.size());
      TW_RETURN_IF_ERROR(SetShape(given->second, input));
    } else if (!type.has_shape()) {
      needed_.insert(ShapeFlag(declared.name()));
    }
    input.info.shape.resize(input.axes.size());
    input.kind = KindOfInput(input.info);
    return absl::OkStatus();
  }

  // Also gives values to the symbols of the input.
  absl::Status SetShape(const Shape& shape, OpenInput& input) {
    Shape wanted;
    for (const InputAxis& axis : input.axes) {
      const auto named = extents_.dims.find(axis.symbol);
      wanted.push_back(named == extents_.dims.end() ? axis.extent
                                                    : named->second);
    }
    if (!std::ranges::equal(shape, wanted, [](int64_t given, int64_t fixed) {
          return fixed == kOpenExtent || given == fixed;
        })) {
      return Invalid("--shape: input ", Quote(input.info.name), " must fit ",
                     FormatShape(wanted), ", where -1 is free; got ",
                     FormatShape(shape));
    }
    for (size_t i = 0; i < shape.size(); ++i) {
      InputAxis& axis = input.axes[i];
      axis.extent = shape[i];
      if (!axis.symbol.empty()) values_.try_emplace(axis.symbol, shape[i]);
    }
    return absl::OkStatus();
  }

  std::optional<int64_t> ValueOf(const std::string& symbol) const {
    auto found = values_.find(symbol);
    if (found == values_.end()) found = values_.find("*");
    return found == values_.end() ? std::nullopt : std::optional(found->second);
  }

  // Nothing for a name. "batch-size" is one, unless both words are extents.
  std::optional<ExtentExpression> FormulaOf(const std::string& symbol) const {
    std::optional<ExtentExpression> formula = EvaluateExtent(
        symbol, [&](const std::string& part) { return ValueOf(part); });
    if (!formula || formula->symbols.contains(symbol)) return std::nullopt;
    const auto is_extent = [&](const std::string& part) {
      return declared_.contains(part) || extents_.dims.contains(part);
    };
    const bool may_be_name = symbol.find_first_of(" +*(") == std::string::npos;
    if (may_be_name && !std::all_of(formula->symbols.begin(),
                                    formula->symbols.end(), is_extent)) {
      return std::nullopt;
    }
    return formula;
  }

  // The names that a symbol is made of.
  std::set<std::string> PartsOf(const std::string& symbol) const {
    const std::optional<ExtentExpression> formula = FormulaOf(symbol);
    return formula ? formula->symbols : std::set{symbol};
  }

  std::optional<int64_t> ExtentOf(const InputAxis& axis) const {
    if (axis.extent != kOpenExtent) return axis.extent;
    if (values_.contains(axis.symbol)) return ValueOf(axis.symbol);
    const std::optional<ExtentExpression> formula = FormulaOf(axis.symbol);
    return formula ? formula->value : ValueOf(axis.symbol);
  }

  // Notes the flags without which the axis stays open.
  absl::StatusOr<int64_t> Close(const OpenInput& input, const InputAxis& axis) {
    if (const std::optional<int64_t> extent = ExtentOf(axis)) return *extent;
    bool lacks_part = false;
    for (const std::string& part : PartsOf(axis.symbol)) {
      if (ValueOf(part)) continue;
      lacks_part = true;
      needed_.insert(part.empty() ? ShapeFlag(input.info.name)
                                  : "--dim " + ShellWord(part + "=N"));
    }
    if (lacks_part) return kOpenExtent;
    return Invalid(
        "input ", Quote(input.info.name), ": the extent ", Quote(axis.symbol),
        " is no whole number of 0 or more for these values of --dim");
  }

  TimeAxes FindTimeAxes() const {
    std::set<std::string> not_time = {""};
    for (const OpenInput& input : inputs_) {
      if (input.kind == InputKind::kLengths && !input.axes.empty())
        not_time.insert(input.axes[0].symbol);
    }
    const auto is_time = [&](const InputAxis& axis) {
      return !not_time.contains(axis.symbol) &&
             !absl::StrContains(absl::AsciiStrToLower(axis.symbol), "batch");
    };
    TimeAxes axes;
    for (const OpenInput& input : inputs_) {
      if (std::ranges::count_if(input.axes, is_time) != 1) continue;
      axes[input.info.name] =
          std::ranges::find_if(input.axes, is_time) - input.axes.begin();
    }
    return axes;
  }

  // Gives an axis that is still open a default.
  void Choose(InputAxis& axis, int64_t extent) {
    if (ExtentOf(axis)) return;
    if (axis.symbol.empty()) {
      axis.extent = extent;
      return;
    }
    for (const std::string& part : PartsOf(axis.symbol)) {
      if (!values_.try_emplace(part, extent).second) continue;
      absl::StrAppend(&chosen_, " --dim ",
                      ShellWord(absl::StrCat(part, "=", extent)));
    }
  }

  // Makes an axis as long as another, unless a flag names it. Exporters may
  // give one extent several symbols.
  void Follow(InputAxis& axis, const InputAxis& leader) {
    const std::optional<int64_t> extent = ExtentOf(leader);
    if (!extent || axis.extent != kOpenExtent || FormulaOf(axis.symbol)) return;
    if (axis.symbol.empty()) {
      axis.extent = *extent;
    } else {
      values_.try_emplace(axis.symbol, *extent);
    }
  }

  // The axis of a past along which it grows: the only open one but the batch,
  // or else that of [..., tokens, head size].
  InputAxis& GrowingAxis(OpenInput& past) const {
    const std::string& batch = tokens_->axes[0].symbol;
    const auto is_open = [&](const InputAxis& axis) {
      return axis.symbol.empty() ? axis.extent == kOpenExtent
                                 : axis.symbol != batch;
    };
    const auto first = past.axes.begin() + 1;
    return std::count_if(first, past.axes.end(), is_open) == 1
               ? *std::find_if(first, past.axes.end(), is_open)
               : past.axes[past.axes.size() - 2];
  }

  bool FindDecoder() {
    for (OpenInput& input : inputs_) {
      if (input.kind == InputKind::kPast && !IsOfEncoder(input.info))
        pasts_.push_back(&input);
      if (input.kind == InputKind::kTokens && !IsOfEncoder(input.info) &&
          (tokens_ == nullptr ||
           absl::StrContains(input.info.name, "decoder"))) {
        tokens_ = &input;
      }
    }
    return tokens_ != nullptr && !pasts_.empty();
  }

  // The last axes of the masks that cover the decoder's own tokens.
  std::vector<InputAxis*> MaskAxes() {
    std::set<std::string> of_encoder;
    for (const OpenInput& input : inputs_) {
      if (!IsOfEncoder(input.info)) continue;
      for (const InputAxis& axis : input.axes) of_encoder.insert(axis.symbol);
    }
    of_encoder.erase("");
    std::vector<InputAxis*> axes;
    for (OpenInput& input : inputs_) {
      if (input.kind == InputKind::kMask && input.axes.size() >= 2 &&
          !IsOfEncoder(input.info) &&
          !of_encoder.contains(input.axes.back().symbol)) {
        axes.push_back(&input.axes.back());
      }
    }
    return axes;
  }

  // Makes a mask as wide as the past and the tokens together, unless a flag or
  // the model says otherwise. Exporters call that width "total", "past + 1", or
  // even by the name of the tokens' axis.
  void FitMask(InputAxis& mask, const InputAxis& past, const DecodeStep& step) {
    const bool named_as_tokens = mask.symbol == tokens_->axes[1].symbol;
    if (mask.extent != kOpenExtent ||
        (!mask.symbol.empty() && mask.symbol == past.symbol) ||
        (values_.contains(mask.symbol) && !named_as_tokens)) {
      return;
    }
    const std::optional<ExtentExpression> formula = FormulaOf(mask.symbol);
    if (formula && formula->value && formula->value != step.past + 1) return;
    mask.extent = step.past + step.tokens;
    if (!mask.symbol.empty() && !named_as_tokens)
      values_[mask.symbol] = mask.extent;
  }

  std::optional<DecodeStep> FitDecoder() {
    constexpr int64_t kMostTokens = int64_t{1} << 53;
    Choose(tokens_->axes[0], 1);
    Choose(tokens_->axes[1], 1);
    const int64_t tokens = ExtentOf(tokens_->axes[1]).value_or(kOpenExtent);
    const std::vector<InputAxis*> masks = MaskAxes();
    const int64_t given_width =
        masks.empty() ? 0 : ExtentOf(*masks.front()).value_or(0);
    InputAxis& past_axis = GrowingAxis(*pasts_.front());
    Choose(past_axis,
           given_width > tokens ? given_width - tokens : kDefaultPast);
    for (OpenInput* past : pasts_) Follow(GrowingAxis(*past), past_axis);
    DecodeStep step{ExtentOf(past_axis).value_or(kOpenExtent), tokens};
    if (std::min(step.past, tokens) < 0 ||
        std::max(step.past, tokens) > kMostTokens) {
      return std::nullopt;
    }
    for (InputAxis* mask : masks) FitMask(*mask, past_axis, step);
    // A cache of fixed size has room for the new tokens, and its mask says so.
    if (!masks.empty() && ExtentOf(*masks.front()) == step.past) {
      step.past = std::max<int64_t>(step.past - tokens, 0);
    }
    for (OpenInput& input : inputs_) ChooseOthers(input, step);
    return step;
  }

  void ChooseOthers(OpenInput& input, const DecodeStep& step) {
    for (size_t i = 0; i < input.axes.size(); ++i) {
      InputAxis& axis = input.axes[i];
      const std::string symbol = absl::AsciiStrToLower(axis.symbol);
      if (input.kind == InputKind::kPositions && i + 1 == input.axes.size()) {
        Follow(axis, tokens_->axes[1]);
      } else if (absl::StrContains(symbol, "batch") ||
                 (i == 0 &&
                  (symbol.empty() || input.kind != InputKind::kOther))) {
        Follow(axis, tokens_->axes[0]);
      } else if (absl::StrContains(symbol, "total")) {
        Choose(axis, step.past + step.tokens);
      } else if (absl::StrContains(symbol, "seq") ||
                 absl::StrContains(symbol, "len")) {
        Choose(axis, kDefaultPast);
      }
    }
  }

  const onnx::GraphProto& graph_;
  const InputExtents& extents_;
  std::set<std::string> declared_;         // The symbols of all axes.
  std::map<std::string, int64_t> values_;  // By symbol.
  std::string chosen_;                     // The defaults taken, as flags.
  std::set<std::string> needed_;           // The flags that are missing.
  std::vector<OpenInput> inputs_;
  OpenInput* tokens_ = nullptr;
  std::vector<OpenInput*> pasts_;
};

}  // namespace

absl::StatusOr<ShapedInputs> ShapeInputs(const onnx::GraphProto& graph,
                                         const InputExtents& extents,
                                         Notes& notes) {
  return ExtentSolver(graph, extents).Solve(notes);
}

}  // namespace tensorwell::onnx_graph
