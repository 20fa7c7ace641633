#include "tests/support/expect.h"

#include <google/protobuf/util/json_util.h>

#include "absl/strings/match.h"

namespace tensorwell {

testing::AssertionResult Refused(const absl::Status& status,
                                 std::initializer_list<std::string> mentions,
                                 absl::StatusCode code) {
  if (status.code() != code) {
    return testing::AssertionFailure()
           << "expected " << code << " but got " << status;
  }
  for (const std::string& mention : mentions) {
    if (!absl::StrContains(status.message(), mention)) {
      return testing::AssertionFailure()
             << status << " does not mention \"" << mention << '"';
    }
  }
  return testing::AssertionSuccess();
}

void ParseJsonInto(const std::string& json,
                   google::protobuf::Message& message) {
  const auto status =
      google::protobuf::util::JsonStringToMessage(json, &message);
  if (!status.ok()) throw std::runtime_error(status.ToString() + " in " + json);
}

}  // namespace tensorwell
