#ifndef TENSORWELL_CLIENT_CLI_DET_CAVEATS_H_
#define TENSORWELL_CLIENT_CLI_DET_CAVEATS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "client/cli/det/answers.h"
#include "tensorwell/v1/det.pb.h"

namespace tensorwell::cli {

// Watches answers go by, and says which of them not to take at face value.
class Caveats {
 public:
  // `exact`: the answers were computed exactly. `layout` must outlive this.
  Caveats(const AnswerLayout& layout, bool exact);

  void Observe(const v1::DetResponse& part);

  // At most one line for each kind of trouble.
  std::vector<std::string> Warnings() const;

 private:
  struct Tally {
    void Add(int64_t index) {
      if (count++ == 0) first = index;
    }

    int64_t count = 0;
    int64_t first = 0;
  };

  std::string Subject(const Tally& tally) const;

  const AnswerLayout& layout_;
  const bool exact_;
  // The output keeps every digit of an integer determinant.
  const bool shows_digits_;
  Tally not_finite_;
  Tally out_of_range_;
  Tally rounded_;
  Tally ill_conditioned_;
  double worst_rcond_ = 1;
};

}  // namespace tensorwell::cli

#endif  // TENSORWELL_CLIENT_CLI_DET_CAVEATS_H_
