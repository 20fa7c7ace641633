// synthetic and sparse_segments: each element is a fresh id, or repeats one of
// those just before it.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "core/base/status.h"
#include "core/base/text.h"
#include "core/fill/block_filler.h"
#include "core/fill/bounds.h"
#include "core/fill/sparse/strategies.h"
#include "core/fill/store.h"
#include "core/random/discrete.h"
#include "core/random/exact.h"

namespace tensorwell {
namespace {

enum TraceDraw : uint32_t { kFreshId, kRepeats, kLag };

// It keeps the mean length of a chain of repeats to 100, whatever the window.
constexpr double kMaxReuse = 0.99;

struct Locality {
  double reuse = 0.45;
  int64_t window = 5;
};

class SyntheticFiller final : public BlockFiller {
 public:
  SyntheticFiller(const FillContext& context, Allowed<absl::int128> ids,
                  Locality locality)
      : BlockFiller(context.type().size),
        type_(context.type()),
        words_(context.Open("synthetic")),
        min_(absl::Int128Low64(ids.min)),
        span_(absl::Int128Low64(ids.max - ids.min)),
        locality_(locality) {
    // An element that repeats one outside its run follows a chain of repeats.
    // Under a wide window nearly all do.
    const double chain = 60e-9 / (1 - locality.reuse);
    const double window =
        std::min<double>(static_cast<double>(locality.window), kBlockSize);
    context.compiled.cost = {.per_element = 20e-9 + chain * window / kBlockSize,
                             .per_run = chain};
  }

 private:
  // Elements of a block that repeat an element outside their run.
  struct Chains {
    BlockArray<Run> ends;  // How far back each has been followed.
    BlockArray<int> positions;
    int size = 0;
  };

  void FillBlock(const Block& block, std::byte* out) const override {
    BlockArray<uint64_t> ids;
    BlockArray<uint64_t> lags;
    UniformIntegers(*words_, kFreshId, block, min_, span_, ids.data());
    DrawLags(block, lags.data());

    Chains chains;
    int position = 0;
    for (const Run& run : block.runs) {
      for (int64_t k = 0; k < run.count; ++k, ++position) {
        if (const auto lag = static_cast<int64_t>(lags[position]); lag > k) {
          chains.ends[chains.size] = {run.first + k - lag, 1};
          chains.positions[chains.size++] = position;
          lags[position] = 0;
        }
      }
    }
    FollowToFreshIds(chains, ids.data());
    for (int k = 0; k < block.size; ++k) ids[k] = ids[k - lags[k]];
    StoreIntegers(ids.first(block.size), type_, out);
  }

  // How far back each element looks: 0 for a fresh one.
  void DrawLags(const Block& block, uint64_t* lags) const {
    UniformIntegers(*words_, kLag, block, 1, locality_.window - 1, lags);
    BlockArray<uint8_t> repeats;
    BernoulliFlags(*words_, kRepeats, block, locality_.reuse, repeats.data());
    for (int k = 0; k < block.size; ++k) lags[k] *= repeats[k];

    // The first elements have less than a window before them.
    for (const Run& run : block.runs) {
      const int64_t early = std::min(run.count, locality_.window - run.first);
      for (int64_t k = 0; k < early; ++k) {
        const int64_t index = run.first + k;
        if (index == 0) lags[k] = 0;
        if (lags[k] == 0) continue;
        lags[k] =
            1 + absl::Uint128Low64(ScaleExactly(index, {*words_, kLag, index}));
      }
      lags += run.count;
    }
  }

  // Steps all chains back together, so that their words come in bulk.
  void FollowToFreshIds(Chains& chains, uint64_t* ids) const {
    if (chains.size == 0) return;
    Chains done;
    BlockArray<uint64_t> drawn;
    while (chains.size > 0) {
      const int size = std::exchange(chains.size, 0);
      DrawLags({chains.ends.first(size), size}, drawn.data());
      for (int k = 0; k < size; ++k) {
        const auto lag = static_cast<int64_t>(drawn[k]);
        Chains& next = lag == 0 ? done : chains;
        next.ends[next.size] = {chains.ends[k].first - lag, 1};
        next.positions[next.size++] = chains.positions[k];
      }
    }
    UniformIntegers(*words_, kFreshId, {done.ends.first(done.size), done.size},
                    min_, span_, drawn.data());
    for (int k = 0; k < done.size; ++k) ids[done.positions[k]] = drawn[k];
  }

  const DTypeInfo& type_;
  std::unique_ptr<const WordSource> words_;
  uint64_t min_;
  uint64_t span_;
  Locality locality_;
};

absl::StatusOr<Locality> ReadLocality(v1::Synthetic& params) {
  if (!params.has_reuse()) params.set_reuse(Locality().reuse);
  if (!params.has_window()) params.set_window(Locality().window);
  if (!(params.reuse() >= 0 && params.reuse() <= kMaxReuse)) {
    return Invalid("reuse (", FormatDouble(params.reuse()),
                   ") must be from 0 to ", kMaxReuse);
  }
  if (params.window() < 1) {
    return Invalid("window (", params.window(),
                   ") must be 1 or more; for no repeats, set reuse to 0");
  }
  return Locality{params.reuse(), params.window()};
}

}  // namespace

absl::StatusOr<FillerPtr> CompileSynthetic(const FillContext& context) {
  v1::Synthetic& params = *context.spec().mutable_synthetic();
  const std::optional<Number> max = GetNumber(params, "max");
  if (!max) return Invalid("max is required: the largest id");
  const Parameter min = ReadParameter(params, "min", Number::Plain(0));
  TW_ASSIGN_OR_RETURN(
      const Interval interval,
      ClampInterval({min, {"max", *max}, /*inclusive=*/true}, params, context));
  TW_ASSIGN_OR_RETURN(const auto ids,
                      AllowedIntegers(interval, context.type()));
  TW_ASSIGN_OR_RETURN(const Locality locality, ReadLocality(params));
  return std::make_shared<SyntheticFiller>(context, ids, locality);
}

absl::StatusOr<FillerPtr> CompileSparseSegments(const FillContext& context) {
  v1::SparseSegments& params = *context.spec().mutable_sparse_segments();
  if (!params.has_max_segment()) {
    return Invalid("max_segment is required: the largest id");
  }
  if (params.max_segment() < 0) {
    return Invalid("max_segment (", params.max_segment(),
                   ") must be 0 or more");
  }
  if (const DTypeInfo& type = context.type();
      params.max_segment() > type.max_integer()) {
    context.compiled.notes.push_back(absl::StrCat(
        "max_segment (", params.max_segment(), ") is past the range of ",
        type.name, " and becomes ", FormatInteger(type.max_integer())));
    params.set_max_segment(static_cast<int64_t>(type.max_integer()));
  }
  return std::make_shared<SyntheticFiller>(
      context, Allowed<absl::int128>{0, params.max_segment()}, Locality());
}

}  // namespace tensorwell
