// Building and passing on absl::Status values.
#ifndef TENSORWELL_CORE_BASE_STATUS_H_
#define TENSORWELL_CORE_BASE_STATUS_H_

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"

namespace tensorwell {

// Bad input. The message names the field, the value and what would be accepted.
template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

// Input past a fixed limit. For one that a flag raises, see details.h.
template <typename... Parts>
absl::Status OverLimit(const Parts&... parts) {
  return absl::ResourceExhaustedError(absl::StrCat(parts...));
}

// `status` with another message, and the same code and payloads.
absl::Status Reworded(const absl::Status& status, absl::string_view message);

// `status` with "`context`: " before its message. OK stays OK.
inline absl::Status InContext(absl::string_view context,
                              const absl::Status& status) {
  if (status.ok()) return status;
  return Reworded(status, absl::StrCat(context, ": ", status.message()));
}

}  // namespace tensorwell

#define TW_RETURN_IF_ERROR(expression)                            \
  do {                                                            \
    if (absl::Status tw_status = (expression); !tw_status.ok()) { \
      return tw_status;                                           \
    }                                                             \
  } while (false)

// TW_ASSIGN_OR_RETURN(const int64_t count, ElementCount(shape));
#define TW_ASSIGN_OR_RETURN(target, expression) \
  TW_ASSIGN_OR_RETURN_AS(TW_JOIN(tw_result_, __LINE__), target, expression)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define TW_ASSIGN_OR_RETURN_AS(result, target, expression) \
  auto result = (expression);                              \
  if (!result.ok()) return std::move(result).status();     \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

#define TW_JOIN(a, b) TW_JOIN_EXPANDED(a, b)
#define TW_JOIN_EXPANDED(a, b) a##b

#endif  // TENSORWELL_CORE_BASE_STATUS_H_
