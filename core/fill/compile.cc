#include "core/fill/compile.h"

#include <google/protobuf/descriptor.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "core/base/details.h"
#include "core/base/float_environment.h"
#include "core/base/status.h"
#include "core/fill/specials.h"
#include "core/fill/strategy.h"
#include "core/tensor/known_fields.h"

namespace tensorwell {
namespace {

const std::vector<Strategy>& AllStrategies() {
  static const auto* const all = [] {
    auto* rows = new std::vector<Strategy>;
    for (const auto table :
         {BasicStrategies(), DistributionStrategies(), LawStrategies(),
          SparseStrategies(), MatrixStrategies()}) {
      rows->insert(rows->end(), table.begin(), table.end());
    }
    return rows;
  }();
  return *all;
}

absl::string_view NameOf(v1::TensorSpec::StrategyCase field) {
  if (field == v1::TensorSpec::STRATEGY_NOT_SET) return "default";
  return v1::TensorSpec::descriptor()->FindFieldByNumber(field)->name();
}

absl::StatusOr<const Strategy*> StrategyOf(const v1::TensorSpec& spec) {
  for (const Strategy& strategy : AllStrategies()) {
    if (strategy.field == spec.strategy_case()) return &strategy;
  }
  return absl::InternalError(absl::StrCat(NameOf(spec.strategy_case()),
                                          " is in no table of strategies"));
}

absl::Status CheckDType(Strategy::Accepts accepts, const DTypeInfo& type) {
  if ((int{accepts} & int{type.kind}) != 0) return absl::OkStatus();
  if (accepts == Strategy::kIntegers) {
    return Invalid(
        "it yields ids or counts, so it needs an integer dtype such as int64, "
        "not ",
        type.name);
  }
  if (accepts == Strategy::kFloats) {
    return Invalid(
        "it yields fractions, so it needs a float dtype such as float32, not ",
        type.name);
  }
  return Invalid(type.name,
                 " cannot hold its values; use an integer or a float dtype",
                 type.kind == DTypeInfo::kBool ? ", or bernoulli" : "");
}

absl::StatusOr<FillerPtr> CompileStrategy(const Strategy& strategy,
                                          const FillContext& context) {
  TW_RETURN_IF_ERROR(CheckDType(strategy.accepts, context.type()));
  return strategy.compile(context);
}

int NestingOf(const v1::TensorSpec& spec) {
  int deepest = 0;
  if (const auto* params = StrategyParams(spec)) {
    for (const auto& field : OperandField::AllOf(*params->GetDescriptor())) {
      if (const v1::TensorSpec* inner = field.spec(*params)) {
        deepest = std::max(deepest, NestingOf(*inner));
      }
    }
  }
  return 1 + deepest;
}

absl::StatusOr<std::vector<Operand>> OpenOperands(
    v1::TensorSpec& spec, const CompileOptions& options) {
  std::vector<Operand> operands;
  auto* params = MutableStrategyParams(spec);
  if (params == nullptr) return operands;
  for (const auto& field : OperandField::AllOf(*params->GetDescriptor())) {
    if (const int nesting = NestingOf(spec); nesting > options.max_nesting) {
      return PastLimit("--max-nesting", "specs are nested ", nesting,
                       " deep, past the limit of ", options.max_nesting, "; ");
    }
    TW_ASSIGN_OR_RETURN(auto operand, Operand::Open(field, *params, options));
    if (operand) operands.push_back(*std::move(operand));
  }
  return operands;
}

}  // namespace

absl::StatusOr<CompiledSpec> Compile(v1::TensorSpec spec,
                                     const CompileOptions& options) {
  const DefaultFloatEnvironment environment;
  if (!options.fields_are_known) TW_RETURN_IF_ERROR(CheckKnownFields(spec));
  const absl::string_view name = NameOf(spec.strategy_case());
  TW_ASSIGN_OR_RETURN(const Strategy* strategy, StrategyOf(spec));
  const auto operands = OpenOperands(spec, options);
  if (!operands.ok()) return InContext(name, operands.status());
  if (strategy->infer != nullptr) {
    TW_RETURN_IF_ERROR(InContext(name, strategy->infer(*operands, spec)));
  }
  if (spec.dtype() == v1::DTYPE_UNSPECIFIED) {
    spec.set_dtype(strategy->default_dtype);
  }

  CompiledSpec compiled;
  TW_ASSIGN_OR_RETURN(compiled.elements, ElementCount(spec.shape()));
  compiled.shape.assign(spec.shape().begin(), spec.shape().end());
  compiled.type = &InfoOf(spec.dtype());
  compiled.resolved = std::move(spec);
  for (const Operand& operand : *operands) {
    std::ranges::copy(operand.tensor.notes, std::back_inserter(compiled.notes));
    compiled.working_bytes += operand.tensor.working_bytes;
  }

  const FillContext context = {compiled, options, *operands};
  absl::StatusOr<FillerPtr> filler = CompileStrategy(*strategy, context);
  if (!filler.ok()) return InContext(name, filler.status());
  if (compiled.resolved.has_specials()) {
    filler = OverlaySpecials(*std::move(filler), context);
    if (!filler.ok()) return InContext("specials", filler.status());
    compiled.determinant.clear();
  }
  compiled.filler = *std::move(filler);
  return compiled;
}

std::vector<SpecExample> SpecExamples() {
  std::vector<SpecExample> examples;
  for (const Strategy& strategy : AllStrategies()) {
    examples.push_back({NameOf(strategy.field), strategy.example});
  }
  return examples;
}

}  // namespace tensorwell
