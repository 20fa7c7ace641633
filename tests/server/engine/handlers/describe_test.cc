#include <gtest/gtest.h>
#include <openssl/sha.h>

#include <cmath>
#include <numeric>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "tests/server/engine/handlers/ask.h"
#include "tests/server/support/expected_bytes.h"
#include "tests/support/every_target.h"

namespace tensorwell::server {
namespace {

absl::StatusOr<v1::DescribeResponse> Describe(
    const std::string& json, const Conditions& conditions = {}) {
  return AskOnce<v1::DescribeResponse>(
      NewDescribeHandler, FromJson<v1::DescribeRequest>(json), conditions);
}

TEST(DescribeTest, ResolvesAnySizeWithoutGenerating) {
  const auto got = Must(Describe(
      R"({"spec": {"shape": [3000000000, 3000000000], "normal": {}}})"));
  EXPECT_EQ(got.spec().dtype(), v1::FLOAT32);
  EXPECT_EQ(got.spec().normal().std(), 1);
  EXPECT_EQ(got.elements(), 9'000'000'000'000'000'000);
  EXPECT_FALSE(got.has_byte_size() || got.has_statistics() ||
               got.has_histogram());
  EXPECT_TRUE(absl::StrContains(got.summary(), "normal"));
}

TEST(DescribeTest, MeasuresASliceOfARangeAsItsFormulasSay) {
  const auto got = Must(Describe(R"({
      "spec": {"shape": [2000000], "dtype": "INT32", "range": {}},
      "slice": [{"step": 2}], "statistics": true, "histogram_bins": 4})"));
  EXPECT_EQ(got.byte_size(), 4'000'000);
  EXPECT_EQ(got.statistics().min(), 0);
  EXPECT_EQ(got.statistics().max(), 1'999'998);
  EXPECT_DOUBLE_EQ(got.statistics().mean(), 999'999);
  EXPECT_NEAR(got.statistics().std(), 2 * std::sqrt((1e12 - 1) / 12), 1e-8);
  EXPECT_EQ(ToVector(got.histogram().edges()),
            (std::vector<double>{0, 5e5, 1e6, 15e5, 2e6}));
  EXPECT_EQ(ToVector(got.histogram().counts()),
            std::vector<int64_t>(4, 250'000));
}

TEST(DescribeTest, TheDigestIsThatOfTheRawBytes) {
  const std::string spec =
      R"({"spec": {"shape": [1234567], "dtype": "BFLOAT16"})";
  const std::string bytes =
      ExpectedBytes(FromJson<v1::FillRequest>(spec + "}"));
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(),
         reinterpret_cast<unsigned char*>(digest.data()));
  EXPECT_EQ(Must(Describe(spec + R"(, "sha256": true})")).sha256(),
            absl::BytesToHexString(digest));
}

// Each of these elements takes so long that portions are shorter than a block
// of the statistics.
TEST(DescribeTest, StatisticsDoNotDependOnWherePortionsAreCut) {
  const std::string request =
      R"({"spec": {"shape": [4000000000000], "dtype": "INT64",
      "fixed_sum": {"sum": 6000000000000, "max": 3}}, "slice": [{"step": 900000000}])";
  const std::string bytes =
      ExpectedBytes(FromJson<v1::FillRequest>(request + "}"));
  const absl::Span<const int64_t> values(
      reinterpret_cast<const int64_t*>(bytes.data()), bytes.size() / 8);
  const auto got = Must(Describe(request + R"(, "statistics": true})"));
  EXPECT_NEAR(got.statistics().mean(),
              std::accumulate(values.begin(), values.end(), 0.0) /
                  static_cast<double>(values.size()),
              1e-11);
  const auto again =
      Must(Describe(request + R"(, "statistics": true})", {.threads = 1}));
  EXPECT_EQ(got.SerializeAsString(), again.SerializeAsString());
}

TEST(DescribeTest, NoThreadCountOrTargetChangesABit) {
  const std::string json = R"({
      "spec": {"shape": [700001], "normal": {"mean": 3},
               "specials": {"rate": 0.0001, "values": ["NaN", "Infinity"]}},
      "sha256": true, "statistics": true, "histogram_bins": 50})";
  const std::string first =
      Must(Describe(json, {.threads = 1})).SerializeAsString();
  int threads = 1;
  OnEveryTarget([&] {
    EXPECT_EQ(Must(Describe(json, {.threads = ++threads})).SerializeAsString(),
              first);
  });
}

TEST(DescribeTest, AnEmptyTensorHasTheDigestOfNothingAndNoBins) {
  const auto got = Must(Describe(R"({"spec": {"shape": [0]}, "sha256": true,
      "statistics": true, "histogram_bins": 5})"));
  EXPECT_EQ(got.sha256(),
            "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
  EXPECT_FALSE(got.statistics().has_mean());
  EXPECT_EQ(got.histogram().counts_size(), 0);
}

TEST(DescribeTest, LeavesOutWhatWouldNotFitAResponse) {
  v1::DescribeRequest request;
  v1::Tensor& given =
      *request.mutable_spec()->mutable_bernoulli()->mutable_probabilities();
  given.add_shape(400'000);
  given.mutable_floats()->Resize(400'000, 0.5F);
  request.mutable_spec()->set_name(std::string(2 << 20, 'n'));
  const auto got =
      Must(AskOnce<v1::DescribeResponse>(NewDescribeHandler, request));
  EXPECT_EQ(got.spec().shape(0), 400'000);
  ASSERT_EQ(got.notes_size(), 2);
  EXPECT_TRUE(absl::StrContains(got.notes(0), "too long"));
}

TEST(DescribeTest, RefusesTooManyBinsAndTooMuchToMeasure) {
  EXPECT_TRUE(
      Refused(Describe(R"({"spec": {}, "histogram_bins": 4097})").status(),
              {"histogram_bins", "4096"}));
  EXPECT_TRUE(Refused(
      Describe(R"({"spec": {"shape": [1000000000000]}, "sha256": true})")
          .status(),
      {"--max-call-bytes"}, kExhausted));
}

}  // namespace
}  // namespace tensorwell::server
