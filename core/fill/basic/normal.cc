// normal: mean + std * z, where z is the standard normal quantile at u.
#include "core/random/normal.h"

#include "core/base/status.h"
#include "core/fill/basic/strategies.h"
#include "core/fill/block_filler.h"
#include "core/fill/store.h"

namespace tensorwell {
namespace {

// Real is the precision of z.
template <typename Real>
class NormalFiller final : public BlockFiller {
 public:
  NormalFiller(const FillContext& context, Affine map)
      : BlockFiller(context.type().size),
        words_(context.Open("normal")),
        map_(map),
        rounder_(context.type()) {}

 private:
  void FillBlock(const Block& block, std::byte* out) const override {
    // Standard values of the element's own type are final as they come.
    if (rounder_.type().is_float() && rounder_.type().size == sizeof(Real) &&
        map_.is_identity()) {
      return StandardNormals(*words_, 0, block.runs,
                             reinterpret_cast<Real*>(out));
    }
    BlockArray<Real> z;
    StandardNormals(*words_, 0, block.runs, z.data());
    rounder_.Store(z.first(block.size), out, map_);
  }

  std::unique_ptr<const WordSource> words_;
  Affine map_;
  Rounder rounder_;
};

}  // namespace

absl::StatusOr<FillerPtr> MakeNormal(v1::Normal& params,
                                     const FillContext& context) {
  if (!params.has_mean()) params.set_mean(0);
  if (!params.has_std()) params.set_std(1);
  TW_RETURN_IF_ERROR(CheckFinite("mean", params.mean()));
  TW_RETURN_IF_ERROR(CheckNonNegative("std", params.std()));
  const DTypeInfo& type = context.type();
  const Affine map = Affine::FromMeanAndStd(params.mean(), params.std());
  if (type.is_float() && type.size <= 4) {
    return std::make_shared<NormalFiller<float>>(context, map);
  }
  return std::make_shared<NormalFiller<double>>(context, map);
}

absl::StatusOr<FillerPtr> CompileNormal(const FillContext& context) {
  return MakeNormal(*context.spec().mutable_normal(), context);
}

}  // namespace tensorwell
