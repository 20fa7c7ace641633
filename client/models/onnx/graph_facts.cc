#include "client/models/onnx/graph_facts.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "client/formats/onnx_tensor.h"
#include "client/models/onnx/operator_table.h"
#include "core/tensor/element.h"
#include "core/tensor/planned_dtypes.h"

namespace tensorwell {
namespace {

constexpr int64_t kMostSampled = int64_t{1} << 16;
constexpr int64_t kMostFolded = 256;  // Elements of a small constant.

// The numbers of a Constant node that holds no tensor.
std::optional<std::vector<double>> AttributeNumbers(const Operation& constant) {
  for (const onnx::AttributeProto& attribute : constant.node->attribute()) {
    if (attribute.has_i()) return {{static_cast<double>(attribute.i())}};
    if (attribute.has_f()) return {{attribute.f()}};
    std::vector<double> numbers(attribute.ints().begin(),
                                attribute.ints().end());
    numbers.insert(numbers.end(), attribute.floats().begin(),
                   attribute.floats().end());
    if (!numbers.empty()) return numbers;
  }
  return std::nullopt;
}

}  // namespace

Dataflow::Marks<bool> VariableValues(const Dataflow& flow,
                                     const std::vector<StoredTensor>& stored) {
  absl::flat_hash_set<absl::string_view> backed;
  for (const StoredTensor& tensor : stored) backed.insert(tensor.value);
  Dataflow::Seeds<bool> inputs;
  for (const std::string& input : flow.graph_inputs()) {
    if (!backed.contains(input)) inputs.emplace_back(input, true);
  }
  return flow.SpreadForward(inputs, PassesElements);
}

Dataflow::Marks<bool> SourcesOf(const Dataflow::Seeds<bool>& settings,
                                const Dataflow& flow,
                                const Dataflow::Marks<bool>& variable) {
  return flow.SpreadBack(settings, [&](const Operation& operation, int index) {
    // The first output may be one that was omitted.
    const bool varies = variable.contains(operation.outputs.front()) ||
                        variable.contains(operation.outputs.back());
    return PassesLayout(operation, index) ||
           (PassesElements(operation, index) && !varies);
  });
}

bool CastsToInteger(const Operation& operation) {
  if (operation.type != "Cast") return false;
  const DTypeInfo* type =
      FindPlannedDType(static_cast<int>(operation.IntAttribute("to", 0)));
  return type != nullptr && !type->is_float();
}

GraphFacts::GraphFacts(onnx::ModelProto& model, std::optional<std::string> path)
    : path_(std::move(path)),
      flow_(model, Dataflow::Domains::kRespected),
      stored_(StoredTensorsOf(model)),
      variable_(VariableValues(flow_, stored_)) {
  for (const StoredTensor& tensor : stored_) {
    const int64_t count = ElementCount(tensor.proto->dims()).value_or(0);
    if (tensor.value.empty() || count > kMostFolded) continue;
    std::vector<double> numbers = Sample(*tensor.proto);
    if (!numbers.empty())
      numbers_.try_emplace(tensor.value, std::move(numbers));
  }
  flow_.SweepForward([&](const Operation& operation) {
    const absl::string_view output = operation.Output();
    if (output.empty() || numbers_.contains(output) || IsVariable(output)) {
      return false;
    }
    std::optional<std::vector<double>> numbers = Fold(operation);
    if (!numbers || numbers->empty() || std::ssize(*numbers) > kMostFolded) {
      return false;
    }
    numbers_.emplace(output, *std::move(numbers));
    return true;
  });
}

std::optional<std::vector<double>> GraphFacts::Fold(
    const Operation& operation) const {
  if (operation.type == "Constant") return AttributeNumbers(operation);
  const bool joins = operation.type == "Concat";
  if (!joins &&
      !IsOneOf(operation.type, {"Cast", "CastLike", "Flatten", "Identity",
                                "Neg", "Reshape", "Squeeze", "Unsqueeze"})) {
    return std::nullopt;
  }
  std::vector<double> numbers;
  for (int i = 0; i < (joins ? std::ssize(operation.inputs) : 1); ++i) {
    const std::vector<double>* part = NumbersOf(operation.Input(i));
    if (part == nullptr || std::ssize(numbers) > kMostFolded)
      return std::nullopt;
    numbers.insert(numbers.end(), part->begin(), part->end());
  }
  if (operation.type == "Neg") {
    for (double& number : numbers) number = -number;
  }
  return numbers;
}

std::vector<double> GraphFacts::Sample(const onnx::TensorProto& tensor) const {
  const absl::StatusOr<TensorReader> reader = ReadOnnxTensor(tensor, path_);
  if (!reader.ok() || !reader->type().is_real()) return {};
  std::vector<double> numbers(std::min(reader->size(), kMostSampled));
  std::vector<std::byte> bytes(numbers.size() * reader->type().size);
  if (numbers.empty() || !reader->Read(0, absl::MakeSpan(bytes)).ok())
    return {};
  LoadDoubles(bytes.data(), reader->type(), absl::MakeSpan(numbers));
  return numbers;
}

const std::vector<double>* GraphFacts::NumbersOf(
    absl::string_view value) const {
  const auto found = numbers_.find(value);
  return found == numbers_.end() ? nullptr : &found->second;
}

std::optional<std::vector<int64_t>> GraphFacts::IntegersOf(
    absl::string_view value) const {
  const std::vector<double>* numbers = NumbersOf(value);
  if (numbers == nullptr) return std::nullopt;
  std::vector<int64_t> integers;
  for (const double number : *numbers) {
    if (number != std::trunc(number)) return std::nullopt;
    integers.push_back(
        static_cast<int64_t>(std::clamp(number, -0x1p53, 0x1p53)));
  }
  return integers;
}

std::optional<double> GraphFacts::OnlyNumberOf(absl::string_view value) const {
  const auto only = [](const std::vector<double>& numbers) {
    const bool repeats =
        !numbers.empty() && std::count(numbers.begin(), numbers.end(),
                                       numbers.front()) == std::ssize(numbers);
    return repeats ? std::optional(numbers.front()) : std::nullopt;
  };
  constexpr int kMostSteps = 16;
  for (int step = 0; step < kMostSteps; ++step) {
    if (const std::vector<double>* numbers = NumbersOf(value))
      return only(*numbers);
    const Operation* producer = flow_.ProducerOf(value);
    if (producer == nullptr) break;
    if (producer->type == "ConstantOfShape") {
      const onnx::AttributeProto* filler = producer->Attribute("value");
      return filler == nullptr ? 0 : only(Sample(filler->t()));
    }
    if (!IsOneOf(producer->type, {"Cast", "CastLike", "Expand", "Identity",
                                  "Reshape", "Slice", "Tile", "Unsqueeze"})) {
      break;
    }
    value = producer->Input(0);
  }
  return std::nullopt;
}

}  // namespace tensorwell
