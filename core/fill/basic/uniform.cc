// uniform: low + (high - low) * u, or low + floor(n * u) over n integers.
#include <algorithm>
#include <cmath>

#include "core/base/status.h"
#include "core/fill/basic/multiples.h"
#include "core/fill/basic/strategies.h"
#include "core/fill/block_filler.h"
#include "core/fill/store.h"
#include "core/random/discrete.h"
#include "core/random/fraction.h"

namespace tensorwell {
namespace {

class UniformIntegerFiller final : public BlockFiller {
 public:
  UniformIntegerFiller(const FillContext& context,
                       Allowed<absl::int128> allowed)
      : BlockFiller(context.type().size),
        type_(context.type()),
        words_(context.Open("uniform")),
        low_(absl::Int128Low64(allowed.min)),
        span_(absl::Int128Low64(allowed.max - allowed.min)) {}

 private:
  void FillBlock(const Block& block, std::byte* out) const override {
    if (type_.size == sizeof(uint64_t)) {
      return UniformIntegers(*words_, 0, block, low_, span_,
                             reinterpret_cast<uint64_t*>(out));
    }
    BlockArray<uint64_t> values;
    UniformIntegers(*words_, 0, block, low_, span_, values.data());
    StoreIntegers(values.first(block.size), type_, out);
  }

  const DTypeInfo& type_;
  std::unique_ptr<const WordSource> words_;
  uint64_t low_;
  uint64_t span_;
};

// From [-1, 1] to [low, high]. Working from the middle cannot overflow, and
// stays within 2 ulp where low + (high - low) * u does not.
Affine AroundTheMiddle(double low, double high) {
  const double unit =
      std::max(std::abs(low), std::abs(high)) < 0x1p-900 ? 0x1p-128 : 1;
  const double half_low = low / unit / 2;
  const double half_high = high / unit / 2;
  return {half_low + half_high, half_high - half_low, unit};
}

class UniformFloatFiller final : public BlockFiller {
 public:
  UniformFloatFiller(const FillContext& context, Affine map, Rounder rounder)
      : BlockFiller(context.type().size),
        words_(context.Open("uniform")),
        map_(map),
        rounder_(rounder) {}

 private:
  void FillBlock(const Block& block, std::byte* out) const override {
    if (rounder_.type().dtype == v1::FLOAT64) {
      BlockArray<double> centred;
      CentredFractions(*words_, 0, block, centred.data());
      return rounder_.Store(centred.first(block.size), out, map_);
    }
    // One word is enough; it stands for the middle of the fractions it starts.
    // Words go straight to `out` if they fit: the cipher's arithmetic then
    // hides the wait for that memory.
    BlockArray<uint32_t> scratch;
    uint32_t* first = rounder_.type().size == sizeof(uint32_t)
                          ? reinterpret_cast<uint32_t*>(out)
                          : scratch.data();
    words_->Words(0, 0, block.runs, first);
    rounder_.StoreWords(
        {first, static_cast<size_t>(block.size)}, out,
        {map_.offset + map_.scale * 0x1p-32, map_.scale * 0x1p-31, map_.unit});
  }

  std::unique_ptr<const WordSource> words_;
  Affine map_;
  Rounder rounder_;
};

}  // namespace

absl::StatusOr<FillerPtr> MakeUniform(v1::Uniform& params,
                                      const FillContext& context) {
  const DTypeInfo& type = context.type();
  const bool inclusive =
      params.inclusive() || (!type.is_float() && !GetNumber(params, "high"));
  TW_ASSIGN_OR_RETURN(
      const Interval interval,
      ClampInterval(
          {ReadParameter(params, "low", Number::Plain(0)),
           ReadParameter(params, "high", Number::Plain(1)), inclusive},
          params, context));
  if (params.has_step()) {
    return MakeUniformMultiples(interval, params.step(), context);
  }
  if (!type.is_float()) {
    TW_ASSIGN_OR_RETURN(const auto allowed, AllowedIntegers(interval, type));
    return std::make_shared<UniformIntegerFiller>(context, allowed);
  }
  TW_ASSIGN_OR_RETURN(const Rounder rounder, Rounder::Within(interval, type));
  return std::make_shared<UniformFloatFiller>(
      context,
      AroundTheMiddle(interval.low.number.real(), interval.high.number.real()),
      rounder);
}

absl::StatusOr<FillerPtr> CompileUniform(const FillContext& context) {
  return MakeUniform(*context.spec().mutable_uniform(), context);
}

absl::StatusOr<FillerPtr> CompileDefault(const FillContext& context) {
  v1::Uniform& params = *context.spec().mutable_uniform();
  if (const DTypeInfo& type = context.type(); !type.is_float()) {
    SetNumber(params, "low", Number::Exact(type.min_integer()));
    SetNumber(params, "high", Number::Exact(type.max_integer()));
    params.set_inclusive(true);
  }
  return MakeUniform(params, context);
}

}  // namespace tensorwell
