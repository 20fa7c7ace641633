#include "core/plan/plan.h"

#include <algorithm>
#include <utility>

#include "core/base/status.h"
#include "core/fill/nesting.h"
#include "core/plan/model_plan.h"
#include "core/plan/quantized_plan.h"
#include "core/plan/small_plans.h"
#include "core/plan/sparse_plan.h"
#include "core/tensor/known_fields.h"

namespace tensorwell {

absl::StatusOr<std::unique_ptr<const Plan>> MakePlan(
    v1::PlanRequest request, const CompileOptions& options) {
  if (!options.fields_are_known) TW_RETURN_IF_ERROR(CheckKnownFields(request));
  if (request.has_model()) {
    return PlanModel(std::move(*request.mutable_model()), options);
  }
  if (request.has_sparse()) return PlanSparse(request.sparse(), options);
  if (request.has_quantized())
    return PlanQuantized(request.quantized(), options);
  if (request.has_paged()) return PlanPaged(request.paged(), options);
  if (request.has_integers()) return PlanIntegers(request.integers(), options);
  if (request.has_values()) return PlanValues(request.values());
  return Invalid("a plan needs a subject, such as `model` or `sparse`; try ",
                 R"({"sparse":{"rows":100,"width":8,"bags":4,"total":10}})");
}

double PlanningSeconds(const v1::PlanRequest& request) {
  constexpr double kPerTensor = 10e-6;
  constexpr double kPerByteCompiled = 10e-9;
  constexpr double kPerByteCompared = 2e-9;
  constexpr double kPerValueByte = 50e-9;
  constexpr double kSlowCompilation = 0.1;
  const auto compiling = [](const v1::Initializer& initializer) {
    return kPerByteCompiled * static_cast<double>(initializer.ByteSizeLong()) +
           (Nesting::Of(initializer.spec()).compiles_slowly() ? kSlowCompilation
                                                              : 0);
  };
  const v1::ModelPlan& model = request.model();
  double pattern_bytes = 0;
  double slowest_initializer =
      std::max({compiling(model.floats()), compiling(model.integers()),
                compiling(model.all())});
  for (const v1::Rule& rule : model.rules()) {
    pattern_bytes += static_cast<double>(rule.pattern().size() + 1);
    slowest_initializer = std::max(slowest_initializer, compiling(rule.fill()));
  }
  double seconds = kPerByteCompiled * pattern_bytes;
  if (request.has_values())
    seconds += kPerValueByte * static_cast<double>(request.ByteSizeLong());
  if (request.has_paged()) seconds += kSlowCompilation;
  if (UsesPreset(model)) {
    constexpr double kPerRealisticTensor = 50e-6;
    constexpr double kPerConfigByte = 200e-9;
    seconds += kPerRealisticTensor * model.tensors_size();
    for (const v1::Architecture& architecture : model.architectures()) {
      seconds +=
          kPerConfigByte * static_cast<double>(architecture.config().size());
    }
  }
  for (const v1::ModelTensor& tensor : model.tensors()) {
    const auto bytes = static_cast<double>(tensor.ByteSizeLong());
    seconds += kPerTensor + kPerByteCompared * bytes * pattern_bytes +
               kPerByteCompiled * bytes +
               std::max(slowest_initializer, compiling(tensor.fill()));
  }
  return seconds;
}

}  // namespace tensorwell
