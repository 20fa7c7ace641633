#include "core/det/headroom.h"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <new>
#include <utility>

namespace tensorwell::det {
namespace {

std::atomic<int64_t> claimed_by_all = 0;

}  // namespace

Headroom::~Headroom() { claimed_by_all -= claimed_; }

void Headroom::Claim(int64_t bytes, int64_t blocks) {
  // glibc needs this much address space to give a thread a heap. Without it,
  // each block takes a page.
  constexpr int64_t kRoomForHeap = int64_t{128} << 20;
  constexpr int64_t kPage = 4096;
  bytes += std::min(kRoomForHeap, blocks * kPage);
  if (bytes <= claimed_) return;
  const int64_t all = claimed_by_all += bytes - claimed_;
  claimed_ = bytes;
  // No page of it is touched.
  void* trial = mmap(nullptr, all, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (trial == MAP_FAILED) {
    claimed_by_all -= std::exchange(claimed_, 0);
    throw std::bad_alloc();
  }
  munmap(trial, all);
}

}  // namespace tensorwell::det
