#ifndef TENSORWELL_CLIENT_CLI_SELFTEST_SELFTEST_H_
#define TENSORWELL_CLIENT_CLI_SELFTEST_SELFTEST_H_

#include "client/cli/command.h"

namespace tensorwell::cli {

// Fetches each known answer's tensor and hashes it here, so that the way from
// the server is checked too.
Command SelftestCommand();

}  // namespace tensorwell::cli

#endif  // TENSORWELL_CLIENT_CLI_SELFTEST_SELFTEST_H_
