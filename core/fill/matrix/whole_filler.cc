#include "core/fill/matrix/whole_filler.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "absl/numeric/int128.h"

namespace tensorwell {
namespace {

// A matrix of so few elements can be made anew for each of them.
constexpr int64_t kCheapElements = 256;

}  // namespace

WholeMatrixFiller::WholeMatrixFiller(const FillContext& context,
                                     MatrixShape shape, int scratch_per_element)
    : elements_(std::max<int64_t>(shape.elements(), 1)),
      element_size_(context.type().size),
      cache_(std::make_shared<MatrixCache>(
          context.compiled.elements / elements_, elements_ * element_size_)),
      cancelled_(context.options.cancelled) {
  // Each reader adds the matrix that it is using.
  const absl::int128 bytes =
      absl::int128{elements_} *
      (scratch_per_element + element_size_ * (cache_->few() + 1));
  context.compiled.grain_size = elements_;
  if (elements_ > kCheapElements &&
      context.compiled.elements / elements_ > cache_->few() + 1) {
    context.compiled.cached_stretch = elements_;
    context.compiled.caches.push_back(cache_);
  }
  context.compiled.working_bytes =
      static_cast<int64_t>(std::min<absl::int128>(bytes, INT64_MAX));
}

void WholeMatrixFiller::Fill(absl::Span<const Run> runs, std::byte* out) const {
  std::shared_ptr<MatrixCache::Entry> held;
  int64_t first_held = -1;
  for (Run run : runs) {
    while (run.count > 0 && !cancelled()) {
      const int64_t offset = run.first % elements_;
      const int64_t first = run.first - offset;
      const int64_t count = std::min(run.count, elements_ - offset);
      if (count == elements_) {
        Make(first, out);
      } else {
        if (std::exchange(first_held, first) != first) {
          held = cache_->At(first / elements_);
          std::call_once(held->made, [&] {
            held->bytes.resize(elements_ * element_size_);
            Make(first, held->bytes.data());
          });
        }
        std::memcpy(out, &held->bytes[offset * element_size_],
                    count * element_size_);
      }
      out += count * element_size_;
      run = {run.first + count, run.count - count};
    }
  }
}

}  // namespace tensorwell
