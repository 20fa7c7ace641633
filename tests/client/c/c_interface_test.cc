#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <memory>
#include <numeric>
#include <string>
#include <vector>

#include "client/c/tensorwell.h"
#include "tensorwell/v1/service.pb.h"
#include "tests/support/expect.h"

namespace tensorwell {
namespace {

using testing::HasSubstr;
using Engine = std::unique_ptr<tensorwell_engine, void (*)(tensorwell_engine*)>;
using OwnedCall = std::unique_ptr<tensorwell_call, void (*)(tensorwell_call*)>;

Engine NewEngine() { return {tensorwell_engine_new(), tensorwell_engine_free}; }

OwnedCall Started(tensorwell_call* call, const std::string& request) {
  EXPECT_EQ(tensorwell_call_wait(call, 0), TENSORWELL_WANTS_REQUEST);
  tensorwell_call_send(call, request.data(), request.size());
  return {call, tensorwell_call_free};
}

template <typename Message>
Message NextReply(const OwnedCall& call) {
  EXPECT_EQ(tensorwell_call_wait(call.get(), -1), TENSORWELL_REPLY);
  size_t size = 0;
  const void* bytes = tensorwell_call_reply(call.get(), &size);
  Message message;
  EXPECT_TRUE(message.ParseFromArray(bytes, static_cast<int>(size)));
  return message;
}

int CodeAtEnd(const OwnedCall& call) {
  EXPECT_EQ(tensorwell_call_wait(call.get(), -1), TENSORWELL_FINISHED);
  return tensorwell_call_code(call.get());
}

std::string Counting(int64_t count) {
  auto request =
      FromJson<v1::FillRequest>(R"({"spec":{"dtype":"INT32","range":{}}})");
  request.mutable_spec()->add_shape(count);
  request.set_encoding(v1::RAW);
  return request.SerializeAsString();
}

TEST(CInterface, FillsABufferOfAnySize) {
  const Engine engine = NewEngine();
  for (const int count : {0, 3, 2'000'001}) {
    std::vector<int32_t> values(count), expected(count);
    std::iota(expected.begin(), expected.end(), 0);
    const std::string request = Counting(count);
    EXPECT_EQ(tensorwell_fill(engine.get(), request.data(), request.size(),
                              values.data(), 4 * values.size(), nullptr, 0),
              0);
    EXPECT_TRUE(values == expected);
  }
}

TEST(CInterface, FillsFromJson) {
  int16_t values[3] = {};
  char error[200] = "";
  const auto fill = [&](const char* spec) {
    return tensorwell_fill_json(NewEngine().get(), spec, values, sizeof values,
                                error, sizeof error);
  };
  EXPECT_EQ(fill(R"({"shape": [3], "dtype": "i16", "range": {}})"), 0);
  EXPECT_THAT(values, testing::ElementsAre(0, 1, 2));
  EXPECT_EQ(fill(R"({"shape": [3], "rnage": {}})"), 3);
  EXPECT_THAT(error, HasSubstr("rnage"));
  EXPECT_EQ(fill(R"({"seed": 1, "seed": 2})"), 3);
}

TEST(CInterface, ChecksByJsonAndASpecTakesTheShapeAndDTypeThatItLacks) {
  std::vector<int64_t> values(300'000);
  std::iota(values.begin(), values.end(), 0);
  const std::vector<int32_t> narrow(values.begin(), values.end());
  const tensorwell_bytes tensors[] = {{narrow.data(), 4 * narrow.size()},
                                      {values.data(), 8 * values.size()}};
  char text[2000];
  const auto check = [&](const std::string& spec, int first, int count) {
    const std::string request =
        R"({"actual": {"shape": [3, 100000], "dtype": "int64"}, "spec": )" +
        spec + "}";
    return tensorwell_check_json(NewEngine().get(), request.c_str(),
                                 tensors + first, count, text, sizeof text);
  };
  const std::string converted = R"({"convert": {"of":
      {"tensor": {"shape": [3, 100000], "dtype": "int32"}}}})";
  EXPECT_EQ(check(R"({"range": {}})", 1, 1), 0) << text;
  EXPECT_EQ(check(converted, 0, 2), 0) << text;
  EXPECT_EQ(check(converted, 1, 1), 3) << text;
  EXPECT_EQ(check(R"({"range": {}})", 0, 2), 3) << text;
  ++values.back();
  EXPECT_EQ(check(converted, 0, 2), TENSORWELL_NOT_PASSED);
  EXPECT_THAT(text, HasSubstr("[2, 99999]"));
}

TEST(CInterface, CallsAnyMethodByJson) {
  const char* matrix =
      R"({"matrices": {"shape": [2, 2], "ints": [1, 2, 3, 4]}})";
  char reply[300];
  const auto call = [&](const char* method, size_t size) {
    return tensorwell_call_json(NewEngine().get(), method, matrix, reply, size);
  };
  for (const char* method : {"Det", "StreamDet"}) {
    EXPECT_EQ(call(method, sizeof reply), 0);
    EXPECT_THAT(reply, HasSubstr(R"("exact":["-2"])"));
  }
  EXPECT_EQ(call("Det", 40), 11);
  EXPECT_THAT(reply, HasSubstr("needs at least"));
  EXPECT_EQ(call("Describe", sizeof reply), 3);
  EXPECT_EQ(call("Invert", sizeof reply), 12);
}

