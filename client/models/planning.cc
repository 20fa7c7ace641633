#include "client/models/planning.h"

#include <utility>

#include "core/base/status.h"
#include "core/plan/values/pattern.h"

namespace tensorwell {
namespace {

absl::StatusOr<v1::Values::Pattern> PatternAt(Model& model, size_t index) {
  TW_ASSIGN_OR_RETURN(const TensorReader reader, model.Open(index));
  absl::Status status;
  const v1::Values::Pattern pattern =
      PatternOf(reader.type(), reader.info().shape,
                [&](int64_t offset, absl::Span<std::byte> out) {
                  if (status.ok()) status = reader.elements().Read(offset, out);
                });
  TW_RETURN_IF_ERROR(status);
  return pattern;
}

}  // namespace

absl::StatusOr<std::vector<v1::PlannedTensor>> PlanNewValues(
    const Client& client, Model& model, v1::ModelPlan wanted, Notes& notes) {
  // Only the preset reads the model's config, so only it may fail on that.
  if (!wanted.has_floats() && !wanted.has_integers() && !wanted.has_all())
    wanted.set_preset(v1::ModelPlan::REALISTIC);
  wanted.set_asks(true);
  model.AddTensorsTo(wanted);
  if (wanted.preset() == v1::ModelPlan::REALISTIC)
    TW_RETURN_IF_ERROR(model.AddArchitecturesTo(wanted, notes));
  TW_RETURN_IF_ERROR(CheckTensorNames(wanted));

  v1::PlanRequest request;
  *request.mutable_model() = std::move(wanted);
  TW_ASSIGN_OR_RETURN(auto plan, client.Plan(request));
  bool was_asked = false;
  for (int i = 0; i < std::ssize(plan); ++i) {
    if (!plan[i].needs_pattern()) continue;
    was_asked = true;
    const auto pattern = PatternAt(model, i);
    TW_RETURN_IF_ERROR(InTensor(plan[i].name(), pattern.status()));
    request.mutable_model()->mutable_tensors(i)->set_pattern(*pattern);
  }
  if (was_asked) return client.Plan(request);
  return plan;
}

}  // namespace tensorwell
