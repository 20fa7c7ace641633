#ifndef TENSORWELL_CORE_FILL_VARIATE_FILLER_H_
#define TENSORWELL_CORE_FILL_VARIATE_FILLER_H_

#include <memory>
#include <utility>

#include "core/fill/block_filler.h"
#include "core/fill/store.h"
#include "core/fill/strategy.h"

namespace tensorwell {

// Stores, through `map`, the values that `draw(words, block, Real* out)`
// writes. They must be finite.
template <typename Real, typename Draw>
class VariateFiller final : public BlockFiller {
 public:
  VariateFiller(const FillContext& context, absl::string_view family, Draw draw,
                Affine map)
      : BlockFiller(context.type().size),
        words_(context.Open(family)),
        draw_(std::move(draw)),
        map_(map),
        rounder_(context.type()) {}

 private:
  void FillBlock(const Block& block, std::byte* out) const override {
    // Values of the element's own type are final as they come.
    if (rounder_.type().is_float() && rounder_.type().size == sizeof(Real) &&
        map_.is_identity()) {
      return draw_(*words_, block, reinterpret_cast<Real*>(out));
    }
    BlockArray<Real> values;
    draw_(*words_, block, values.data());
    rounder_.Store(values.first(block.size), out, map_);
  }

  std::unique_ptr<const WordSource> words_;
  Draw draw_;
  Affine map_;
  Rounder rounder_;
};

template <typename Real, typename Draw>
FillerPtr MakeVariateFiller(const FillContext& context,
                            absl::string_view family, Draw draw,
                            Affine map = {}) {
  return std::make_shared<VariateFiller<Real, Draw>>(context, family,
                                                     std::move(draw), map);
}

// For a `draw` that takes both precisions: floats serve the float dtypes of at
// most 32 bits, and doubles the rest.
template <typename Draw>
FillerPtr MakeVariateFillerInOwnPrecision(const FillContext& context,
                                          absl::string_view family, Draw draw,
                                          Affine map = {}) {
  return context.type().is_float() && context.type().size <= 4
             ? MakeVariateFiller<float>(context, family, draw, map)
             : MakeVariateFiller<double>(context, family, draw, map);
}

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_FILL_VARIATE_FILLER_H_
