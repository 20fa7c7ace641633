#include "core/plan/small_plans.h"

#include <algorithm>
#include <cmath>
#include <string>

#include "absl/strings/ascii.h"
#include "core/base/float_environment.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/plan/listed_plan.h"
#include "core/plan/spec_builders.h"
#include "core/plan/values/pattern.h"
#include "core/tensor/number.h"
#include "core/tensor/wire.h"

namespace tensorwell {
namespace {

Spec RaggedPart(const v1::PagedPlan& paged, v1::Ragged::Part part,
                DType dtype) {
  Spec spec = Drawn({paged.seed(), paged.name()},
                    part == v1::Ragged::MASK ? v1::BOOL : dtype, {});
  v1::Ragged& ragged = *spec.mutable_ragged();
  *ragged.mutable_lengths() = paged.lengths();
  ragged.set_part(part);
  const bool is_table = part == v1::Ragged::BLOCK_TABLE;
  const bool draws_pages = is_table || part == v1::Ragged::SLOTS;
  if (draws_pages || part == v1::Ragged::LAST_PAGE)
    ragged.set_page(paged.page());
  if (draws_pages && paged.has_pages()) ragged.set_pages(paged.pages());
  if (is_table && paged.has_width()) ragged.set_width(paged.width());
  if (is_table && paged.has_pad()) ragged.set_pad(paged.pad());
  return spec;
}

// The least power of two whose multiples up to `magnitude` a float dtype holds.
double WholeStep(const DTypeInfo& type, double magnitude) {
  double step = 1;
  while (std::isfinite(magnitude) &&
         magnitude > std::ldexp(step, type.mantissa_bits + 1))
    step *= 2;
  return step;
}

}  // namespace

absl::StatusOr<std::unique_ptr<const Plan>> PlanPaged(
    const v1::PagedPlan& paged, const CompileOptions& options) {
  if (!paged.has_lengths() || !paged.has_page())
    return Invalid("paged: lengths and page are required");
  const DType dtype =
      paged.dtype() == v1::DTYPE_UNSPECIFIED ? v1::INT32 : paged.dtype();
  auto plan = std::make_unique<ListedPlan>();
  Spec lengths = Drawn({}, dtype, {});
  *lengths.mutable_convert()->mutable_of() = paged.lengths();
  plan->Add("lengths", lengths, "as given");
  for (const v1::Ragged::Part part :
       {v1::Ragged::OFFSETS, v1::Ragged::SEGMENTS, v1::Ragged::POSITIONS,
        v1::Ragged::MASK, v1::Ragged::BLOCK_TABLE, v1::Ragged::SLOTS,
        v1::Ragged::LAST_PAGE}) {
    plan->Add(absl::AsciiStrToLower(v1::Ragged::Part_Name(part)),
              RaggedPart(paged, part, dtype), "follows from the lengths");
  }
  TW_RETURN_IF_ERROR(plan->CheckSpecs(options));
  return plan;
}

absl::StatusOr<std::unique_ptr<const Plan>> PlanIntegers(
    const v1::TensorSpec& wanted, const CompileOptions& options) {
  const DefaultFloatEnvironment environment;
  const DTypeInfo* type = FindDType(wanted.dtype());
  if (type == nullptr || !wanted.has_uniform() || wanted.uniform().has_step())
    return Invalid("integers: give a `uniform` with a dtype and no step");
  auto plan = std::make_unique<ListedPlan>();
  v1::PlannedTensor& planned = plan->Add("integers", wanted, "whole numbers");
  if (PartOf(*type).is_float()) {
    const v1::Uniform& uniform = wanted.uniform();
    const Number low = GetNumber(uniform, "low").value_or(Number::Plain(0));
    const Number high = GetNumber(uniform, "high").value_or(Number::Plain(1));
    const double step = WholeStep(
        PartOf(*type),
        std::max(-low.real(), high.real() - (uniform.inclusive() ? 0 : 1)));
    planned.mutable_spec()->mutable_uniform()->set_step(step);
    if (step > 1) {
      planned.set_warning(absl::StrCat(type->name, " lacks some integers from ",
                                       low.ToString(), " to ", high.ToString(),
                                       "; the step is ", FormatDouble(step)));
    }
  }
  TW_RETURN_IF_ERROR(plan->CheckSpecs(options));
  return plan;
}

absl::StatusOr<std::unique_ptr<const Plan>> PlanValues(
    const v1::Tensor& values) {
  TW_ASSIGN_OR_RETURN(const DType dtype, DTypeOf(values));
  const DTypeInfo& type = InfoOf(dtype);
  TW_ASSIGN_OR_RETURN(const int64_t size, ByteSize(values.shape(), type.size));
  std::string storage;
  TW_ASSIGN_OR_RETURN(const auto bytes, RawElements(values, type, storage));
  if (std::ssize(bytes) != size) {
    return Invalid("values: the shape ", FormatShape(values.shape()), " needs ",
                   size / type.size, " elements, not ",
                   bytes.size() / type.size);
  }
  auto plan = std::make_unique<ListedPlan>();
  plan->Add().set_pattern(PatternOf(
      type, values.shape(), [&](int64_t offset, absl::Span<std::byte> out) {
        std::copy_n(bytes.begin() + offset, out.size(), out.begin());
      }));
  return plan;
}

}  // namespace tensorwell
