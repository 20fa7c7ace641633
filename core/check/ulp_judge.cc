// Elements that must equal those of a spec, or be a few values away.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "core/base/float_environment.h"
#include "core/check/spec_judges.h"
#include "core/fill/runs.h"
#include "core/tensor/element.h"

namespace tensorwell::check {
namespace {

// The place of a finite number among the values of its dtype, in their order.
absl::int128 RankOf(const std::byte* number, const DTypeInfo& type) {
  if (!type.is_float()) return LoadInteger(number, type);
  const uint64_t bits = LoadBits(number, type);
  if (type.is_exponent_only()) return bits;
  const uint64_t sign = uint64_t{1} << (type.bits - 1);
  const absl::int128 size = bits & (sign - 1);
  return (bits & sign) != 0 ? -size : size;
}

// The distance from `value` to the next value of the dtype, away from 0.
long double UlpAt(long double value, const DTypeInfo& type) {
  if (!type.is_float()) return 1;
  if (!std::isfinite(value)) return 0;
  return std::ldexp(1.0L, std::max(std::ilogb(value), type.min_exponent) -
                              type.mantissa_bits);
}

class UlpJudge final : public SpecJudge {
 public:
  UlpJudge(const CompiledSpec& expected, uint64_t ulps)
      : SpecJudge(expected), part_(PartOf(*expected.type)), ulps_(ulps) {}

  absl::StatusOr<Findings> Examine(absl::Span<const Run> runs,
                                   const std::byte* actual) const override {
    const DefaultFloatEnvironment environment;
    const int size = expected().type->size;
    Findings findings;
    findings.outcomes.resize(ElementsIn(runs), Outcome::kRight);
    std::vector<std::byte> wanted(findings.outcomes.size() * size);
    expected().filler->Fill(runs, wanted.data());
    size_t place = 0;
    for (const Run& run : runs) {
      for (int64_t k = 0; k < run.count; ++k, ++place) {
        const size_t at = place * size;
        if (place > 0 && std::memcmp(actual + at, &wanted[at], size) == 0)
          continue;
        Comparison comparison = {.index = run.first + k};
        if (!Compare(actual + at, &wanted[at], comparison)) {
          findings.outcomes[place] = Outcome::kWrong;
          if (expected().resolved.has_product()) {
            ++findings.tally.notes[v1::CheckNote::NO_ACCUMULATOR];
          }
        }
        findings.tally.Consider(comparison);
      }
    }
    return findings;
  }

  std::string Rule() const override {
    if (ulps_ == 0) return "no difference";
    return absl::StrCat("up to ", ulps_, ulps_ == 1 ? " ulp" : " ulps");
  }

 private:
  // Returns whether the element passes. Each part of a complex one must.
  bool Compare(const std::byte* actual, const std::byte* wanted,
               Comparison& comparison) const {
    long double steps = -1;
    for (int part = 0; part < expected().type->parts(); ++part) {
      const long double got = LoadNumber(actual, part_);
      const long double exact = LoadNumber(wanted, part_);
      comparison.actual[part] = got;
      comparison.exact[part] = exact;
      long double apart = INFINITY;
      if (std::isfinite(got) && std::isfinite(exact)) {
        apart = std::abs(static_cast<long double>(RankOf(actual, part_) -
                                                  RankOf(wanted, part_)));
      } else if (got == exact || (std::isnan(got) && std::isnan(exact))) {
        apart = 0;
      }
      if (apart > steps) {
        steps = apart;
        comparison.error =
            apart == 0 || std::isinf(apart) ? apart : std::abs(got - exact);
        comparison.bound =
            static_cast<long double>(ulps_) * UlpAt(exact, part_);
      }
      actual += part_.size;
      wanted += part_.size;
    }
    comparison.excess =
        steps == 0 ? 0 : steps / static_cast<long double>(ulps_);
    return steps <= static_cast<long double>(ulps_);
  }

  const DTypeInfo& part_;
  const uint64_t ulps_;
};

}  // namespace

std::unique_ptr<Judge> NewUlpJudge(const CompiledSpec& expected,
                                   uint64_t ulps) {
  return std::make_unique<UlpJudge>(expected, ulps);
}

}  // namespace tensorwell::check
