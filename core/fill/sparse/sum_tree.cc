#include "core/fill/sparse/sum_tree.h"

#include <numeric>
#include <utility>

#include "core/fill/sparse/draws.h"

namespace tensorwell {

SumTree::SumTree(std::unique_ptr<const WordSource> words, int64_t size,
                 absl::uint128 sum, uint64_t cap)
    : words_(std::move(words)),
      size_(size),
      sum_(sum),
      cap_(cap),
      splitter_(cap) {}

absl::Span<const uint64_t> SumTree::Cursor::ValuesFrom(int64_t index) {
  const Node& leaf = LeafOf(index);
  return absl::MakeConstSpan(values_.data() + (index - leaf.begin),
                             leaf.end - index);
}

absl::uint128 SumTree::Cursor::SumBefore(int64_t index) {
  if (index == tree_.size_) return tree_.sum_;
  const Node& leaf = LeafOf(index);
  return std::accumulate(values_.data(), values_.data() + (index - leaf.begin),
                         leaf.sum_before);
}

void SumTree::Cursor::Expand() {
  Node& node = path_[depth_];
  // No two leaves share a beginning, and no two splits a middle.
  if (node.end - node.begin <= kLeafSize) {
    Draws draws(*tree_.words_, 2 * static_cast<uint64_t>(node.begin));
    DrawLeaf(node.sum, tree_.cap_, draws,
             absl::MakeSpan(values_.data(), node.end - node.begin));
    return;
  }
  const int64_t middle = node.middle();
  Draws draws(*tree_.words_, 2 * static_cast<uint64_t>(middle) + 1);
  node.left_sum = tree_.splitter_.Split(middle - node.begin, node.end - middle,
                                        node.sum, draws);
}

const SumTree::Cursor::Node& SumTree::Cursor::LeafOf(int64_t index) {
  while (depth_ > 0 && !path_[depth_].Holds(index)) --depth_;
  if (!path_[0].Holds(index)) {
    const int64_t begin = index - index % tree_.size_;
    path_[0] = {begin, begin + tree_.size_, 0, tree_.sum_, 0};
    Expand();
  }
  while (path_[depth_].end - path_[depth_].begin > kLeafSize) {
    const Node& parent = path_[depth_];
    Node& child = path_[++depth_];
    child = parent;
    if (index < parent.middle()) {
      child.end = parent.middle();
      child.sum = parent.left_sum;
    } else {
      child.begin = parent.middle();
      child.sum_before += parent.left_sum;
      child.sum -= parent.left_sum;
    }
    Expand();
  }
  return path_[depth_];
}

}  // namespace tensorwell
