// Elements that must have the bits or the values of a spec's, or be a few
// values away.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <mutex>

#include "absl/strings/str_cat.h"
#include "core/base/float_environment.h"
#include "core/check/spec_judges.h"
#include "core/fill/derived/conversion.h"
#include "core/fill/product/multiplier.h"
#include "core/fill/product/product.h"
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
  UlpJudge(const CompiledSpec& expected, const v1::CheckOptions& options)
      : SpecJudge(expected),
        part_(PartOf(*expected.type)),
        ulps_(options.ulps()),
        bit_exact_(options.bit_exact()) {}

  absl::StatusOr<Findings> Examine(absl::Span<const Run> runs,
                                   const std::byte* actual) const override {
    const DefaultFloatEnvironment environment;
    const int size = expected().type->size;
    Findings findings;
    findings.outcomes.resize(ElementsIn(runs), Outcome::kRight);
    std::vector<std::byte> wanted(findings.outcomes.size() * size);
    expected().filler->Fill(runs, wanted.data());
    // The first element stands for all that have the right bits.
    const size_t count = std::memcmp(actual, wanted.data(), wanted.size()) == 0
                             ? 1
                             : findings.outcomes.size();
    size_t place = 0;
    for (const Run& run : runs) {
      for (int64_t k = 0; k < run.count && place < count; ++k, ++place) {
        const size_t at = place * size;
        const bool is_same = std::memcmp(actual + at, &wanted[at], size) == 0;
        if (is_same && place > 0) continue;
        Comparison comparison = {.index = run.first + k};
        const bool is_near = Compare(actual + at, &wanted[at], comparison);
        if (bit_exact_ && !is_same) {
          // All are equally wrong, so the first is the worst.
          comparison.error = comparison.excess = INFINITY;
        }
        if (bit_exact_ ? !is_same : !is_near) {
          findings.outcomes[place] = Outcome::kWrong;
          if (expected().resolved.has_product()) {
            ++findings.tally.notes[v1::CheckNote::NO_ACCUMULATOR];
          }
        }
        findings.tally.Consider(comparison);
      }
    }
    if (part_.is_float() && !bit_exact_) Weigh(runs, wanted, findings.tally);
    return findings;
  }

  std::string Rule() const override {
    if (bit_exact_) return "no difference in any bit";
    if (ulps_ == 0) return "no difference";
    return absl::StrCat("up to ", ulps_, ulps_ == 1 ? " ulp" : " ulps");
  }

 private:
  // Counts what the elements of `runs`, which are `wanted`, show.
  void Weigh(absl::Span<const Run> runs, absl::Span<const std::byte> wanted,
             Tally& tally) const {
    const DoubleLoader loader(part_);
    const size_t parts = expected().type->parts();
    BlockArray<double> numbers;
    bool are_zeros = true;
    while (!wanted.empty()) {
      const size_t count =
          std::min<size_t>(kBlockSize, wanted.size() / part_.size);
      loader.Load(wanted.data(), numbers.first(count));
      wanted.remove_prefix(count * part_.size);
      for (size_t k = 0; k < count; k += parts) {
        const double size =
            parts == 1 ? numbers[k] : std::hypot(numbers[k], numbers[k + 1]);
        are_zeros &= size == 0;
        tally.Weigh(size, size, tally.telling == 0 && HalfPasses(size));
      }
    }
    if (are_zeros) WeighZeroProduct(runs, tally);
  }

  bool HalfPasses(double value) const {
    if (value == 0 || !std::isfinite(value)) return false;
    const double size = std::abs(value);
    return EncodeFloat(size, part_) - EncodeFloat(size / 2, part_) <= ulps_;
  }

  // The elements of a product may be 0 because an operand is, or because they
  // are too small for the dtype.
  void WeighZeroProduct(absl::Span<const Run> runs, Tally& tally) const {
    const product::Multiplier* multiplier = product::MultiplierOf(expected());
    if (multiplier == nullptr || multiplier->factors().depth == 0) return;
    std::mutex mutex;
    multiplier->ForEachTile(
        runs, [&](const product::Tile& tile, product::TileSums& /*sums*/) {
          product::Estimator estimator(multiplier->factors());
          estimator.Start(tile, /*with_magnitudes=*/false);
          std::vector<product::Estimate> sums(tile.columns.size());
          const std::lock_guard lock(mutex);
          for (int64_t i = 0; i < std::ssize(tile.rows); ++i) {
            estimator.Row(i, sums.data());
            for (size_t j = 0; j < sums.size(); ++j) {
              if (estimator.rows().largest[i] == 0 ||
                  estimator.columns().largest[j] == 0) {
                ++tally.notes[v1::CheckNote::ZERO_OPERAND];
              } else if (std::abs(sums[j].high) > sums[j].error) {
                ++tally.notes[v1::CheckNote::WIDE_BOUND];
              }
            }
          }
        });
  }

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
  const bool bit_exact_;
};

}  // namespace

std::unique_ptr<Judge> NewUlpJudge(const CompiledSpec& expected,
                                   const v1::CheckOptions& options) {
  return std::make_unique<UlpJudge>(expected, options);
}

}  // namespace tensorwell::check
