// permutation: element i is the image of i under a keyed bijection on [0, n).
// With per_row, each row has a shuffle or a bijection of its own.
#include "core/random/permutation.h"

#include <algorithm>
#include <optional>

#include "core/base/status.h"
#include "core/fill/block_filler.h"
#include "core/fill/distributions/strategies.h"
#include "core/fill/rows.h"
#include "core/fill/store.h"
#include "core/random/row_shuffle.h"

namespace tensorwell {
namespace {

class PermutationFiller final : public BlockFiller {
 public:
  PermutationFiller(const FillContext& context, int64_t n)
      : BlockFiller(context.type().size),
        type_(context.type()),
        permutation_(std::max<int64_t>(n, 1), *context.Open("permutation")) {}

 private:
  void FillBlock(const Block& block, std::byte* out) const override {
    BlockArray<uint64_t> ids;
    block.Indices(reinterpret_cast<int64_t*>(ids.data()));
    permutation_.Apply(ids.first(block.size));
    StoreIntegers(ids.first(block.size), type_, out);
  }

  const DTypeInfo& type_;
  KeyedPermutation permutation_;
};

class RowPermutationFiller final : public BlockFiller {
 public:
  RowPermutationFiller(const FillContext& context, int64_t n, int64_t width)
      : BlockFiller(context.type().size),
        type_(context.type()),
        words_(context.Open("permutation")),
        n_(n),
        width_(width) {
    if (width <= RowShuffle::kMaxWidth)
      shuffle_.emplace(n, static_cast<int>(width));
  }

 private:
  void FillBlock(const Block& block, std::byte* out) const override {
    BlockArray<uint64_t> ids;
    if (shuffle_) {
      shuffle_->Draw(*words_, block, ids.data());
    } else {
      block.Indices(reinterpret_cast<int64_t*>(ids.data()));
      PermuteLongRows(ids.first(block.size));
    }
    StoreIntegers(ids.first(block.size), type_, out);
  }

  // Replaces each index by the image of its column under its row's bijection.
  void PermuteLongRows(absl::Span<uint64_t> ids) const {
    while (!ids.empty()) {
      const uint64_t row = ids[0] / width_;
      const uint64_t start = row * width_;
      size_t count = 0;
      // An index before the row wraps around to a large column.
      for (; count < ids.size() && ids[count] - start < width_; ++count)
        ids[count] -= start;
      KeyedPermutation(n_, *words_, row).Apply(ids.first(count));
      ids.remove_prefix(count);
    }
  }

  const DTypeInfo& type_;
  std::unique_ptr<const WordSource> words_;
  uint64_t n_;
  uint64_t width_;
  std::optional<RowShuffle> shuffle_;
};

}  // namespace

absl::StatusOr<FillerPtr> CompilePermutation(const FillContext& context) {
  v1::Permutation& params = *context.spec().mutable_permutation();
  TW_ASSIGN_OR_RETURN(const int64_t size,
                      GroupSize(context.compiled, params.per_row()));
  if (!params.has_n()) params.set_n(size);
  if (params.n() < size) {
    return Invalid(size, " distinct ids", params.per_row() ? " in a row" : "",
                   " cannot come from n = ", params.n(), "; raise n to ", size,
                   " or more");
  }
  TW_RETURN_IF_ERROR(CheckIdsFit(params.n(), context.type()));
  context.compiled.cost.per_element = 30e-9;
  if (!params.per_row() || size == 0) {
    return std::make_shared<PermutationFiller>(context, params.n());
  }
  // A run costs the rest of a short row, or the keys of a long one.
  context.compiled.cost.per_run =
      size <= RowShuffle::kMaxWidth ? 30e-9 * static_cast<double>(size) : 2e-6;
  return std::make_shared<RowPermutationFiller>(context, params.n(), size);
}

}  // namespace tensorwell
