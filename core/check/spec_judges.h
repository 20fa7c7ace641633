// The judges between which JudgeAgainstSpec chooses.
#ifndef TENSORWELL_CORE_CHECK_SPEC_JUDGES_H_
#define TENSORWELL_CORE_CHECK_SPEC_JUDGES_H_

#include <cstddef>
#include <cstdint>
#include <memory>

#include "core/check/judge.h"

namespace tensorwell::check {

// What the two have in common: their cost is that of reading the spec.
class SpecJudge : public Judge {
 public:
  int64_t StripeElements(int64_t row_length) const final;
  int64_t WorkingBytes(int64_t count) const override;
  double SecondsFor(int64_t count) const override;

 protected:
  explicit SpecJudge(const CompiledSpec& expected) : expected_(expected) {}

  const CompiledSpec& expected() const { return expected_; }

 private:
  const CompiledSpec& expected_;
};

// Compares with the spec's own elements: their bits, or their values.
std::unique_ptr<Judge> NewUlpJudge(const CompiledSpec& expected,
                                   const v1::CheckOptions& options);

// Compares a tensor of `type` with the unrounded sums of a product.
absl::StatusOr<std::unique_ptr<Judge>> NewProductJudge(
    const CompiledSpec& expected, const DTypeInfo& type,
    const v1::CheckOptions& options);

// An element of a real dtype, exactly.
long double LoadNumber(const std::byte* element, const DTypeInfo& type);

}  // namespace tensorwell::check

#endif  // TENSORWELL_CORE_CHECK_SPEC_JUDGES_H_
