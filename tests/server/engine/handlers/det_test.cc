#include <gtest/gtest.h>

#include <map>
#include <random>

#include "core/tensor/det_warnings.h"
#include "tests/server/engine/handlers/ask.h"
#include "tests/server/support/eventually.h"
#include "tests/server/support/expected_bytes.h"

namespace tensorwell::server {
namespace {

v1::DetRequest DetRequestOf(const std::string& json) {
  return FromJson<v1::DetRequest>(json);
}

absl::StatusOr<v1::DetResponse> Det(const std::string& json,
                                    const Conditions& conditions = {}) {
  return AskOnce<v1::DetResponse>(NewDetHandler, DetRequestOf(json),
                                  conditions);
}

// The answers of StreamDet, which must follow each other, as one.
absl::StatusOr<v1::DetResponse> StreamDet(
    const std::vector<v1::DetRequest>& requests,
    const Conditions& conditions = {}) {
  std::vector<std::string> messages;
  messages.reserve(requests.size());
  for (const auto& request : requests)
    messages.push_back(request.SerializeAsString());
  TW_ASSIGN_OR_RETURN(
      const auto responses,
      Ask<v1::DetResponse>(NewStreamDetHandler, messages, conditions));
  EXPECT_FALSE(responses.empty());
  v1::DetResponse all;
  for (const v1::DetResponse& response : responses) {
    EXPECT_EQ(response.offset(), all.det_size());
    AppendAnswers(response, all);
  }
  all.clear_offset();
  EXPECT_EQ(all.total(), all.det_size());
  return all;
}

// The tensor of `spec` as an upload, cut at random into pieces of up to `most`.
std::vector<v1::DetRequest> Upload(const v1::TensorSpec& spec, size_t most) {
  v1::FillRequest fill;
  *fill.mutable_spec() = spec;
  const std::string bytes = ExpectedBytes(fill);
  std::vector<v1::DetRequest> pieces(1);
  *pieces[0].mutable_matrices()->mutable_shape() = spec.shape();
  pieces[0].mutable_matrices()->set_dtype(spec.dtype());
  std::mt19937 random(most);
  for (size_t at = 0; at < bytes.size();) {
    const size_t size = random() % (most + 1) * InfoOf(spec.dtype()).size;
    pieces.emplace_back().mutable_matrices()->set_data(bytes.substr(at, size));
    at += size;
  }
  return pieces;
}

TEST(DetTest, WarnsOfEachKindOfTroubleOnce) {
  // The condition number of the last matrix is 4e12, which leaves 3 digits
  // of 15.65.
  const auto got =
      Must(Det(R"({"exact": false, "matrices": {"shape": [5, 2, 2], "doubles": [
      1, 0, 0, 1,   "NaN", 0, 0, 1,   1e200, 0, 0, 1e200,   1, 0, 0, "Infinity",
      1, 1, 1, 1.000000000001]}})"));
  EXPECT_EQ(got.warnings_size(), 3);
  std::map<int, std::vector<int64_t>> by_kind;
  for (const v1::DetWarning& warning : got.warnings()) {
    by_kind[warning.kind()] = {warning.first(), warning.count(),
                               warning.digits()};
  }
  EXPECT_EQ(by_kind,
            (decltype(by_kind){{v1::DetWarning::NOT_FINITE, {1, 2, 0}},
                               {v1::DetWarning::OUT_OF_RANGE, {2, 1, 0}},
                               {v1::DetWarning::ILL_CONDITIONED, {4, 1, 3}}}));
}

// A pool that has been joined runs nothing more.
TEST(DetTest, IllConditionedMatricesMoveToThePoolOfLongTasks) {
  const auto start = [](Resources& resources, double corner) {
    v1::DetRequest request;
    v1::Tensor& matrix = *request.mutable_matrices();
    constexpr int kOrder = 30;
    matrix.mutable_shape()->Resize(2, kOrder);
    for (int k = 0; k < kOrder * kOrder; ++k) {
      matrix.add_doubles(k == 0                  ? corner
                         : k % (kOrder + 1) == 0 ? 1.1
                                                 : 0.1 / (k + 1));
    }
    if (corner == 0) {
      for (int j = 0; j < kOrder; ++j)
        matrix.set_doubles(j, matrix.doubles(kOrder + j));
    }
    return LocalCall(resources, NewDetHandler(resources),
                     {request.SerializeAsString()});
  };
  Resources resources(1, {});
  v1::DetResponse answer;
  ASSERT_TRUE(answer.ParseFromString(*start(resources, 0).Receive()));
  EXPECT_EQ(answer.det(0), 0);
  EXPECT_EQ(answer.warnings_size(), 0);

  WorkerPool& long_pool = resources.workers().long_pool;
  long_pool.Join();
  EXPECT_TRUE(start(resources, 1).Receive().has_value());
  LocalCall singular = start(resources, 0);
  EXPECT_TRUE(Eventually([&] { return long_pool.waiting_jobs() == 1; }));
  singular.Cancel();
  EXPECT_TRUE(absl::IsCancelled(singular.Wait()));
}

TEST(DetTest, AnswersOneMatrixWithAScalar) {
  const auto got = Must(Det(
      R"({"matrices": {"shape": [2, 2], "ints": [14, 2, 10, 0]}, "rcond": true})"));
  EXPECT_EQ(got.shape_size(), 0);
  EXPECT_EQ(got.total(), 1);
  EXPECT_EQ(ToVector(got.det()), std::vector<double>{-20});
  EXPECT_EQ(got.exact(0), "-20");
  EXPECT_EQ(got.rcond_size(), 1);
}

