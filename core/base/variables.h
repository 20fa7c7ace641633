// The environment variables whose names start with TENSORWELL_.
#ifndef TENSORWELL_CORE_BASE_VARIABLES_H_
#define TENSORWELL_CORE_BASE_VARIABLES_H_

#include <string>
#include <vector>

namespace tensorwell {

// A line for each that is set but that no part of Tensorwell reads, with the
// nearest name that one does.
std::vector<std::string> UnknownVariableWarnings();

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_BASE_VARIABLES_H_
