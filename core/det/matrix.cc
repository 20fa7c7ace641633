#include "core/det/matrix.h"

#include <sys/mman.h>

#include <cstddef>
#include <memory>

namespace tensorwell::det {

void PreferHugePages([[maybe_unused]] void* memory,
                     [[maybe_unused]] size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr size_t kHugePage = size_t{2} << 20;
  if (bytes >= 2 * kHugePage &&
      std::align(kHugePage, kHugePage, memory, bytes) != nullptr) {
    madvise(memory, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
  }
#endif
}

}  // namespace tensorwell::det