TEST(CInterface, RefusesABufferOfAnotherSizeAndCutsTheMessageToFit) {
  const std::string request = Counting(3);
  int32_t values[2] = {7, 7};
  char error[16];
  EXPECT_EQ(tensorwell_fill(NewEngine().get(), request.data(), request.size(),
                            values, sizeof values, error, sizeof error),
            3);
  EXPECT_STREQ(error, "the result is 3");
  EXPECT_THAT(values, testing::Each(7));
}

TEST(CInterface, ACallOutlivesItsEngineAndGivesWholeReplies) {
  const OwnedCall call =
      Started(tensorwell_call_new(NewEngine().get(), "Fill"), Counting(2));
  EXPECT_EQ(NextReply<v1::FillResponse>(call).tensor().data(),
            std::string("\0\0\0\0\1\0\0\0", 8));
  EXPECT_EQ(CodeAtEnd(call), 0);
  EXPECT_EQ(CodeAtEnd(call), 0);
}

TEST(CInterface, AFillWithoutABufferIsOnlyDescribed) {
  const OwnedCall call =
      Started(tensorwell_call_new_fill(NewEngine().get(), nullptr, 0),
              Counting(2'000'000'000));
  const auto header = NextReply<v1::FillResponse>(call);
  EXPECT_EQ(header.total(), 2'000'000'000);
  EXPECT_EQ(header.tensor().dtype(), v1::INT32);
  EXPECT_EQ(CodeAtEnd(call), 0);
}

TEST(CInterface, StreamsRequests) {
  const auto part = [](const char* json) {
    return FromJson<v1::DetRequest>(json).SerializeAsString();
  };
  const OwnedCall call =
      Started(tensorwell_call_new(NewEngine().get(), "StreamDet"),
              part(R"({"matrices":{"shape":[2,2],"ints":[14,2]}})"));
  ASSERT_EQ(tensorwell_call_wait(call.get(), -1), TENSORWELL_WANTS_REQUEST);
  const std::string rest = part(R"({"matrices":{"ints":[10,0]}})");
  tensorwell_call_send(call.get(), rest.data(), rest.size());
  v1::DetResponse answer;
  for (int event; (event = tensorwell_call_wait(call.get(), -1)) != 0;) {
    if (event == TENSORWELL_WANTS_REQUEST) {
      tensorwell_call_end_input(call.get());
      continue;
    }
    size_t size = 0;
    const void* bytes = tensorwell_call_reply(call.get(), &size);
    ASSERT_TRUE(answer.ParseFromArray(bytes, static_cast<int>(size)));
  }
  EXPECT_THAT(answer.exact(), testing::ElementsAre("-20"));
}

TEST(CInterface, ALongCallTimesOutAndEndsWhenFreed) {
  const OwnedCall call =
      Started(tensorwell_call_new(NewEngine().get(), "Describe"),
              FromJson<v1::DescribeRequest>(
                  R"({"spec": {"shape": [137438953472]}, "sha256": true})")
                  .SerializeAsString());
  EXPECT_EQ(tensorwell_call_wait(call.get(), 0.01), TENSORWELL_TIMED_OUT);
}

TEST(CInterface, MisuseFailsTheCall) {
  const Engine engine = NewEngine();
  const auto start = [&](const char* method, const std::string& request) {
    return Started(tensorwell_call_new(engine.get(), method), request);
  };
  EXPECT_EQ(CodeAtEnd(start("Spill", "")), 12);
  EXPECT_EQ(CodeAtEnd(start("Fill", "\xff")), 3);
  const OwnedCall twice = start("Fill", Counting(9'000'000));
  tensorwell_call_send(twice.get(), "", 0);
  EXPECT_EQ(CodeAtEnd(twice), 9);
}

TEST(CInterface, TheEnvironmentSetsLimitsAndThreads) {
  const auto fill_with = [](const char* variable, const char* value) {
    setenv(variable, value, 1);
    const Engine engine = NewEngine();
    unsetenv(variable);
    return Started(tensorwell_call_new(engine.get(), "Fill"), Counting(26));
  };
  const OwnedCall limited = fill_with("TENSORWELL_MAX_CALL_BYTES", "100");
  EXPECT_EQ(CodeAtEnd(limited), 8);
  EXPECT_STREQ(tensorwell_call_trailer(limited.get(), "tensorwell-limit"),
               "--max-call-bytes");
  const OwnedCall refused = fill_with("TENSORWELL_THREADS", "many");
  EXPECT_EQ(CodeAtEnd(refused), 3);
  EXPECT_THAT(tensorwell_call_message(refused.get()),
              HasSubstr("TENSORWELL_THREADS"));
}

}  // namespace
}  // namespace tensorwell
