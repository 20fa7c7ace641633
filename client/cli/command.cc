#include "client/cli/command.h"

namespace tensorwell::cli {

std::string Arguments::Get(const std::string& flag,
                           const std::string& fallback) const {
  return Has(flag) ? values.at(flag).back() : fallback;
}

std::vector<std::string> Arguments::All(const std::string& flag) const {
  return Has(flag) ? values.at(flag) : std::vector<std::string>();
}

}  // namespace tensorwell::cli
