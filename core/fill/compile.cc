#include "core/fill/compile.h"

#include <google/protobuf/descriptor.h>

#include <utility>

#include "core/base/details.h"
#include "core/base/float_environment.h"
#include "core/base/status.h"
#include "core/fill/complex.h"
#include "core/fill/nesting.h"
#include "core/fill/specials.h"
#include "core/fill/strategy.h"
#include "core/tensor/known_fields.h"

namespace tensorwell {
namespace {

const std::vector<Strategy>& AllStrategies() {
  static const auto* const all = [] {
    auto* rows = new std::vector<Strategy>;
    for (const auto table :
         {BasicStrategies(), DistributionStrategies(), SparseStrategies(),
          MatrixStrategies(), DerivedStrategies()}) {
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
        "it yields whole numbers, so it needs an integer dtype such as int64, "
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
  if (context.type().is_real()) {
    TW_RETURN_IF_ERROR(CheckDType(strategy.accepts, context.type()));
    return strategy.compile(context);
  }
  switch (strategy.complex) {
    case Strategy::kPairsOfReals:
      return CompilePairsOfReals(strategy.compile, context);
    case Strategy::kRealOnly:
      return CompileRealOnly(strategy.compile, context);
    case Strategy::kItsOwn:
      return strategy.compile(context);
    default:
      return Invalid("it has no meaning in ", context.type().name,
                     "; use a real dtype, which convert can make complex");
  }
}

absl::Status CheckNesting(const Nesting& nesting,
                          const CompileOptions& options) {
  if (nesting.depth > options.max_nesting) {
    return PastLimit("--max-nesting", "specs are nested ", nesting.depth,
                     " deep, past the limit of ", options.max_nesting, "; ");
  }
  if (nesting.innermost > options.max_fan_in) {
    return PastLimit("--max-fan-in", "the spec is made of ", nesting.innermost,
                     " tensors, past the limit of ", options.max_fan_in, "; ");
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Operand>> OpenOperands(
    v1::TensorSpec& spec, const CompileOptions& options) {
  std::vector<Operand> operands;
  auto* params = MutableStrategyParams(spec);
  if (params == nullptr) return operands;
  const std::vector<OperandField> fields = OperandField::AllIn(*params);
  if (fields.empty()) return operands;
  TW_RETURN_IF_ERROR(CheckNesting(Nesting::Of(spec), options));
  // The limit on sequences is for all operands together.
  CompileOptions remaining = options;
  for (const OperandField& field : fields) {
    TW_ASSIGN_OR_RETURN(auto operand, Operand::Open(field, *params, remaining));
    if (!operand) continue;
    remaining.max_sequences -= operand->tensor.sequences;
    operands.push_back(*std::move(operand));
  }
  return operands;
}

void Inherit(const Operand& operand, CompiledSpec& compiled) {
  constexpr size_t kMostInheritedNotes = 16;
  for (const std::string& note : operand.tensor.notes) {
    if (compiled.notes.size() == kMostInheritedNotes) break;
    compiled.notes.push_back(absl::StrCat(operand.name, ": ", note));
  }
  compiled.working_bytes += operand.tensor.working_bytes;
  compiled.sequences += operand.tensor.sequences;
  compiled.caches.insert(compiled.caches.end(), operand.tensor.caches.begin(),
                         operand.tensor.caches.end());
}

}  // namespace

absl::StatusOr<CompiledSpec> Compile(v1::TensorSpec spec,
                                     const CompileOptions& options) {
  const DefaultFloatEnvironment environment;
  if (!options.fields_are_known) TW_RETURN_IF_ERROR(CheckKnownFields(spec));
  TW_ASSIGN_OR_RETURN(const Strategy* strategy, StrategyOf(spec));
  const auto named = [strategy](const absl::Status& status) {
    return InContext(NameOf(strategy->field), status);
  };
  const auto operands = OpenOperands(spec, options);
  if (!operands.ok()) return named(operands.status());
  if (strategy->infer != nullptr) {
    TW_RETURN_IF_ERROR(named(strategy->infer(*operands, spec)));
  }
  if (spec.dtype() == v1::DTYPE_UNSPECIFIED) {
    spec.set_dtype(strategy->default_dtype);
  }

  CompiledSpec compiled;
  TW_ASSIGN_OR_RETURN(compiled.elements, ElementCount(spec.shape()));
  compiled.shape.assign(spec.shape().begin(), spec.shape().end());
  compiled.type = &InfoOf(spec.dtype());
  compiled.resolved = std::move(spec);
  for (const Operand& operand : *operands) Inherit(operand, compiled);

  const FillContext context = {compiled, options, *operands};
  absl::StatusOr<FillerPtr> filler = CompileStrategy(*strategy, context);
  if (!filler.ok()) return named(filler.status());
  TW_RETURN_IF_ERROR(CheckPartsHaveIndices(compiled));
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
