#include "core/fill/matrix/whole_filler.h"

#include <algorithm>
#include <cstring>

#include "absl/numeric/int128.h"

namespace tensorwell {
namespace {

// Matrices that are kept beside those in use: as many as fit in kKeptBytes,
// within these two.
constexpr int64_t kFewestKept = 4;
constexpr int64_t kMostKept = 32;
constexpr int64_t kKeptBytes = int64_t{64} << 20;

// A matrix of so few elements can be made anew for each of them.
constexpr int64_t kCheapElements = 256;

}  // namespace

WholeMatrixFiller::WholeMatrixFiller(const FillContext& context,
                                     MatrixShape shape, int scratch_per_element)
    : elements_(std::max<int64_t>(shape.elements(), 1)),
      element_size_(context.type().size),
      capacity_(std::min(context.compiled.elements / elements_,
                         std::clamp(kKeptBytes / element_size_ / elements_,
                                    kFewestKept, kMostKept))),
      cancelled_(context.options.cancelled) {
  // Each reader adds the matrix that it is using.
  const absl::int128 bytes =
      absl::int128{elements_} *
      (scratch_per_element + element_size_ * (capacity_ + 1));
  context.compiled.grain_size = elements_;
  if (elements_ > kCheapElements &&
      context.compiled.elements / elements_ > capacity_ + 1) {
    context.compiled.cached_stretch = elements_;
  }
  context.compiled.working_bytes =
      static_cast<int64_t>(std::min<absl::int128>(bytes, INT64_MAX));
}

void WholeMatrixFiller::Fill(absl::Span<const Run> runs, std::byte* out) const {
  std::shared_ptr<Kept> held;
  for (Run run : runs) {
    while (run.count > 0 && !cancelled()) {
      const int64_t offset = run.first % elements_;
      const int64_t first = run.first - offset;
      const int64_t count = std::min(run.count, elements_ - offset);
      if (count == elements_) {
        Make(first, out);
      } else {
        if (held == nullptr || held->first != first) {
          held = Keep(first);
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

std::shared_ptr<WholeMatrixFiller::Kept> WholeMatrixFiller::Keep(
    int64_t first) const {
  const std::lock_guard lock(mutex_);
  const auto found =
      std::find_if(kept_.begin(), kept_.end(),
                   [first](const auto& kept) { return kept->first == first; });
  if (found != kept_.end()) {
    std::rotate(found, found + 1, kept_.end());
  } else {
    // Otherwise more readers than places would push out each other's matrices.
    const auto idle = [](const auto& kept) { return kept.use_count() == 1; };
    if (std::ranges::count_if(kept_, idle) >= capacity_) {
      kept_.erase(std::ranges::find_if(kept_, idle));
    }
    kept_.push_back(std::make_shared<Kept>());
    kept_.back()->first = first;
  }
  return kept_.back();
}

}  // namespace tensorwell
