// What the command line adds to the strategy fixed-sum, as Python's method
// does. The engine cannot, since stored specs keep their bytes.
#ifndef TENSORWELL_CLIENT_CLI_FIXED_SUM_H_
#define TENSORWELL_CLIENT_CLI_FIXED_SUM_H_

#include "client/cli/command.h"
#include "client/cpp/client.h"

namespace tensorwell::cli {

// Whether a fixed sum or one of its bounds is written as 1.0 is. A whole number
// may be written 1.5e6.
bool AsksForSumOfFloats(const Arguments& arguments);

// Refuses a fixed sum that the engine would round so far that half its digits
// are lost. Any other spec passes.
absl::Status CheckSumSurvives(const Client& client, const v1::TensorSpec& spec);

}  // namespace tensorwell::cli

#endif  // TENSORWELL_CLIENT_CLI_FIXED_SUM_H_
