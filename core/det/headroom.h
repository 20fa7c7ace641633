#ifndef TENSORWELL_CORE_DET_HEADROOM_H_
#define TENSORWELL_CORE_DET_HEADROOM_H_

#include <cstdint>

namespace tensorwell::det {

// Memory that FLINT and GMP are about to allocate. Both abort the process when
// an allocation fails, and their allocators are the whole process's, so a
// library may not replace them. So the system is asked beforehand.
class Headroom {
 public:
  Headroom() = default;
  ~Headroom();

  Headroom(const Headroom&) = delete;
  Headroom& operator=(const Headroom&) = delete;

  // Throws std::bad_alloc unless there is room for `bytes` in so many `blocks`,
  // beside what all other objects of this class have claimed.
  void Claim(int64_t bytes, int64_t blocks);

 private:
  int64_t claimed_ = 0;
};

}  // namespace tensorwell::det

#endif  // TENSORWELL_CORE_DET_HEADROOM_H_
