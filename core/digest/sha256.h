#ifndef TENSORWELL_CORE_DIGEST_SHA256_H_
#define TENSORWELL_CORE_DIGEST_SHA256_H_

#include <openssl/evp.h>

#include <cstddef>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/types/span.h"

namespace tensorwell {

// The digest of bytes that come in pieces.
class Sha256 {
 public:
  Sha256();

  void Add(absl::Span<const std::byte> bytes);

  // In lower case. It ends the digest.
  absl::StatusOr<std::string> Hex();

 private:
  std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context_;
  bool ok_;
};

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_DIGEST_SHA256_H_
