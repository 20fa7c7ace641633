// What a program may need to know about an error, so that none has to read its
// message. A detail is a payload of the absl::Status, and over gRPC a trailer
// of the same name.
#ifndef TENSORWELL_CORE_BASE_DETAILS_H_
#define TENSORWELL_CORE_BASE_DETAILS_H_

#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "core/base/status.h"

namespace tensorwell {

// The server flag of the limit that was passed, such as "--max-order", or
// kFixedLimit if no flag raises it.
inline constexpr absl::string_view kLimitDetail = "tensorwell-limit";
inline constexpr absl::string_view kFixedLimit = "fixed";

// The credential that is missing or wrong: one of the two below.
inline constexpr absl::string_view kCredentialDetail = "tensorwell-credential";
inline constexpr absl::string_view kTokenCredential = "token";
inline constexpr absl::string_view kCertificateCredential = "certificate";

// The refusal is due to other calls, and a retry may succeed after this many
// milliseconds. gRPC's own retry policies know this name.
inline constexpr absl::string_view kRetryDetail = "grpc-retry-pushback-ms";

inline constexpr absl::string_view kAllDetails[] = {
    kLimitDetail, kCredentialDetail, kRetryDetail};

absl::Status WithDetail(absl::Status status, absl::string_view name,
                        absl::string_view value);

// Empty if `status` has no such detail.
std::string DetailOf(const absl::Status& status, absl::string_view name);

// Input past the limit that `flag` sets. The message is `parts`, and then
// "raise FLAG".
template <typename... Parts>
absl::Status PastLimit(absl::string_view flag, const Parts&... parts) {
  return WithDetail(OverLimit(parts..., "raise ", flag), kLimitDetail, flag);
}

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_BASE_DETAILS_H_
