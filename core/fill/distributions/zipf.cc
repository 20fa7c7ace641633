// zipf: the quantile of P(k) ~ (k + 1)^-alpha. The first ranks come from a
// table; past them, sums of powers equal integrals between slightly shifted
// edges (Euler and Maclaurin), and those invert in closed form.
#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "core/base/status.h"
#include "core/base/text.h"
#include "core/fill/block_filler.h"
#include "core/fill/distributions/class_table.h"
#include "core/fill/distributions/strategies.h"
#include "core/fill/store.h"
#include "core/random/fraction.h"
#include "core/random/math.h"
#include "core/random/permutation.h"

namespace tensorwell {
namespace {

constexpr int64_t kMaxIds = int64_t{1} << 40;
constexpr int64_t kTabledIds = 256;
// Past this exponent the ids after the table have a share below 1e-70.
constexpr double kMaxAlphaWithTail = 30;

// The ids from kTabledIds to n - 1.
class PowerTail {
 public:
  PowerTail(int64_t n, double alpha, double tabled_weight)
      : last_(static_cast<double>(n - 1)), alpha_(alpha), power_(1 - alpha) {
    const double first_edge = EdgeAfter(kTabledIds);
    const double last_edge = EdgeAfter(n);
    span_ = portable::Log1p((last_edge - first_edge) / first_edge);
    const double integral =
        power_ == 0 ? span_ : portable::Expm1(power_ * span_) / power_;
    weight_ = portable::Exp(power_ * portable::Log(first_edge)) * integral;
    share_ = weight_ / (tabled_weight + weight_);
    // Measuring from the lighter end keeps the logarithm's argument positive.
    origin_ = power_ > 0 ? first_edge : last_edge;
    growth_ = portable::Expm1(std::abs(power_) * span_);
  }

  double weight() const { return weight_; }

  // Replaces the signed tails of fractions by ids, as doubles to round down.
  void Invert(absl::Span<double> values) const {
    for (double& value : values) {
      const double above = value + (value < 0 ? 1 : 0);
      const double from_end = std::min(above / share_, 1.0);
      value = power_ == 0 ? -from_end * span_
                          : (power_ > 0 ? 1 - from_end : from_end) * growth_;
    }
    if (power_ != 0) {
      portable::Log1pEach(values);
      for (double& value : values) value /= power_;
    }
    portable::ExpEach(values);
    for (double& value : values) {
      const double edge = origin_ * value;
      value = std::clamp<double>(edge - alpha_ / (24 * edge) - 0.5, kTabledIds,
                                 last_);
    }
  }

 private:
  double EdgeAfter(int64_t rank) const {
    const double middle = static_cast<double>(rank) + 0.5;
    return middle + alpha_ / (24 * middle);
  }

  double last_;
  double alpha_;
  double power_;
  double span_;
  double weight_;
  double share_;
  double origin_;
  double growth_;
};

class ZipfFiller final : public BlockFiller {
 public:
  ZipfFiller(const FillContext& context, const std::vector<double>& weights,
             std::optional<PowerTail> tail)
      : BlockFiller(context.type().size),
        type_(context.type()),
        words_(context.Open("zipf")),
        table_(weights),
        tail_(tail) {
    if (const v1::Zipf& params = context.spec().zipf(); params.shuffle()) {
      shuffle_.emplace(params.n(),
                       *context.options.open_stream(params.shuffle_seed(),
                                                    "permutation", ""));
    }
  }

 private:
  void FillBlock(const Block& block, std::byte* out) const override {
    BlockArray<uint64_t> ids;
    table_.Draw(*words_, block, ids.data());
    if (tail_) ResolveTail(block, ids.data());
    if (shuffle_) shuffle_->Apply(ids.first(block.size));
    StoreIntegers(ids.first(block.size), type_, out);
  }

  // The table's last class stands for the whole tail.
  void ResolveTail(const Block& block, uint64_t* ids) const {
    BlockArray<double> values;
    BlockArray<int> positions;
    SignedTails(*words_, 0, block, values.data());
    size_t count = 0;
    for (int k = 0; k < block.size; ++k) {
      values[count] = values[k];
      positions[count] = k;
      count += ids[k] == kTabledIds;
    }
    tail_->Invert(values.first(count));
    for (size_t k = 0; k < count; ++k) {
      ids[positions[k]] = static_cast<int64_t>(values[k]);
    }
  }

  const DTypeInfo& type_;
  std::unique_ptr<const WordSource> words_;
  ClassTable table_;
  std::optional<PowerTail> tail_;
  std::optional<KeyedPermutation> shuffle_;
};

absl::Status CheckParams(const v1::Zipf& params) {
  if (!params.has_n()) return Invalid("n is required: the number of ids");
  if (params.n() < 1 || params.n() > kMaxIds) {
    return Invalid("n (", params.n(), ") must be from 1 to 2^40");
  }
  TW_RETURN_IF_ERROR(CheckFinite("alpha", params.alpha()));
  if (params.alpha() <= 0) {
    return Invalid("alpha (", FormatDouble(params.alpha()),
                   ") must be above 0; for equally likely ids use uniform");
  }
  if (params.shuffle_seed() != 0 && !params.shuffle()) {
    return Invalid("shuffle_seed has no effect without shuffle; set that too");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<FillerPtr> CompileZipf(const FillContext& context) {
  v1::Zipf& params = *context.spec().mutable_zipf();
  if (!params.has_alpha()) params.set_alpha(1);
  TW_RETURN_IF_ERROR(CheckParams(params));
  TW_RETURN_IF_ERROR(CheckIdsFit(params.n(), context.type()));

  std::vector<double> weights(std::min(params.n(), kTabledIds));
  double tabled_weight = 0;
  for (size_t id = 0; id < weights.size(); ++id) {
    weights[id] = portable::Exp(-params.alpha() *
                                portable::Log(static_cast<double>(id + 1)));
    tabled_weight += weights[id];
  }
  std::optional<PowerTail> tail;
  if (params.n() > kTabledIds && params.alpha() <= kMaxAlphaWithTail) {
    tail.emplace(params.n(), params.alpha(), tabled_weight);
    weights.push_back(tail->weight());
  }
  context.compiled.cost.per_element = params.shuffle() ? 60e-9 : 30e-9;
  return std::make_shared<ZipfFiller>(context, weights, tail);
}

}  // namespace tensorwell
