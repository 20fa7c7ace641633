#include "core/fill/matrix_cache.h"

#include <algorithm>

namespace tensorwell {
namespace {

// A few are as many as fit in kBytesOfFew, within these two.
constexpr int64_t kFewestKept = 4;
constexpr int64_t kMostKept = 32;
constexpr int64_t kBytesOfFew = int64_t{64} << 20;

}  // namespace

MatrixCache::MatrixCache(int64_t matrices, int64_t matrix_bytes)
    : few_(std::min(matrices, std::clamp(kBytesOfFew / matrix_bytes,
                                         kFewestKept, kMostKept))),
      bytes_of_all_(static_cast<double>(matrices) *
                    static_cast<double>(matrix_bytes)) {}

std::shared_ptr<MatrixCache::Entry> MatrixCache::At(int64_t matrix) {
  const std::scoped_lock lock(mutex_);
  if (!slots_.contains(matrix)) {
    if (!keeps_all_) MakeRoom();
    slots_.emplace(matrix, Slot{std::make_shared<Entry>()});
  }
  Slot& slot = slots_[matrix];
  slot.last_use = ++uses_;
  return slot.entry;
}

// Those in use do not count, or more readers than places would push out each
// other's matrices.
void MatrixCache::MakeRoom() {
  int64_t idle = 0;
  auto oldest = slots_.end();
  for (auto slot = slots_.begin(); slot != slots_.end(); ++slot) {
    if (slot->second.entry.use_count() > 1) continue;
    if (idle++ == 0 || slot->second.last_use < oldest->second.last_use)
      oldest = slot;
  }
  if (idle > 0 && idle >= few_) slots_.erase(oldest);
}

}  // namespace tensorwell
