#ifndef TENSORWELL_CLIENT_CLI_DET_CAVEATS_H_
#define TENSORWELL_CLIENT_CLI_DET_CAVEATS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "client/cli/det/answers.h"
#include "core/tensor/det_warnings.h"

namespace tensorwell::cli {

// Watches answers go by, and says which of them not to take at face value:
// those that the engine warns of, and whole numbers that the output rounds.
class Caveats {
 public:
  // `layout` must outlive this. `no_exact` is the flag of that name.
  Caveats(const AnswerLayout& layout, bool no_exact);

  void Observe(const v1::DetResponse& part);

  // At most one line for each kind of trouble.
  std::vector<std::string> Warnings() const;

 private:
  std::string Subject(const v1::DetWarning& warning) const;

  const AnswerLayout& layout_;
  // The output keeps every digit of an integer determinant.
  const bool shows_digits_;
  const bool no_exact_;
  DetWarnings from_engine_;
  v1::DetWarning rounded_;
};

}  // namespace tensorwell::cli

#endif  // TENSORWELL_CLIENT_CLI_DET_CAVEATS_H_
