#ifndef TENSORWELL_CORE_FILL_SPARSE_SUM_TREE_H_
#define TENSORWELL_CORE_FILL_SPARSE_SUM_TREE_H_

#include <array>
#include <cstdint>
#include <memory>

#include "absl/numeric/int128.h"
#include "absl/types/span.h"
#include "core/fill/sparse/leaf.h"
#include "core/fill/sparse/splitter.h"
#include "core/random/word_source.h"

namespace tensorwell {

// Random values in [0, cap] with a given sum. The sum is split between halves,
// again and again, and each split is drawn from its place in the tree, so any
// value can be reached without the others.
//
// Indices go on past `size`: each further row of `size` values is another tree
// with the same sum.
class SumTree {
 public:
  // `sum` is at most `size` * `cap`.
  SumTree(std::unique_ptr<const WordSource> words, int64_t size,
          absl::uint128 sum, uint64_t cap);

  // Reads the tree for one thread. It keeps its path from the root, so a step
  // costs the logarithm of its length, not of the tree's size.
  class Cursor {
   public:
    explicit Cursor(const SumTree& tree) : tree_(tree) {}

    // The values from `index` to the end of its leaf, valid until the next
    // call.
    absl::Span<const uint64_t> ValuesFrom(int64_t index);

    // The sum of the values before `index`, which is at most the tree's size.
    absl::uint128 SumBefore(int64_t index);

   private:
    struct Node {
      bool Holds(int64_t index) const { return begin <= index && index < end; }
      int64_t middle() const { return begin + (end - begin) / 2; }

      int64_t begin;
      int64_t end;
      absl::uint128 sum_before;
      absl::uint128 sum;
      absl::uint128 left_sum;  // Not in a leaf.
    };

    // Draws the split or the values of the last node of the path.
    void Expand();
    const Node& LeafOf(int64_t index);

    const SumTree& tree_;
    std::array<Node, 64> path_ = {};
    int depth_ = 0;
    std::array<uint64_t, kLeafSize> values_ = {};
  };

 private:
  std::unique_ptr<const WordSource> words_;
  int64_t size_;
  absl::uint128 sum_;
  uint64_t cap_;
  Splitter splitter_;
};

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_FILL_SPARSE_SUM_TREE_H_
