// The protocol of Check. Its verdicts are tested in test_check.py.
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "tensorwell/v1/check.pb.h"
#include "tests/server/engine/handlers/ask.h"
#include "tests/support/odd_float_environment.h"

namespace tensorwell::server {
namespace {

absl::StatusOr<v1::CheckResponse> VerdictOn(
    const std::vector<std::string>& messages, const Limits& limits = {}) {
  std::vector<std::string> requests;
  requests.reserve(messages.size());
  for (const std::string& json : messages)
    requests.push_back(FromJson<v1::CheckRequest>(json).SerializeAsString());
  TW_ASSIGN_OR_RETURN(
      const auto responses,
      Ask<v1::CheckResponse>(NewCheckHandler, requests, {.limits = limits}));
  EXPECT_EQ(responses.size(), 1);
  return responses.at(0);
}

constexpr char kFirstPiece[] =
    R"({"actual":{"shape":[2,3],"floats":[0,1]},"spec":{"shape":[2,3],"range":{}}})";

TEST(CheckTest, TakesTheMatricesOfDeterminantsInTheFirstMessage) {
  const std::string first = R"({"actual":{"shape":[2],"floats":[-2]},
      "options":{"accumulate":"FLOAT32"},
      "det_of":{"tensor":{"shape":[2,2,2],"ints":[1,2,3,4, 2,0,0,3]}}})";
  const auto verdict = Must(VerdictOn({first, R"({"actual":{"floats":[7]}})"}));
  EXPECT_EQ(verdict.wrong(), 1);
  EXPECT_EQ(ToVector(verdict.worst().exact()), std::vector<double>{6});
  EXPECT_TRUE(Refused(VerdictOn({first, R"({"det_of":{"spec":{}}})"}).status(),
                      {"first message"}));
  EXPECT_TRUE(
      Refused(VerdictOn({R"({"actual":{"floats":[1]},"det_of":{}})"}).status(),
              {"det_of"}));
  EXPECT_TRUE(Refused(VerdictOn({first}, {.max_order = 1}).status(),
                      {"--max-order"}, absl::StatusCode::kResourceExhausted));
}

TEST(CheckTest, TakesPiecesThatAreCutAnywhere) {
  const auto verdict =
      Must(VerdictOn({kFirstPiece, "{}", R"({"actual":{"floats":[2,3,7]}})",
                      R"({"actual":{"floats":[5]}})"}));
  EXPECT_FALSE(verdict.passed());
  EXPECT_EQ(verdict.checked(), 6);
  EXPECT_EQ(verdict.wrong(), 1);
  EXPECT_EQ(ToVector(verdict.worst().index()), (std::vector<int64_t>{1, 1}));
  EXPECT_EQ(ToVector(verdict.worst().actual()), std::vector<double>{7});
  EXPECT_EQ(ToVector(verdict.worst().exact()), std::vector<double>{4});
  EXPECT_EQ(std::vector(verdict.map().begin(), verdict.map().end()),
            (std::vector<std::string>{"...", ".#."}));
}

constexpr char kProductOfAwaited[] =
    R"({"actual":{"shape":[1,1],"dtype":"INT64"},
    "spec":{"product":{"a":{"tensor":{"shape":[1,3],"dtype":"INT8"}},
                       "b":{"tensor":{"shape":[3,1],"dtype":"INT16"}}}},
    "operand_piece":{"ints":[1,2]}})";
constexpr char kRestOfA[] = R"({"operand_piece":{"ints":[3]}})";
constexpr char kAllOfB[] = R"({"operand_piece":{"ints":[100,10,1]}})";
constexpr char kTheirProduct[] = R"({"actual":{"ints":[123]}})";

TEST(CheckTest, TakesOperandsInPieces) {
  EXPECT_TRUE(Must(VerdictOn({kProductOfAwaited, kRestOfA, "{}", kAllOfB,
                              kTheirProduct}))
                  .passed());
}

