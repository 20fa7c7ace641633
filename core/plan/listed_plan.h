#ifndef TENSORWELL_CORE_PLAN_LISTED_PLAN_H_
#define TENSORWELL_CORE_PLAN_LISTED_PLAN_H_

#include <string>
#include <vector>

#include "core/base/status.h"
#include "core/plan/plan.h"

namespace tensorwell {

// A plan of a few entries, which it holds whole.
class ListedPlan final : public Plan {
 public:
  int64_t size() const override { return std::ssize(tensors_); }
  v1::PlannedTensor At(int64_t index) const override { return tensors_[index]; }

  v1::PlannedTensor& Add() { return tensors_.emplace_back(); }

  v1::PlannedTensor& Add(const std::string& name, const v1::TensorSpec& spec,
                         const std::string& reason) {
    v1::PlannedTensor& tensor = Add();
    tensor.set_name(name);
    *tensor.mutable_spec() = spec;
    tensor.set_reason(reason);
    return tensor;
  }

  // Refuses a spec that does not compile, or does not fit a response.
  absl::Status CheckSpecs(const CompileOptions& options) const {
    for (const v1::PlannedTensor& tensor : tensors_) {
      TW_RETURN_IF_ERROR(InContext(
          tensor.name(),
          tensor.ByteSizeLong() > kMaxPlannedTensorBytes
              ? OverLimit("a planned spec may have ", kMaxPlannedTensorBytes,
                          " bytes, and this one lists too many numbers; give a "
                          "spec that draws them instead")
              : Compile(tensor.spec(), options).status()));
    }
    return absl::OkStatus();
  }

 private:
  std::vector<v1::PlannedTensor> tensors_;
};

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_PLAN_LISTED_PLAN_H_
