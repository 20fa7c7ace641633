#include "core/fill/specials.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "core/fill/block_filler.h"
#include "core/fill/bounds.h"
#include "core/fill/complex.h"
#include "core/random/discrete.h"
#include "core/tensor/element.h"

namespace tensorwell {
namespace {

// The order is part of the stream.
std::vector<uint64_t> HardValues(const DTypeInfo& type) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  std::vector<uint64_t> values;
  const auto add = [&values](uint64_t bits) {
    if (std::ranges::count(values, bits) == 0) values.push_back(bits);
  };
  if (type.is_float()) {
    for (const double value :
         {std::numeric_limits<double>::quiet_NaN(), kInfinity, -kInfinity, 0.0,
          -0.0, type.min_positive(), std::ldexp(1.0, type.min_exponent),
          type.min_finite(), type.max_finite}) {
      if (const auto bits = EncodeFloatIfItFits(value, type)) add(*bits);
    }
    return values;
  }
  for (const absl::int128 value : std::initializer_list<absl::int128>{
           type.min_integer(), type.max_integer(), 0, 1, -1}) {
    add(absl::Int128Low64(std::max(value, type.min_integer())));
  }
  return values;
}

absl::StatusOr<std::vector<uint64_t>> ValuesOf(const v1::Specials& params,
                                               const DTypeInfo& type) {
  std::vector<uint64_t> values;
  const auto append = [&](const auto& list, auto to_number) -> absl::Status {
    for (const auto value : list) {
      TW_ASSIGN_OR_RETURN(values.emplace_back(),
                          EncodeParameter({"values", to_number(value)}, type));
    }
    return absl::OkStatus();
  };
  TW_RETURN_IF_ERROR(append(params.values(), Number::Plain));
  TW_RETURN_IF_ERROR(append(params.values_int(), Number::Exact));
  TW_RETURN_IF_ERROR(append(params.values_uint(), Number::Exact));
  return values.empty() ? HardValues(type) : values;
}

// Writes only the elements that it replaces.
class Replacer final : public BlockFiller {
 public:
  Replacer(const FillContext& context, std::vector<uint64_t> values)
      : BlockFiller(context.type().size),
        type_(context.type()),
        words_(context.Open("specials")),
        rate_(context.spec().specials().rate()),
        values_(std::move(values)) {}

 private:
  static constexpr uint32_t kWhetherDraw = 0;
  static constexpr uint32_t kWhichDraw = 1;

  void FillBlock(const Block& block, std::byte* out) const override {
    BlockArray<uint8_t> replaced;
    BlockArray<uint64_t> choices;
    BernoulliFlags(*words_, kWhetherDraw, block, rate_, replaced.data());
    UniformIntegers(*words_, kWhichDraw, block, 0, values_.size() - 1,
                    choices.data());
    for (int k = 0; k < block.size; ++k) {
      if (replaced[k] != 0) {
        StoreBits(values_[choices[k]], type_, out + k * type_.size);
      }
    }
  }

  const DTypeInfo& type_;
  std::unique_ptr<const WordSource> words_;
  double rate_;
  std::vector<uint64_t> values_;
};

class Overlay final : public Filler {
 public:
  Overlay(FillerPtr below, FillerPtr above)
      : below_(std::move(below)), above_(std::move(above)) {}

  void Fill(absl::Span<const Run> runs, std::byte* out) const override {
    below_->Fill(runs, out);
    above_->Fill(runs, out);
  }

  std::optional<int64_t> StripeElements(int64_t row_length) const override {
    return below_->StripeElements(row_length);
  }
  std::optional<int64_t> WorkingBytes(int64_t count) const override {
    return below_->WorkingBytes(count);
  }

 private:
  FillerPtr below_;
  FillerPtr above_;
};

absl::StatusOr<FillerPtr> CompileReplacer(const FillContext& context) {
  const v1::Specials& params = context.spec().specials();
  if (!params.has_rate()) {
    return Invalid("rate is required: the share of elements to replace");
  }
  TW_RETURN_IF_ERROR(CheckProbability("rate", params.rate()));
  TW_ASSIGN_OR_RETURN(std::vector<uint64_t> values,
                      ValuesOf(params, context.type()));
  return std::make_shared<Replacer>(context, std::move(values));
}

}  // namespace

absl::StatusOr<FillerPtr> OverlaySpecials(FillerPtr plain,
                                          const FillContext& context) {
  TW_ASSIGN_OR_RETURN(FillerPtr replacer,
                      context.type().is_real()
                          ? CompileReplacer(context)
                          : CompilePairsOfReals(CompileReplacer, context));
  return std::make_shared<Overlay>(std::move(plain), std::move(replacer));
}

}  // namespace tensorwell
