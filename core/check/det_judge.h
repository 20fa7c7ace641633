#ifndef TENSORWELL_CORE_CHECK_DET_JUDGE_H_
#define TENSORWELL_CORE_CHECK_DET_JUDGE_H_

#include <memory>

#include "absl/status/statusor.h"
#include "core/check/judge.h"
#include "core/det/det.h"

namespace tensorwell::check {

// The judge of a tensor of `shape` and `type` that should hold the determinants
// of `matrices`, which must outlive it. It takes the team, the limit on memory
// and cancellation from `work`.
absl::StatusOr<std::unique_ptr<Judge>> JudgeDeterminants(
    ShapeView shape, const DTypeInfo& type, const CompiledSpec& matrices,
    const v1::CheckOptions& options, const DetLimits& limits,
    const CompileOptions& work);

}  // namespace tensorwell::check

#endif  // TENSORWELL_CORE_CHECK_DET_JUDGE_H_
