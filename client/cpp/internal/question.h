#ifndef TENSORWELL_CLIENT_CPP_INTERNAL_QUESTION_H_
#define TENSORWELL_CLIENT_CPP_INTERNAL_QUESTION_H_

#include <google/protobuf/message.h>

#include <functional>
#include <utility>

#include "client/cpp/internal/conversation.h"
#include "core/base/status.h"

namespace tensorwell {

// One request whose responses are merged. A later attempt starts over.
template <typename Response>
class Question final : public Conversation {
 public:
  using Observer = std::function<void(const Response&)>;

  // `observe`, if set, sees each response as it comes.
  Question(Method method, const google::protobuf::Message& request,
           Observer observe = nullptr)
      : method_(method), request_(request), observe_(std::move(observe)) {}

  Method Begin() override {
    answer_.Clear();
    return method_;
  }

  absl::StatusOr<Request> NextRequest() override { return Request{&request_}; }

  absl::Status Receive(WireMessage& wire) override {
    Response part;
    TW_RETURN_IF_ERROR(ParseResponse(wire, part));
    if (observe_) observe_(part);
    answer_.MergeFrom(part);
    return absl::OkStatus();
  }

  Response& answer() { return answer_; }

 private:
  const Method method_;
  const google::protobuf::Message& request_;
  const Observer observe_;
  Response answer_;
};

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_CPP_INTERNAL_QUESTION_H_
