#include "core/random/row_shuffle.h"

#include <algorithm>
#include <cstddef>

#include "core/random/discrete.h"

namespace tensorwell {
namespace {

// The list 0, 1, 2, ... of any length, in which at most kMaxWidth entries have
// been changed. It is a hash table of those.
class ChangedList {
 public:
  ChangedList() { std::ranges::fill(places_, kFree); }

  uint64_t Get(uint64_t place) const {
    const size_t slot = SlotOf(place);
    return places_[slot] == kFree ? place : values_[slot];
  }

  // Sets an entry, and returns what it was.
  uint64_t Exchange(uint64_t place, uint64_t value) {
    const size_t slot = SlotOf(place);
    const uint64_t before = places_[slot] == kFree ? place : values_[slot];
    places_[slot] = place;
    values_[slot] = value;
    used_[changes_++] = static_cast<uint16_t>(slot);
    return before;
  }

  void Reset() {
    for (; changes_ > 0; --changes_) places_[used_[changes_ - 1]] = kFree;
  }

 private:
  static constexpr size_t kSlots = size_t{4} * RowShuffle::kMaxWidth;
  static constexpr uint64_t kFree = UINT64_MAX;

  // The places that change are random, so their low bits serve as the hash.
  size_t SlotOf(uint64_t place) const {
    size_t slot = place % kSlots;
    while (Blocks(places_[slot], place)) slot = (slot + 1) % kSlots;
    return slot;
  }

  // Whether `held` is neither free nor `place`. Either is common, so two
  // branches would be hard to predict.
  static bool Blocks(uint64_t held, uint64_t place) {
    return std::min(held ^ place, held ^ kFree) != 0;
  }

  uint64_t places_[kSlots];
  uint64_t values_[kSlots] = {};
  uint16_t used_[RowShuffle::kMaxWidth] = {};
  int changes_ = 0;
};

}  // namespace

RowShuffle::RowShuffle(uint64_t n, int width)
    : width_(width), reaches_(kBlockSize) {
  for (int k = 0; k < kBlockSize; ++k) reaches_[k] = n - 1 - k % width;
}

void RowShuffle::Draw(const WordSource& words, const Block& block,
                      uint64_t* out) const {
  BlockArray<int64_t> indices;
  block.Indices(indices.data());
  for (int done = 0; done < block.size;) {
    // Lists the rows of the next elements, as many rows as fill a block, and
    // turns each index into a position among those rows.
    BlockArray<Run> runs;
    size_t run_count = 0;
    int size = 0;
    int64_t row = -width_;  // The index at which the last row starts.
    int end = done;
    for (; end < block.size; ++end) {
      const int64_t index = indices[end];
      if (index < row || index >= row + width_) {
        if (size + width_ > kBlockSize) break;
        if (size > 0 && index == row + width_) {
          row = index;
          runs[run_count - 1].count += width_;
        } else {
          row = index - index % width_;
          runs[run_count++] = {row, width_};
        }
        size += width_;
      }
      indices[end] = size - width_ + (index - row);
    }
    BlockArray<uint64_t> ids;
    DrawRows(words, {runs.first(run_count), size}, ids.data());
    for (; done < end; ++done) out[done] = ids[indices[done]];
  }
}

void RowShuffle::DrawRows(const WordSource& words, const Block& rows,
                          uint64_t* out) const {
  IntegersUpTo(words, 0, rows, reaches_.data(), reaches_[0], out);
  ChangedList list;
  for (uint64_t* row = out; row < out + rows.size; row += width_) {
    // Half a swap is enough: no later step reads entry j.
    for (int j = 0; j < width_; ++j)
      row[j] = list.Exchange(j + row[j], list.Get(j));
    list.Reset();
  }
}

}  // namespace tensorwell
