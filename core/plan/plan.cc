#include "core/plan/plan.h"

#include <utility>

#include "core/base/status.h"
#include "core/plan/model_plan.h"
#include "core/plan/sparse_plan.h"
#include "core/tensor/known_fields.h"

namespace tensorwell {

absl::StatusOr<std::unique_ptr<const Plan>> MakePlan(
    v1::PlanRequest request, const CompileOptions& options,
    const std::function<bool()>& cancelled) {
  TW_RETURN_IF_ERROR(CheckKnownFields(request));
  if (request.has_model()) {
    return PlanModel(std::move(*request.mutable_model()), options, cancelled);
  }
  if (request.has_sparse()) return PlanSparse(request.sparse(), options);
  return Invalid("a plan needs `model` or `sparse`; try ",
                 R"({"sparse":{"rows":100,"width":8,"bags":4,"total":10}})");
}

}  // namespace tensorwell
