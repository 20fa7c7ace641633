#include "core/fill/sparse/sum_fillers.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <memory>

#include "core/fill/block_filler.h"
#include "core/fill/sparse/sum_tree.h"
#include "core/fill/store.h"

namespace tensorwell {
namespace {

// Not a BlockFiller, because one cursor serves all the blocks of a call.
class SumFiller final : public Filler {
 public:
  SumFiller(const FillContext& context, const SumProblem& problem, double grid,
            bool running)
      : tree_(context.Open("fixed_sum"), problem.size,
              problem.sum - problem.size * problem.min,
              absl::Int128Low64(problem.max - problem.min)),
        min_(absl::Int128Low64(problem.min)),
        grid_(grid),
        running_(running),
        rounder_(context.type()) {
    // Reaching a run takes a split per level of the tree, and then a leaf.
    const auto levels = static_cast<double>(
        std::bit_width(static_cast<uint64_t>(problem.size / kLeafSize)));
    // Short rows also pay for starting a leaf again and again.
    const auto size = static_cast<double>(std::max<int64_t>(problem.size, 1));
    context.compiled.cost = {.per_element = 100e-9 + 300e-9 / size,
                             .per_run = 5e-6 + 2e-6 * levels};
  }

  void Fill(absl::Span<const Run> runs, std::byte* out) const override {
    SumTree::Cursor cursor(tree_);
    BlockArray<uint64_t> block;
    int64_t held = 0;
    for (Run run : runs) {
      while (run.count > 0) {
        const Run piece = {run.first, std::min(run.count, kBlockSize - held)};
        if (running_) {
          ReadRunningSums(cursor, piece, &block[held]);
        } else {
          ReadValues(cursor, piece, &block[held]);
        }
        run = {run.first + piece.count, run.count - piece.count};
        held += piece.count;
        if (held == kBlockSize) {
          Store(absl::MakeConstSpan(block.data(), held), out);
          out += held * rounder_.type().size;
          held = 0;
        }
      }
    }
    if (held > 0) Store(absl::MakeConstSpan(block.data(), held), out);
  }

 private:
  // Both write two's complement, so their arithmetic may wrap.
  void ReadValues(SumTree::Cursor& cursor, Run run, uint64_t* out) const {
    for (int64_t done = 0; done < run.count;) {
      for (const uint64_t value :
           cursor.ValuesFrom(run.first + done).subspan(0, run.count - done)) {
        out[done++] = min_ + value;
      }
    }
  }

  void ReadRunningSums(SumTree::Cursor& cursor, Run run, uint64_t* out) const {
    out[0] = absl::Uint128Low64(cursor.SumBefore(run.first)) + min_ * run.first;
    ReadValues(cursor, {run.first, run.count - 1}, out + 1);
    for (int64_t k = 1; k < run.count; ++k) out[k] += out[k - 1];
  }

  void Store(absl::Span<const uint64_t> integers, std::byte* out) const {
    if (!rounder_.type().is_float()) {
      return StoreIntegers(integers, rounder_.type(), out);
    }
    BlockArray<double> reals;
    std::transform(
        integers.begin(), integers.end(), reals.data(), [this](uint64_t steps) {
          return static_cast<double>(static_cast<int64_t>(steps)) * grid_;
        });
    rounder_.Store(absl::MakeConstSpan(reals.data(), integers.size()), out);
  }

  SumTree tree_;
  uint64_t min_;
  double grid_;
  bool running_;
  Rounder rounder_;
};

}  // namespace

FillerPtr MakeSumFiller(const FillContext& context, const SumProblem& problem,
                        double grid) {
  return std::make_shared<SumFiller>(context, problem, grid, /*running=*/false);
}

FillerPtr MakeRunningSumFiller(const FillContext& context,
                               const SumProblem& problem) {
  return std::make_shared<SumFiller>(context, problem, 1, /*running=*/true);
}

}  // namespace tensorwell
