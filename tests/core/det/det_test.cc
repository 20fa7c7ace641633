#include "core/det/det.h"

#include <google/protobuf/unknown_field_set.h>

#include <cmath>
#include <cstring>
#include <fstream>
#include <iterator>
#include <random>
#include <string>
#include <vector>

#include "core/tensor/element.h"
#include "tests/core/det/det_testing.h"
#include "tests/core/det/error_bounds.h"
#include "tests/support/every_target.h"

namespace tensorwell {
namespace {

constexpr auto kOverLimit = absl::StatusCode::kResourceExhausted;

absl::Status Check(const Shape& shape, DType dtype = v1::FLOAT64,
                   const DetSettings& options = {},
                   const DetLimits& limits = {}) {
  return DetBatch::Create(shape, InfoOf(dtype), options, limits).status();
}

TEST(DetBatch, DropsTheLastTwoAxes) {
  const DetBatch batch =
      Must(DetBatch::Create({3, 7, 4, 4}, InfoOf(v1::FLOAT16)));
  EXPECT_EQ(batch.shape(), (Shape{3, 7}));
  EXPECT_EQ(batch.size(), 21);
  EXPECT_EQ(batch.matrix_bytes(), 32);
  EXPECT_EQ(Must(DetBatch::Create({2, 2}, InfoOf(v1::BOOL))).size(), 1);
}

TEST(DetBatch, RefusesWhatIsNotSquare) {
  EXPECT_TRUE(Refused(Check({}), {"square"}));
  EXPECT_TRUE(Refused(Check({4}), {"square", "[4]"}));
  EXPECT_TRUE(Refused(Check({3, 2, 3}), {"square", "[3, 2, 3]"}));
  EXPECT_TRUE(Refused(Check({-2, -2}), {"-2"}));
}

TEST(DetBatch, RefusesSettingsThatDoNotSuit) {
  EXPECT_TRUE(Refused(Check({2, 2}, v1::COMPLEX64, {.exact = true}),
                      {"exact", "complex64"}));
  for (const DType dtype : {v1::INT32, v1::COMPLEX64, v1::FLOAT8_E8M0FNU}) {
    EXPECT_TRUE(Refused(Check({2, 2}, v1::FLOAT64, {.round_to = dtype}),
                        {"round_to", std::string(InfoOf(dtype).name)}));
  }
  EXPECT_TRUE(
      Refused(Check({2, 2}, v1::FLOAT64, {.round_to = static_cast<DType>(99)}),
              {"round_to", "99"}));
}

TEST(DetBatch, RefusesAnOrderPastTheLimit) {
  Must(Check({8192, 8192}));
  EXPECT_TRUE(Refused(Check({8193, 8193}), {"8193", "8192", "--max-order"},
                      kOverLimit));
  Must(Check({8193, 8193}, v1::FLOAT64, {}, {.max_order = 8193}));
}

TEST(DetBatch, RefusesExactWorkFromTheOrderAlone) {
  EXPECT_TRUE(Refused(Check({4096, 4096}, v1::INT8), {"--max-exact-seconds"},
                      kOverLimit));
  Must(Check({4096, 4096}, v1::INT8, {.exact = false}));
  Must(Check({512, 512}, v1::INT64));
}

TEST(DetBatch, RefusesExactWorkFromTheEntries) {
  std::mt19937_64 random(1);
  const DetBatch batch = Must(DetBatch::Create(
      {100, 100}, InfoOf(v1::INT64), {}, {.max_exact_seconds = 0.02}));
  v1::DetResponse out;
  Must(batch.Compute(BytesOf(RandomIntegers(100, 2, random).entries.data()), 1,
                     out));
  EXPECT_TRUE(Refused(
      batch.Compute(BytesOf(RandomIntegers(100, 64, random).entries.data()), 1,
                    out),
      {"100 x 100", "--max-exact-seconds"}, kOverLimit));
}

TEST(DetBatch, EmptyMatricesGiveOne) {
  EXPECT_EQ(Solve(nullptr, v1::INT8, 0, 2, {.rcond = true}).SerializeAsString(),
            FromJson<v1::DetResponse>(
                R"({"det": [1, 1], "sign": [1, 1], "rcond": [1, 1],
                                          "log_abs_det": [0, 0], "exact": ["1", "1"]})")
                .SerializeAsString());
  EXPECT_EQ(Solve(nullptr, v1::FLOAT32, 3, 0).ByteSizeLong(), 0U);
}

TEST(DetBatch, ReadsEveryDType) {
  std::mt19937_64 random(2);
  for (const DTypeInfo& type : AllDTypes()) {
    for (const int n : {3, 34}) {
      SCOPED_TRACE(std::string(type.name));
      std::vector<std::byte> elements(n * n * type.size);
      // The imaginary parts of a complex dtype stay 0.
      const DTypeInfo& part = PartOf(type);
      const Reals a(n, [&](int i, int j) -> double {
        std::byte* element = &elements[(i * n + j) * type.size];
        const int least =
            part.kind == DTypeInfo::kUnsigned || part.is_exponent_only() ? 1
                                                                         : -7;
        const int value = type.kind == DTypeInfo::kBool
                              ? static_cast<int>(i == j || random() % 4 == 0)
                              : least + static_cast<int>(random() % 15);
        StoreBits(part.is_float() ? EncodeFloat(value, part) : value, part,
                  element);
        return part.is_float() ? RoundToFloat(value, part) : value;
      });
      const mpq_class truth = TrueDet(a);
      const auto solve = [&](const DetSettings& options) {
        return Solve(elements.data(), type.dtype, n, 1, options);
      };
      const double bound = DetErrorBound(a);
      ASSERT_LT(bound, 1e-7);
      EXPECT_TRUE(IsClose(solve({.exact = false}), truth, bound));
      if (!type.is_real()) continue;
      EXPECT_TRUE(IsRounded(solve({.exact = true}), truth));
      EXPECT_EQ(solve({.exact = false}).exact_size(), 0);
      EXPECT_EQ(solve({}).exact_size(), type.is_float() ? 0 : 1);
    }
  }
  const std::vector<uint64_t> wide = {UINT64_MAX, 0, 0, UINT64_MAX};
  EXPECT_EQ(Solve(wide.data(), v1::UINT64, 2, 1).exact(0),
            "340282366920938463426481119284349108225");
}

TEST(DetBatch, BoundsTheSizeOfAnswers) {
  constexpr int kListHeads = 8;
  for (const int n : {1, 2, 8, 32}) {
    const Integers a(n, [](unsigned i, unsigned j) {
      return std::popcount(i & j) % 2 == 0 ? INT64_MIN : INT64_MAX;
    });
    const DetBatch batch =
        Must(DetBatch::Create({n, n}, InfoOf(v1::INT64), {.rcond = true}));
    EXPECT_GE(batch.max_answer_bytes() + kListHeads,
              static_cast<int64_t>(Solve(a, {.rcond = true}).ByteSizeLong()));
  }
}

TEST(DetBatch, StopsInsideOneMatrixWhenCancelled) {
  std::mt19937_64 random(3);
  for (const bool exact : {false, true}) {
    const int n = exact ? 80 : 600;
    const Reals a = RandomReals(n, random);
    const DetBatch batch =
        Must(DetBatch::Create({n, n}, InfoOf(v1::FLOAT64), {.exact = exact}));
    v1::DetResponse out;
    int looks = 0;
    const auto cancelled = [&] { return ++looks == 3; };
    const absl::Status status =
        batch.Compute(BytesOf(a.entries.data()), 1, out, {cancelled});
    EXPECT_EQ(status.code(), absl::StatusCode::kCancelled);
    EXPECT_EQ(looks, 3);
  }
}

struct OnnxTensor {
  Shape shape;
  std::vector<float> values;
};

// Reads fields 1 (dims) and 9 (raw_data) of a TensorProto of float32.
OnnxTensor ReadOnnxTensor(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  google::protobuf::UnknownFieldSet fields;
  EXPECT_TRUE(file.is_open()) << path << " is in the package libonnx-testdata";
  EXPECT_TRUE(fields.ParseFromString(
      std::string(std::istreambuf_iterator<char>(file), {})));
  OnnxTensor tensor;
  for (int i = 0; i < fields.field_count(); ++i) {
    const auto& field = fields.field(i);
    if (field.number() == 1)
      tensor.shape.push_back(static_cast<int64_t>(field.varint()));
    if (field.number() != 9) continue;
    const auto& raw = field.length_delimited();
    tensor.values.resize(raw.size() / sizeof(float));
    std::memcpy(tensor.values.data(), raw.data(), raw.size());
  }
  return tensor;
}

TEST(DetBatch, PassesTheOnnxCases) {
  for (const std::string name : {"test_det_2d", "test_det_nd"}) {
    const std::string folder =
        "/usr/share/libonnx-testdata/data/node/" + name + "/test_data_set_0/";
    const OnnxTensor input = ReadOnnxTensor(folder + "input_0.pb");
    const OnnxTensor output = ReadOnnxTensor(folder + "output_0.pb");
    const DetBatch batch =
        Must(DetBatch::Create(input.shape, InfoOf(v1::FLOAT32)));
    EXPECT_EQ(batch.shape(), output.shape);
    OnEveryTarget([&] {
      v1::DetResponse out;
      Must(batch.Compute(BytesOf(input.values.data()), batch.size(), out));
      EXPECT_EQ(std::vector<float>(out.det().begin(), out.det().end()),
                output.values);
    });
  }
}

}  // namespace
}  // namespace tensorwell
