// SYMMETRIC: standard normals in the lower triangle, and their mirror image
// above it.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "core/fill/block_filler.h"
#include "core/fill/complex.h"
#include "core/fill/matrix/kinds.h"
#include "core/fill/runs.h"
#include "core/fill/store.h"
#include "core/random/normal.h"

namespace tensorwell {
namespace {

// Its elements are numbers: those of a real matrix, or the parts of a complex
// one.
class MirroredNormals final : public BlockFiller {
 public:
  MirroredNormals(const FillContext& context, int parts)
      : BlockFiller(context.type().size),
        words_(context.Open("matrix")),
        order_(context.compiled.shape.back()),
        parts_(parts),
        rounder_(context.type()) {}

 private:
  // What a number is of the normal value that it reads.
  enum Image : uint8_t { kSame, kNegated, kZero };

  void FillBlock(const Block& block, std::byte* out) const override {
    RunList sources;
    BlockArray<Image> images;
    size_t position = 0;
    for (const Run& run : block.runs) {
      int64_t part = run.first % parts_;
      int64_t column = run.first / parts_ % order_;
      int64_t row = run.first / parts_ / order_ % order_;
      for (int64_t index = run.first; index < run.first + run.count; ++index) {
        const int64_t above = std::max<int64_t>(column - row, 0);
        sources.Add({index + above * (order_ - 1) * parts_, 1});
        images[position++] = part == 0 || column < row ? kSame
                             : column == row           ? kZero
                                                       : kNegated;
        if (++part < parts_) continue;
        part = 0;
        if (++column < order_) continue;
        column = 0;
        row = (row + 1) % order_;
      }
    }
    BlockArray<double> values;
    StandardNormals(*words_, 0, sources.runs(), values.data());
    for (int k = 0; k < block.size; ++k) {
      if (images[k] != kSame) values[k] = images[k] == kZero ? 0 : -values[k];
    }
    rounder_.Store(values.first(block.size), out);
  }

  std::unique_ptr<const WordSource> words_;
  int64_t order_;
  int parts_;
  Rounder rounder_;
};

absl::StatusOr<FillerPtr> CompileMirroredNormals(const FillContext& context) {
  context.compiled.cost.per_element = 30e-9;
  return std::make_shared<MirroredNormals>(
      context, InfoOf(context.spec().dtype()).parts());
}

}  // namespace

absl::StatusOr<FillerPtr> CompileSymmetric(const FillContext& context,
                                           MatrixShape /*shape*/) {
  if (context.type().is_real()) return CompileMirroredNormals(context);
  return CompilePairsOfReals(CompileMirroredNormals, context);
}

}  // namespace tensorwell
