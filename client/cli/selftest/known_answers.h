// Reads known_answers.json, whose format docs/spec/conformance.md describes.
#ifndef TENSORWELL_CLIENT_CLI_SELFTEST_KNOWN_ANSWERS_H_
#define TENSORWELL_CLIENT_CLI_SELFTEST_KNOWN_ANSWERS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tensorwell/v1/fill.pb.h"

namespace tensorwell {

struct KnownAnswer {
  std::string covers;  // What it is there for; no two say the same.
  v1::FillRequest request;
  std::string sha256;  // Of the raw bytes, in lower-case hex.
};

// The entries of the copy that was embedded at build time.
absl::StatusOr<std::vector<KnownAnswer>> KnownAnswers();

// The digest of `bytes`, as KnownAnswer::sha256 has it.
std::string Sha256Hex(const std::string& bytes);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_CLI_SELFTEST_KNOWN_ANSWERS_H_