TEST(DetTest, KeepsALongBatchInOrder) {
  // Matrix k is [[4k, 4k+1], [4k+2, 4k+3]], or the number k at order 1.
  const auto pairs = Must(StreamDet({DetRequestOf(
      R"({"spec": {"shape": [60000, 2, 2], "dtype": "INT32", "range": {}}})")}));
  EXPECT_EQ(ToVector(pairs.det()), std::vector<double>(60000, -2));
  const auto singles =
      Must(Det(R"({"spec": {"shape": [4, 10000, 1, 1], "range": {}}})"));
  EXPECT_EQ(ToVector(singles.shape()), (Shape{4, 10000}));
  ASSERT_EQ(singles.det_size(), 40000);
  for (int k = 0; k < 40000; ++k) ASSERT_EQ(singles.det(k), k);
}

TEST(DetTest, AnUploadCutAnywhereEqualsItsSpec) {
  for (const auto& [shape, most] :
       std::vector<std::pair<std::string, size_t>>{{"[50, 3, 3]", 4},
                                                   {"[50, 3, 3]", 40},
                                                   {"[9000, 4, 4]", 50000},
                                                   {"[3, 300, 300]", 20000}}) {
    SCOPED_TRACE(shape);
    const auto request = DetRequestOf(
        R"({"spec": {"dtype": "FLOAT64", "normal": {}, "shape": )" + shape +
        "}}");
    EXPECT_TRUE(
        Must(StreamDet(Upload(request.spec(), most))).SerializeAsString() ==
        Must(StreamDet({request}, {.threads = 1})).SerializeAsString());
  }
}

TEST(DetTest, AnswersBatchesWithNoElements) {
  for (const std::string input : {"matrices", "spec"}) {
    const std::string none = R"({")" + input + R"(": {"shape": [0, 2, 2]}})";
    EXPECT_EQ(ToVector(Must(Det(none)).shape()), Shape{0});
    EXPECT_EQ(Must(StreamDet({DetRequestOf(none)})).det_size(), 0);
    const std::string ones = R"({")" + input + R"(": {"shape": [3, 0, 0]}})";
    EXPECT_EQ(ToVector(Must(Det(ones)).det()), std::vector<double>(3, 1));
    EXPECT_EQ(Must(StreamDet({DetRequestOf(ones)})).det_size(), 3);
  }
}

TEST(DetTest, RefusesTooFewAndTooManyElements) {
  const std::string three =
      R"({"matrices": {"shape": [2, 2], "doubles": [1, 2, 3]}})";
  const auto one = DetRequestOf(R"({"matrices": {"doubles": [4]}})");
  EXPECT_TRUE(Refused(Det(three).status(), {"matrices", "4 elements", "3"}));
  EXPECT_TRUE(
      Refused(StreamDet({DetRequestOf(three)}).status(), {"4 elements", "3"}));
  EXPECT_EQ(Must(StreamDet({DetRequestOf(three), one})).sign(0), -1);
  EXPECT_TRUE(
      Refused(StreamDet({DetRequestOf(three), one, one}).status(), {"5"}));
  EXPECT_TRUE(Refused(
      Det(R"({"matrices": {"shape": [0, 0], "doubles": [1]}})").status(),
      {"0 elements"}));
}

TEST(DetTest, RefusesAStreamThatChangesItsMind) {
  const auto first =
      DetRequestOf(R"({"matrices": {"shape": [2, 2], "doubles": [1]}})");
  for (const char* later :
       {R"({"spec": {}})", R"({"exact": true})", R"({"rcond": true})",
        R"({"condition": true})", R"({"round_to": "FLOAT32"})",
        R"({"matrices": {"shape": [4]}})",
        R"({"matrices": {"dtype": "INT8"}})"}) {
    EXPECT_TRUE(Refused(StreamDet({first, DetRequestOf(later)}).status(),
                        {"first message"}));
  }
  EXPECT_TRUE(Refused(StreamDet({}).status(), {R"({"matrices")"}));
  EXPECT_TRUE(Refused(Det("{}").status(), {R"({"matrices")"}));
}

TEST(DetTest, SendsLongAnswersToStreamDet) {
  for (const char* json :
       {R"({"spec": {"shape": [50000, 1, 1]}})",
        R"({"spec": {"shape": [30000, 1, 1], "dtype": "INT64"}})"}) {
    EXPECT_TRUE(Refused(Det(json).status(), {"StreamDet"}, kExhausted));
    EXPECT_TRUE(StreamDet({DetRequestOf(json)}).ok());
  }
}

TEST(DetTest, RefusesWorkPastALimitBeforeDoingAny) {
  const auto refused = [](const char* json, const char* flag,
                          Limits limits = {}) {
    return Refused(StreamDet({DetRequestOf(json)}, {.limits = limits}).status(),
                   {flag}, kExhausted);
  };
  EXPECT_TRUE(
      refused(R"({"spec": {"shape": [200000, 200000]}})", "--max-order"));
  EXPECT_TRUE(refused(R"({"spec": {"shape": [4000, 4000], "dtype": "INT64"}})",
                      "--max-exact-seconds"));
  EXPECT_TRUE(
      refused(R"({"matrices": {"shape": ["4000000000000000000", 0, 0]}})",
              "--max-call-bytes"));
  EXPECT_TRUE(refused(R"({"matrices": {"shape": [8000, 8000]}})",
                      "--max-memory-bytes", {.max_memory_bytes = 100 << 20}));
}

}  // namespace
}  // namespace tensorwell::server
