#include "core/formula/value.h"

#include <algorithm>
#include <utility>

namespace tensorwell::formula {
namespace {

size_t BytesOf(const Box& box, bool rounded) {
  return box.size() * static_cast<size_t>(Value::BytesPerElement(rounded));
}

// Aligned, so that the deviations of an element fill one cache line. That is
// done by hand, since glibc cannot use the blocks of an aligned `new` again for
// one of the same size, and its heap then keeps growing.
std::shared_ptr<std::byte> Allocate(size_t bytes) {
  size_t room = bytes + sizeof(Deviations);
  const std::shared_ptr<std::byte[]> block(new std::byte[room]);
  void* start = block.get();
  std::align(sizeof(Deviations), bytes, start, room);
  return {block, static_cast<std::byte*>(start)};
}

Value DenseIn(std::shared_ptr<std::byte> memory, const Box& box, bool rounded) {
  Value value;
  value.box = box;
  value.strides.resize(box.rank());
  int64_t count = 1;
  for (int axis = box.rank(); axis-- > 0; count *= box.extent[axis]) {
    value.strides[axis] = count;
  }
  std::byte* next = memory.get();
  if (rounded) {
    value.deviations = reinterpret_cast<Deviations*>(next);
    next += count * sizeof(Deviations);
  }
  value.exact = reinterpret_cast<double*>(next);
  value.memory = std::move(memory);
  return value;
}

}  // namespace

Value Value::New(const Box& box, bool rounded) {
  return DenseIn(Allocate(BytesOf(box, rounded)), box, rounded);
}

Value Value::Part(const Box& part) const {
  int64_t offset = 0;
  for (int axis = 0; axis < box.rank(); ++axis) {
    offset += (part.start[axis] - box.start[axis]) * strides[axis];
  }
  return {part, strides, exact + offset,
          deviations != nullptr ? deviations + offset : nullptr, memory};
}

void Value::CopyFrom(const Value& source) const {
  ForEachElement<2>(box.extent, {strides, source.strides}, [&](auto at) {
    exact[at[0]] = source.exact[at[1]];
    if (deviations != nullptr) deviations[at[0]] = source.DeviationsAt(at[1]);
  });
}

void StandardDeviations(const Deviations* first, int64_t step, int64_t count,
                        double* out) {
  const Deviations* elements[kBlock];
  double block[kBlock] = {};
  for (int64_t done = 0; done < count; done += kBlock) {
    const int64_t size = std::min<int64_t>(kBlock, count - done);
    for (int64_t k = 0; k < size; ++k) elements[k] = first + (done + k) * step;
    StandardDeviations(elements, size, block);
    std::copy_n(block, size, out + done);
  }
}

Value Workspace::New(const Box& box, bool rounded) {
  const size_t bytes = BytesOf(box, rounded);
  // The allocator itself is quick with small sizes.
  if (bytes < 16384) return Value::New(box, rounded);
  const auto fits =
      std::find_if(spares_.rbegin(), spares_.rend(), [&](const Spare& spare) {
        return spare.size >= bytes && spare.size <= bytes + bytes / 4;
      });
  Spare taken;
  if (fits != spares_.rend()) {
    taken = std::move(*fits);
    spares_.erase(std::next(fits).base());
  } else {
    size_t spare_bytes = 0;
    std::erase_if(spares_, [&](const Spare& spare) {
      return (spare_bytes += spare.size) > kMostSpareBytes;
    });
    taken = {bytes, Allocate(bytes)};
  }
  // The last value that uses the memory hands it back.
  struct Loan {
    Loan(std::vector<Spare>& spares, Spare spare)
        : spares(spares), spare(std::move(spare)) {}
    ~Loan() {
      if (spares.size() < spares.capacity()) spares.push_back(std::move(spare));
    }
    std::vector<Spare>& spares;
    Spare spare;
  };
  spares_.reserve(64);
  const auto loan = std::make_shared<Loan>(spares_, std::move(taken));
  return DenseIn({loan, loan->spare.memory.get()}, box, rounded);
}

}  // namespace tensorwell::formula