TEST(CheckTest, RefusesOperandsWithTooFewOrTooManyElements) {
  EXPECT_TRUE(Refused(VerdictOn({kProductOfAwaited}).status(),
                      {"spec.product.a", "2 were sent"}));
  EXPECT_TRUE(
      Refused(VerdictOn({kProductOfAwaited, kRestOfA, kTheirProduct}).status(),
              {"spec.product.b", "0 were sent"}));
  EXPECT_TRUE(Refused(VerdictOn({kProductOfAwaited, kAllOfB}).status(),
                      {"spec.product.a", "5 were sent"}));
  EXPECT_TRUE(Refused(
      VerdictOn({kProductOfAwaited, kRestOfA, kAllOfB, kAllOfB}).status(),
      {"none lacks any"}));
}

TEST(CheckTest, ReservesAnOperandsMemoryBeforeItAllocates) {
  EXPECT_TRUE(Refused(
      VerdictOn({R"({"actual":{"floats":[1]},"operand_piece":{"floats":[1]},
          "det_of":{"tensor":{"shape":[1000000000,1000000000],"dtype":"FLOAT32"}}})"})
          .status(),
      {"the call needs", "--max-memory-bytes"}, kExhausted));
}

TEST(CheckTest, JudgesScalarsAndEmptyTensors) {
  EXPECT_TRUE(
      Must(
          VerdictOn(
              {R"({"actual":{"floats":[3]},"spec":{"constant":{"value":3}}})"}))
          .passed());
  EXPECT_FALSE(
      Must(
          VerdictOn(
              {R"({"actual":{"floats":[4]},"spec":{"constant":{"value":3}}})"}))
          .passed());
  const auto empty = Must(VerdictOn(
      {R"({"actual":{"shape":[4,0],"dtype":"FLOAT32"},"spec":{"shape":[4,0]}})"}));
  EXPECT_TRUE(empty.passed());
  EXPECT_FALSE(empty.has_worst());
}

TEST(CheckTest, IgnoresTheCallersFloatEnvironment) {
  auto request = FromJson<v1::CheckRequest>(R"({"actual":{"shape":[1,1]},
      "spec":{"product":{"a":{"tensor":{"shape":[1,1],"doubles":[1e-160]}},
                         "b":{"tensor":{"shape":[1,1],"doubles":[1e-160]}}}},
      "options":{"accumulate":"FLOAT64"}})");
  request.mutable_actual()->add_doubles(1e-320);
  const OddFloatEnvironment environment;
  EXPECT_TRUE(
      Must(AskOnce<v1::CheckResponse>(NewCheckHandler, request)).passed());
}

TEST(CheckTest, RefusesBrokenStreams) {
  EXPECT_TRUE(Refused(VerdictOn({}).status(), {R"({"actual")"}));
  EXPECT_TRUE(
      Refused(VerdictOn({R"({"actual":{"floats":[3]}})"}).status(), {"spec"}));
  EXPECT_TRUE(Refused(VerdictOn({kFirstPiece}).status(),
                      {"6 elements", "2 were sent"}));
  EXPECT_TRUE(Refused(
      VerdictOn({kFirstPiece, R"({"actual":{"floats":[2,3,4,5,6]}})"}).status(),
      {"7 were sent"}));
  EXPECT_TRUE(
      Refused(VerdictOn({kFirstPiece, R"({"options":{"ulps":1}})"}).status(),
              {"first message"}));
  EXPECT_TRUE(Refused(
      VerdictOn({kFirstPiece, R"({"actual":{"dtype":"INT8"}})"}).status(),
      {"differs"}));
}

TEST(CheckTest, CountsOnlyASampleAgainstTheLimitOnTerms) {
  const auto check = [](int sample) {
    return VerdictOn(
        {absl::StrCat(
            R"({"actual":{"shape":[3,3],"floats":[0,0,0,0,0,0,0,0,0]},"spec":{"product":{)"
            R"("a":{"spec":{"shape":[3,10],"constant":{}}},"b":{"spec":{"shape":[10,3]}}}},)"
            R"("options":{"accumulate":"FLOAT32","sample":)",
            sample, "}}")},
        {.max_terms = 40});
  };
  EXPECT_TRUE(
      Refused(check(0).status(), {"--max-terms", "sample"}, kExhausted));
  EXPECT_EQ(Must(check(4)).checked(), 4);
}

}  // namespace
}  // namespace tensorwell::server
