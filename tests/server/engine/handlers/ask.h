#ifndef TENSORWELL_TESTS_SERVER_ENGINE_HANDLERS_ASK_H_
#define TENSORWELL_TESTS_SERVER_ENGINE_HANDLERS_ASK_H_

#include <gtest/gtest.h>

#include <string>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "server/engine/handlers/handlers.h"
#include "tests/server/support/local_call.h"
#include "tests/support/expect.h"

namespace tensorwell::server {

struct Conditions {
  Limits limits = {};
  int threads = 3;
};

// Runs one call to its end, and checks the size of each response.
template <typename Response>
absl::StatusOr<std::vector<Response>> Ask(
    std::unique_ptr<Handler> (*new_handler)(const Resources&),
    std::vector<std::string> requests, const Conditions& conditions = {}) {
  Resources resources(conditions.threads, conditions.limits);
  LocalCall call(resources, new_handler(resources), std::move(requests));
  std::vector<Response> responses;
  while (const auto bytes = call.Receive()) {
    EXPECT_LE(bytes->size(), 1 << 20);
    EXPECT_TRUE(responses.emplace_back().ParseFromString(*bytes));
  }
  TW_RETURN_IF_ERROR(call.Wait());
  EXPECT_EQ(resources.memory.used(), 0);
  return responses;
}

// The same for a call that is answered by one message.
template <typename Response>
absl::StatusOr<Response> AskOnce(
    std::unique_ptr<Handler> (*new_handler)(const Resources&),
    const google::protobuf::Message& request,
    const Conditions& conditions = {}) {
  TW_ASSIGN_OR_RETURN(
      const auto responses,
      Ask<Response>(new_handler, {request.SerializeAsString()}, conditions));
  EXPECT_EQ(responses.size(), 1);
  return responses.at(0);
}

template <typename T>
std::vector<T> ToVector(const google::protobuf::RepeatedField<T>& list) {
  return {list.begin(), list.end()};
}

}  // namespace tensorwell::server

#endif  // TENSORWELL_TESTS_SERVER_ENGINE_HANDLERS_ASK_H_
