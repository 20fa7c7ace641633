#include <gtest/gtest.h>

#include "core/tensor/wire.h"
#include "server/engine/handlers/slice_reader.h"
#include "tensorwell/v1/service.pb.h"
#include "tests/server/engine/handlers/ask.h"
#include "tests/server/support/expected_bytes.h"

namespace tensorwell::server {
namespace {

v1::FillRequest FillRequestOf(const std::string& json) {
  return FromJson<v1::FillRequest>(json);
}

absl::StatusOr<std::vector<v1::FillResponse>> Fill(
    const v1::FillRequest& request, const Conditions& conditions = {}) {
  return Ask<v1::FillResponse>(NewFillHandler, {request.SerializeAsString()},
                               conditions);
}

// The raw bytes of a stream, whose runs must follow each other.
std::string Joined(const v1::FillRequest& request,
                   const Conditions& conditions = {}) {
  std::string bytes;
  for (const v1::FillResponse& response : Must(Fill(request, conditions))) {
    const DTypeInfo& type = InfoOf(response.tensor().dtype());
    EXPECT_EQ(response.offset(),
              request.offset() + std::ssize(bytes) / type.size);
    EXPECT_EQ(response.total(), Must(ElementCount(response.tensor().shape())));
    std::string storage;
    const auto raw = Must(RawElements(response.tensor(), type, storage));
    EXPECT_EQ(response.tensor().data().empty(),
              request.encoding() != v1::RAW || raw.empty());
    bytes.append(reinterpret_cast<const char*>(raw.data()), raw.size());
  }
  return bytes;
}

TEST(FillTest, IsReadableByDefault) {
  const auto responses = Must(Fill(FillRequestOf(
      R"({"spec": {"shape": [2, 2], "dtype": "INT8", "range": {"low": -1}}})")));
  ASSERT_EQ(responses.size(), 1);
  EXPECT_EQ(ToVector(responses[0].tensor().ints()),
            (std::vector<int64_t>{-1, 0, 1, 2}));
  EXPECT_EQ(ToVector(responses[0].tensor().shape()), (Shape{2, 2}));
}

TEST(FillTest, EveryDTypeAndEncodingCarriesTheCoresBytes) {
  for (const DTypeInfo& type : AllDTypes()) {
    for (const v1::Encoding encoding : {v1::RAW, v1::READABLE}) {
      SCOPED_TRACE(std::string(type.name));
      auto request =
          FillRequestOf(R"({"spec": {"shape": [7, 50001], "seed": 3}})");
      request.mutable_spec()->set_dtype(type.dtype);
      request.set_encoding(encoding);
      EXPECT_TRUE(Joined(request) == ExpectedBytes(request));
    }
  }
}

TEST(FillTest, AnOffsetAndACountPickARunOfTheSlice) {
  auto request = FillRequestOf(R"({"spec": {"shape": [900, 700], "normal": {}},
      "slice": [{"step": -2}, {"start": 3}], "encoding": "RAW"})");
  const std::string whole = ExpectedBytes(request);
  const int64_t size = 450 * 697;
  for (const int64_t offset : {int64_t{0}, int64_t{12345}, size - 1, size}) {
    request.set_offset(offset);
    request.clear_count();
    EXPECT_TRUE(Joined(request, {.threads = 1}) == whole.substr(4 * offset));
    for (const int64_t count : {int64_t{0}, int64_t{70000}, INT64_MAX}) {
      request.set_count(count);
      EXPECT_TRUE(Joined(request) ==
                  whole.substr(4 * offset, 4 * std::min(count, size)));
    }
  }
}

TEST(FillTest, AnEmptyTensorAndAScalarTakeOneMessage) {
  const auto empty =
      Must(Fill(FillRequestOf(R"({"spec": {"shape": [3, 0]}})")));
  ASSERT_EQ(empty.size(), 1);
  EXPECT_TRUE(empty[0].has_total() && empty[0].total() == 0);
  const auto scalar =
      Must(Fill(FillRequestOf(R"({"spec": {"constant": {"value": 2}}})")));
  ASSERT_EQ(scalar.size(), 1);
  EXPECT_EQ(ToVector(scalar[0].tensor().floats()), std::vector<float>{2});
}

TEST(FillTest, AGeneratedMatrixLargerThanAMessageArrivesWhole) {
  const auto request = FillRequestOf(R"({"spec": {"shape": [2, 380, 380],
      "dtype": "FLOAT64", "matrix": {"kind": "ORTHOGONAL"}}, "encoding": "RAW"})");
  EXPECT_TRUE(Joined(request) == ExpectedBytes(request));
}

