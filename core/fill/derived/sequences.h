#ifndef TENSORWELL_CORE_FILL_DERIVED_SEQUENCES_H_
#define TENSORWELL_CORE_FILL_DERIVED_SEQUENCES_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "core/fill/strategy.h"

namespace tensorwell {

// Things that lie one sequence after another: tokens, or pages of them.
class Sequences {
 public:
  // Reads all of `lengths`, and counts them against the limit. Refuses a
  // negative one, and a sum past 2^63-1.
  static absl::StatusOr<Sequences> Read(const Operand& lengths,
                                        const FillContext& context);

  // The pages of `page` tokens that each sequence needs.
  Sequences InPagesOf(int64_t page) const;

  int64_t size() const { return std::ssize(starts_) - 1; }
  int64_t total() const { return starts_.back(); }
  int64_t longest() const;

  // `sequence` may be size(), whose start is the total.
  int64_t StartOf(int64_t sequence) const { return starts_[sequence]; }
  int64_t LengthOf(int64_t sequence) const {
    return starts_[sequence + 1] - starts_[sequence];
  }

  // The sequence that holds `index`, which is below the total.
  int64_t Holding(int64_t index) const;

 private:
  std::vector<int64_t> starts_ = {0};
};

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_FILL_DERIVED_SEQUENCES_H_
