// The elements of a box of a tensor: true values, and deviations from them.
#ifndef TENSORWELL_CORE_FORMULA_VALUE_H_
#define TENSORWELL_CORE_FORMULA_VALUE_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "core/formula/box.h"
#include "core/formula/deviations.h"
#include "core/formula/refusal.h"

namespace tensorwell::formula {

struct Value {
  // Dense and uninitialised, on the heap.
  static Value New(const Box& box, bool rounded);

  static double BytesPerElement(bool rounded) {
    return static_cast<double>(sizeof(double) +
                               (rounded ? sizeof(Deviations) : 0));
  }

  // The same memory, seen from a box inside this one.
  Value Part(const Box& part) const;

  // The deviations at an offset, which are zeros if it has none.
  const Deviations& DeviationsAt(int64_t offset) const {
    static constexpr Deviations kNone = {};
    return deviations != nullptr ? deviations[offset] : kNone;
  }

  // Takes the elements of a value that has the same extents.
  void CopyFrom(const Value& source) const;

  Box box;
  PerAxis strides;  // In elements, of both arrays.
  // These point at the box's first element.
  double* exact = nullptr;
  Deviations* deviations = nullptr;  // Null if no rounding has reached it.
  std::shared_ptr<std::byte> memory;
};

// The standard deviation of each element of a line.
void StandardDeviations(const Deviations* first, int64_t step, int64_t count,
                        double* out);

// What one thread evaluates with. It outlives the values that it makes, whose
// memory it uses again while that is still in the cache.
class Workspace {
 public:
  explicit Workspace(std::function<bool()> cancelled)
      : cancelled_(std::move(cancelled)) {}

  // The most memory that it takes for values that come to `bytes`.
  static double BytesToHold(double bytes) {
    return 1.25 * bytes + std::min<double>(4 * bytes, kMostSpareBytes);
  }

  // Dense and uninitialised.
  Value New(const Box& box, bool rounded);
  Value Doubles(int64_t count) { return New({{0}, {count}}, false); }

  // Throws a Refusal once the call is cancelled.
  void Poll() const { formula::Poll(cancelled_); }
  // The same for an inner loop: it looks only once in many steps. A broadcast
  // takes no memory, so nothing else bounds a loop over one.
  void Tick(int64_t steps = 1) {
    steps_ += steps;
    if (steps_ < 1 << 16) return;
    steps_ = 0;
    Poll();
  }

 private:
  // Spares go back to the system before new memory is taken beside more.
  static constexpr size_t kMostSpareBytes = size_t{8} << 20;

  struct Spare {
    size_t size;
    std::shared_ptr<std::byte> memory;
  };

  std::function<bool()> cancelled_;
  int64_t steps_ = 0;
  std::vector<Spare> spares_;  // The latest last.
};

}  // namespace tensorwell::formula

#endif  // TENSORWELL_CORE_FORMULA_VALUE_H_
