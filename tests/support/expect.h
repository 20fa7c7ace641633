// Assertions on statuses, and messages written as JSON.
#ifndef TENSORWELL_TESTS_SUPPORT_EXPECT_H_
#define TENSORWELL_TESTS_SUPPORT_EXPECT_H_

#include <google/protobuf/message.h>
#include <gtest/gtest.h>

#include <initializer_list>
#include <stdexcept>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace tensorwell {

inline constexpr auto kExhausted = absl::StatusCode::kResourceExhausted;

// The value of `result`. An error ends the test with its message.
template <typename T>
T Must(absl::StatusOr<T> result) {
  if (!result.ok()) throw std::runtime_error(result.status().ToString());
  return *std::move(result);
}

inline void Must(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

// EXPECT_TRUE(Refused(Compile(spec).status(), {"low", "high"}));
testing::AssertionResult Refused(
    const absl::Status& status, std::initializer_list<std::string> mentions,
    absl::StatusCode code = absl::StatusCode::kInvalidArgument);

void ParseJsonInto(const std::string& json, google::protobuf::Message& message);

template <typename Message>
Message FromJson(const std::string& json) {
  Message message;
  ParseJsonInto(json, message);
  return message;
}

}  // namespace tensorwell

#endif  // TENSORWELL_TESTS_SUPPORT_EXPECT_H_
