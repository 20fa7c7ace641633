#include "client/cli/selftest/selftest.h"

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "client/cli/connection.h"
#include "client/cli/selftest/known_answers.h"
#include "client/cli/terminal.h"

namespace tensorwell::cli {
namespace {

// What is wrong with the service's answer, or "". A refusal is a finding, as
// from a release that lacks a strategy; any other error ends the test.
absl::StatusOr<std::string> FindFault(const Client& client,
                                      const KnownAnswer& answer) {
  std::string bytes;
  const absl::Status status =
      client.FillChunks(answer.request, [&](const Chunk& chunk) {
        bytes.append(reinterpret_cast<const char*>(chunk.bytes.data()),
                     chunk.bytes.size());
        return absl::OkStatus();
      });
  if (absl::IsInvalidArgument(status) || absl::IsResourceExhausted(status)) {
    return absl::StrCat("refused: ", status.message());
  }
  TW_RETURN_IF_ERROR(status);
  const std::string digest = Sha256Hex(bytes);
  if (digest == answer.sha256) return "";
  return absl::StrCat("SHA-256 is ", digest, ", not ", answer.sha256);
}

absl::Status RunSelftest(const Arguments& arguments) {
  TW_ASSIGN_OR_RETURN(const std::vector<KnownAnswer> answers, KnownAnswers());
  TW_ASSIGN_OR_RETURN(const Client client, Connect(arguments));
  TW_ASSIGN_OR_RETURN(const v1::GetInfoResponse info, client.GetInfo());
  int faults = 0;
  for (const KnownAnswer& answer : answers) {
    TW_ASSIGN_OR_RETURN(const std::string fault, FindFault(client, answer));
    if (fault.empty()) continue;
    ++faults;
    TW_RETURN_IF_ERROR(
        Print(absl::StrCat("FAILED ", answer.covers, "\n  ", fault, "\n")));
  }
  const std::string service =
      absl::StrCat("version ", info.version(), " on ", info.simd_target());
  if (faults > 0) {
    return absl::DataLossError(absl::StrCat(
        faults, " of ", answers.size(), " known answers fail with ", service));
  }
  return Print(absl::StrCat("all ", answers.size(), " known answers hold with ",
                            service, "\n"));
}

}  // namespace

Command SelftestCommand() {
  return {.name = "selftest",
          .summary = "Check that the service gives the promised bytes",
          .examples = {"tensorwell selftest",
                       "tensorwell selftest --server 127.0.0.1:50051"},
          .run = RunSelftest};
}

}  // namespace tensorwell::cli
