// permutation: element i is the image of i under a keyed bijection on [0, n).
#include "core/random/permutation.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/fill/block_filler.h"
#include "core/fill/distributions/strategies.h"
#include "core/fill/store.h"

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

}  // namespace

absl::StatusOr<FillerPtr> CompilePermutation(const FillContext& context) {
  v1::Permutation& params = *context.spec().mutable_permutation();
  const int64_t elements = context.compiled.elements;
  if (!params.has_n()) params.set_n(elements);
  if (params.n() < elements) {
    return Invalid(elements, " distinct ids cannot come from n = ", params.n(),
                   "; raise n to ", elements, " or more");
  }
  TW_RETURN_IF_ERROR(CheckIdsFit(params.n(), context.type()));
  context.compiled.cost.per_element = 30e-9;
  return std::make_shared<PermutationFiller>(context, params.n());
}

}  // namespace tensorwell