TEST(FillTest, AReadableComplexMatrixKeepsToTheSizeOfAMessage) {
  const auto request = FillRequestOf(R"({"spec": {"shape": [256, 256],
      "dtype": "COMPLEX128", "matrix": {"kind": "ORTHOGONAL"}}})");
  EXPECT_TRUE(Joined(request) == ExpectedBytes(request));
}

TEST(FillTest, APortionNeverSplitsAGrainNorTouchesMany) {
  Resources resources(1, {});
  const auto request = FillRequestOf(R"({"spec": {"shape": [1000, 500, 500],
      "matrix": {"kind": "ORTHOGONAL"}}, "slice": [{}, {"index": 0}, {"stop": 7}]})");
  const auto handler = NewFillHandler(resources);
  const auto slice = Must(
      SliceReader::Open(request.spec(), request.slice(), *handler, resources));
  EXPECT_EQ(slice->PortionAt(0, 7000).count, 7);
  EXPECT_EQ(slice->PortionAt(16, 7000).count, 5);
  EXPECT_EQ(slice->PortionAt(0, 7000).lane, Lane::kLong);
}

TEST(FillTest, RefusesBadRequestsByName) {
  EXPECT_TRUE(Refused(Fill({}).status(), {R"({"spec":{"shape")", "GetInfo"}));
  for (const char* field : {"offset", "count"}) {
    const std::string json =
        absl::StrCat(R"({"spec": {}, ")", field, R"(": -1})");
    EXPECT_TRUE(Refused(Fill(FillRequestOf(json)).status(), {field, "-1"}));
  }
  EXPECT_TRUE(
      Refused(Fill(FillRequestOf(R"({"spec": {}, "offset": 2})")).status(),
              {"offset"}));
  EXPECT_TRUE(
      Refused(Fill(FillRequestOf(R"({"spec": {}, "encoding": 9})")).status(),
              {"encoding", "unknown"}));
  EXPECT_TRUE(Refused(Ask<v1::FillResponse>(NewFillHandler, {"\xff"}).status(),
                      {"FillRequest", "damaged"}));
}

TEST(FillTest, LimitsApplyToTheSliceAndToNesting) {
  const Conditions small = {.limits = {.max_call_bytes = 40, .max_nesting = 1}};
  auto request = FillRequestOf(
      R"({"spec": {"shape": ["9000000000000000000"]}, "slice": [{"stop": 10}]})");
  EXPECT_TRUE(Fill(request, small).ok());
  request.clear_slice();
  EXPECT_TRUE(Refused(Fill(request, small).status(),
                      {"36000000000000000000", "--max-call-bytes"},
                      kExhausted));
  EXPECT_TRUE(Refused(
      Fill(FillRequestOf(
               R"({"spec": {"bernoulli": {"probabilities_spec": {}}}})"),
           small)
          .status(),
      {"--max-nesting"}, kExhausted));
}

TEST(GetInfoTest, ListsTheLimitsAndExamplesThatRun) {
  const auto info = Must(AskOnce<v1::GetInfoResponse>(
      NewGetInfoHandler, v1::GetInfoRequest(), {.limits = {.max_calls = 7}}));
  EXPECT_EQ(info.threads(), 3);
  ASSERT_EQ(info.limits_size(), AllLimits().size());
  EXPECT_EQ(info.limits(0).flag(), "--max-calls");
  EXPECT_EQ(info.limits(0).value(), 7);
  EXPECT_EQ(
      info.examples_size(),
      v1::TensorSpec::descriptor()->FindOneofByName("strategy")->field_count() +
          1);
  for (const v1::Example& example : info.examples()) {
    EXPECT_TRUE(Fill(FillRequestOf(example.request())).ok())
        << example.request();
  }
}

TEST(PlanTest, ALargeModelComesInOrderInMessagesThatFit) {
  v1::PlanRequest request;
  const auto name = [](int i) { return absl::StrCat(std::string(i, 'w'), i); };
  for (int i = 0; i < 2500; ++i) {
    v1::ModelTensor& tensor = *request.mutable_model()->add_tensors();
    tensor.set_name(name(i));
    tensor.set_dtype(v1::FLOAT32);
  }
  int count = 0;
  for (const auto& response : Must(Ask<v1::PlanResponse>(
           NewPlanHandler, {request.SerializeAsString()}))) {
    for (const auto& tensor : response.tensors()) {
      ASSERT_EQ(tensor.name(), name(count++));
    }
  }
  EXPECT_EQ(count, 2500);
  EXPECT_TRUE(
      Refused(Ask<v1::PlanResponse>(NewPlanHandler, {""}).status(), {"model"}));
}

}  // namespace
}  // namespace tensorwell::server
