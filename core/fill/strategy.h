// What a strategy implements, and what it is given.
#ifndef TENSORWELL_CORE_FILL_STRATEGY_H_
#define TENSORWELL_CORE_FILL_STRATEGY_H_

#include <memory>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "core/fill/compile.h"
#include "core/fill/operand.h"

namespace tensorwell {

struct FillContext {
  // Shape, type and elements are set. The strategy writes its defaults and
  // clamps into its own message in `resolved`, and may add the other facts.
  CompiledSpec& compiled;
  const CompileOptions& options;
  // Those of the strategy's operands that are present, in the order of their
  // fields.
  absl::Span<const Operand> operands = {};

  v1::TensorSpec& spec() const { return compiled.resolved; }
  const DTypeInfo& type() const { return *compiled.type; }

  // The stream of this spec's seed and name.
  std::unique_ptr<const WordSource> Open(absl::string_view family) const {
    return options.open_stream(spec().seed(), family, spec().name());
  }
};

struct Strategy {
  // The kinds of dtype that make sense for it; Compile refuses the others.
  enum Accepts {
    kIntegers = DTypeInfo::kSigned | DTypeInfo::kUnsigned,
    kFloats = DTypeInfo::kFloat,
    kNumbers = kIntegers | kFloats,
    kAnyReal = kNumbers + int{DTypeInfo::kBool},
  };

  // What it means in a complex dtype.
  enum Complex {
    kRefused,
    // The parts of element i are elements 2i and 2i+1 of the real tensor. The
    // strategy is compiled for that tensor, with the spec's own shape.
    kPairsOfReals,
    // The real tensor, with an imaginary part of +0.
    kRealOnly,
    // The strategy is compiled with the complex dtype, and sees to it.
    kItsOwn,
  };

  v1::TensorSpec::StrategyCase field;
  DType default_dtype;
  Accepts accepts;
  // A small TensorSpec as JSON, for GetInfo.
  absl::string_view example;
  // Compile puts the strategy's name before an error's message.
  absl::StatusOr<FillerPtr> (*compile)(const FillContext&);
  Complex complex = kRefused;
  // Optional. Runs first, to supply an absent shape or dtype from the
  // operands.
  absl::Status (*infer)(absl::Span<const Operand>, v1::TensorSpec&) = nullptr;
};

// One table per folder of core/fill.
absl::Span<const Strategy> BasicStrategies();
absl::Span<const Strategy> DistributionStrategies();
absl::Span<const Strategy> SparseStrategies();
absl::Span<const Strategy> MatrixStrategies();
absl::Span<const Strategy> DerivedStrategies();

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_FILL_STRATEGY_H_
