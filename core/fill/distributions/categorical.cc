// categorical: the first class whose cumulative share of the weights is above
// u.
#include <algorithm>

#include "core/base/status.h"
#include "core/fill/block_filler.h"
#include "core/fill/distributions/class_table.h"
#include "core/fill/distributions/strategies.h"
#include "core/fill/store.h"

namespace tensorwell {
namespace {

class CategoricalFiller final : public BlockFiller {
 public:
  CategoricalFiller(const FillContext& context,
                    absl::Span<const double> weights)
      : BlockFiller(context.type().size),
        type_(context.type()),
        words_(context.Open("categorical")),
        table_(weights) {}

 private:
  void FillBlock(const Block& block, std::byte* out) const override {
    BlockArray<uint64_t> classes;
    table_.Draw(*words_, block, classes.data());
    StoreIntegers(classes.first(block.size), type_, out);
  }

  const DTypeInfo& type_;
  std::unique_ptr<const WordSource> words_;
  ClassTable table_;
};

}  // namespace

absl::StatusOr<FillerPtr> CompileCategorical(const FillContext& context) {
  const auto& weights = context.spec().categorical().weights();
  bool any_positive = false;
  for (int k = 0; k < weights.size(); ++k) {
    if (!CheckNonNegative("", weights[k]).ok()) {
      return CheckNonNegative(absl::StrCat("weights[", k, "]"), weights[k]);
    }
    any_positive |= weights[k] > 0;
  }
  if (!any_positive) {
    return Invalid("weights needs one number per class, at least one above 0");
  }
  TW_RETURN_IF_ERROR(CheckIdsFit(weights.size(), context.type()));
  return std::make_shared<CategoricalFiller>(context, weights);
}

}  // namespace tensorwell
