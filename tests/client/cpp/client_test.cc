// The client against the real service, in this process.
#include "client/cpp/client.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <future>
#include <numeric>
#include <vector>

#include "client/cpp/eigen.h"
#include "client/cpp/in_process/in_process.h"
#include "client/cpp/ops.h"
#include "tests/support/expect.h"

namespace tensorwell {
namespace {

// Several messages long in any dtype.
constexpr int kMany = 1'500'001;

class ClientTest : public testing::Test {
 protected:
  static v1::FillRequest Request(const std::string& spec,
                                 absl::string_view slice = "") {
    v1::FillRequest request;
    *request.mutable_spec() = Must(ParseSpec(spec));
    *request.mutable_slice() = Must(ParseSlice(slice));
    return request;
  }

  // 0, 1, 2, ... as int32.
  static v1::FillRequest Counting(const std::string& shape,
                                  absl::string_view slice = "") {
    return Request(
        R"({"dtype": "int32", "range": {}, "shape": [)" + shape + "]}", slice);
  }

  template <typename T>
  std::vector<T> Values(const v1::FillRequest& request) {
    const Tensor tensor = Must(client_.Fill(request));
    const auto values = Must(tensor.values<T>());
    return {values.begin(), values.end()};
  }

  const Client client_ = Must(InProcessClient());
};

std::vector<int32_t> Iota(int count, int first = 0) {
  std::vector<int32_t> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

TEST_F(ClientTest, OwnedBorrowedAndChunkedFillsAgree) {
  const v1::FillRequest request = Counting(std::to_string(kMany));
  EXPECT_TRUE(Values<int32_t>(request) == Iota(kMany));

  std::vector<int32_t> borrowed(kMany);
  Must(client_.FillInto(request.spec(), absl::MakeSpan(borrowed)));
  EXPECT_TRUE(borrowed == Iota(kMany));

  std::vector<int32_t> joined;
  Must(client_.FillChunks(request, [&](const Chunk& chunk) {
    EXPECT_EQ(chunk.offset, std::ssize(joined));
    EXPECT_EQ(chunk.total, kMany);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(chunk.bytes.data()) % 4, 0U);
    const auto* values = reinterpret_cast<const int32_t*>(chunk.bytes.data());
    joined.insert(joined.end(), values, values + chunk.bytes.size() / 4);
    return absl::OkStatus();
  }));
  EXPECT_TRUE(joined == Iota(kMany));
}

TEST_F(ClientTest, SlicesScalarsAndEmptyTensorsKeepTheirShape) {
  EXPECT_EQ(Values<int32_t>(Counting("3, 4", "::-2, 1:3")),
            (std::vector{9, 10, 1, 2}));
  EXPECT_EQ(Must(client_.Fill(Counting("3, 4", "1"))).shape(), Shape{4});
  EXPECT_EQ(Must(client_.Fill(Counting(""))).size(), 1);
  EXPECT_EQ(Must(client_.Fill(Counting("3, 0"))).shape(), (Shape{3, 0}));
}

TEST_F(ClientTest, AnOffsetAndACountGiveAFlatRun) {
  v1::FillRequest request = Counting("10, 10");
  request.set_offset(95);
  EXPECT_EQ(Values<int32_t>(request), Iota(5, 95));
  request.set_count(3);
  std::vector<int32_t> out(3);
  Must(client_.FillInto(request, absl::MakeSpan(out)));
  EXPECT_EQ(out, Iota(3, 95));
}

TEST_F(ClientTest, AWrongBufferIsRefusedUntouched) {
  std::vector<int32_t> few(3, -1);
  EXPECT_TRUE(Refused(client_.FillInto(Counting("4"), absl::MakeSpan(few)),
                      {"4 int32", "12 bytes"}));
  EXPECT_EQ(few, std::vector(3, -1));
  std::vector<float> floats(4);
  EXPECT_TRUE(Refused(client_.FillInto(Counting("4"), absl::MakeSpan(floats)),
                      {"int32", "float32"}));
}

TEST_F(ClientTest, AConsumerEndsAnEndlessFillWithAnErrorOrAnException) {
  const v1::FillRequest endless = Request(R"({"shape": [100000000000]})");
  // A code that would be retried, had the server sent it.
  const absl::Status stop = absl::UnavailableError("enough");
  EXPECT_EQ(client_.FillChunks(
                endless, [&](const Chunk&) -> const auto& { return stop; }),
            stop);
  const auto throwing = [](const Chunk&) -> absl::Status {
    throw std::range_error("enough");
  };
  EXPECT_THROW(client_.FillChunks(endless, throwing).IgnoreError(),
               std::range_error);
  EXPECT_EQ(Values<int32_t>(Counting("2")), Iota(2));
}

TEST_F(ClientTest, ThreadsShareAClient) {
  std::vector<std::future<std::vector<int32_t>>> results;
  results.reserve(8);
  for (int i = 0; i < 8; ++i) {
    results.push_back(std::async(std::launch::async, [this, i] {
      return Values<int32_t>(Counting(std::to_string(50000 * i)));
    }));
  }
  for (int i = 0; i < 8; ++i) EXPECT_TRUE(results[i].get() == Iota(50000 * i));
}

TEST_F(ClientTest, LargeProbabilitiesGiveWhatTheirSpecGives) {
  const std::string odds =
      R"({"shape": [300001], "dtype": "float64", "seed": 9})";
  const Tensor given = Must(client_.Fill(Request(odds)));
  for (const char* slice : {"", "::-1, ::-7", ":, ::200000", "1, 5", "0:0"}) {
    v1::FillRequest request =
        Request(R"({"shape": [2, 300001], "dtype": "uint8",
                    "bernoulli": {"probabilities_spec": )" +
                    odds + "}}",
                slice);
    const std::vector<uint8_t> want = Values<uint8_t>(request);
    v1::Tensor& sent =
        *request.mutable_spec()->mutable_bernoulli()->mutable_probabilities();
    sent.add_shape(given.size());
    sent.set_dtype(given.dtype());
    sent.set_data(given.bytes().data(), given.bytes().size());
    EXPECT_TRUE(Values<uint8_t>(request) == want) << slice;
  }
}

TEST_F(ClientTest, ProbabilitiesAreReadOnlyWhereTheSliceNeedsThem) {
  const TensorSource odd_indices = {
      {int64_t{1} << 50},
      v1::FLOAT32,
      [](int64_t first, absl::Span<std::byte> out) {
        EXPECT_EQ(out.size(), 4 * sizeof(float));
        auto* values = reinterpret_cast<float*>(out.data());
        for (int i = 0; i < 4; ++i)
          values[i] = static_cast<float>((first + i) % 2);
        return absl::OkStatus();
      }};
  std::string got;
  Must(client_.FillChunks(Request(R"({"dtype": "bool"})", "-4:"), odd_indices,
                          [&](const Chunk& chunk) {
                            for (const std::byte b : chunk.bytes) {
                              got += b == std::byte{0} ? '0' : '1';
                            }
                            return absl::OkStatus();
                          }));
  EXPECT_EQ(got, "0101");
}

TEST_F(ClientTest, EigenViewsShareTheTensorsMemory) {
  Tensor tensor = Must(client_.Fill(Counting("2, 3, 4")));
  auto second = Must(AsMatrix<int32_t>(tensor, 1));
  EXPECT_EQ(second.rows(), 3);
  EXPECT_EQ(second(1, 2), 18);
  second(0, 0) = -1;
  EXPECT_EQ(Must(AsVector<int32_t>(tensor))[12], -1);
  EXPECT_TRUE(Refused(AsMatrix<int32_t>(tensor, 2).status(), {"number 2"}));
  EXPECT_TRUE(
      Refused(AsVector<Eigen::bfloat16>(tensor).status(), {"bfloat16"}));
}

TEST_F(ClientTest, DetOfOneMatrix) {
  const auto exact =
      Must(client_.Det(TensorView::Of<int32_t>({2, 2}, {14, 2, 10, 0})));
  EXPECT_EQ(exact.exact(0), "-20");
  Eigen::Matrix3d matrix;
  matrix << 2, 0, 1, 1, 3, 2, 1, 1, 4;
  const auto rounded = Must(client_.Det(ViewOf(matrix), {.rcond = true}));
  EXPECT_NEAR(rounded.det(0), 18, 1e-12);
  EXPECT_EQ(rounded.rcond_size(), 1);
  EXPECT_TRUE(
      Refused(client_.Det(TensorView::Of<float>({1, 2}, {1, 2})).status(),
              {"square", "[1, 2]"}));
  EXPECT_TRUE(Refused(client_.Det(TensorView::Of<float>({2, 2}, {1})).status(),
                      {"16 bytes"}));
}

TEST_F(ClientTest, DetOfComplexMatricesPastOneMessage) {
  const std::vector<std::complex<float>> entries(200000, {0, 0.1F});
  const auto answer = Must(
      client_.Det(TensorView::Of<std::complex<float>>({200000, 1, 1}, entries),
                  {.condition = true, .round_to = v1::BFLOAT16}));
  // 205 / 2048 is the bfloat16 nearest to 0.1.
  EXPECT_EQ(std::ranges::count(answer.det_imag(), 205.0 / 2048), 200000);
  EXPECT_EQ(std::ranges::count(answer.sign_imag(), 1), 200000);
  EXPECT_EQ(answer.condition_size(), 200000);
}

TEST_F(ClientTest, ChecksAFormulaWhoseTensorsAreLargerThanAMessage) {
  std::vector<int32_t> sums = Iota(kMany, 1);
  const auto wrong = [&] {
    const ops::Expr expected = ops::Expr(Iota(kMany)) + 1;
    return Must(client_.Check(
                    expected.ToFormula(TensorView::Of<int32_t>({kMany}, sums))))
        .wrong();
  };
  EXPECT_EQ(wrong(), 0);
  ++sums.back();
  EXPECT_EQ(wrong(), 1);
}

TEST_F(ClientTest, CheckDetJudgesAKernel) {
  const auto passes = [&](float det) {
    return Must(client_.CheckDet(TensorView::Of<float>({}, {det}),
                                 TensorView::Of<float>({2, 2}, {1, 2, 3, 4}),
                                 {.accumulate = v1::FLOAT32}))
        .passed();
  };
  EXPECT_TRUE(passes(-2.0000002F));
  EXPECT_FALSE(passes(-2.0001F));
}

TEST_F(ClientTest, DetOfABatchPastOneMessageEitherWay) {
  // Matrix i is [[4i, 4i+1], [4i+2, 4i+3]].
  const v1::TensorSpec spec = Counting("3, 40000, 2, 2").spec();
  const Tensor matrices = Must(client_.Fill(spec));
  for (const auto& answer :
       {Must(client_.Det(matrices.view())), Must(client_.Det(spec))}) {
    EXPECT_EQ(Shape(answer.shape().begin(), answer.shape().end()),
              (Shape{3, 40000}));
    EXPECT_EQ(answer.offset(), 0);
    EXPECT_EQ(std::count(answer.exact().begin(), answer.exact().end(), "-2"),
              120000);
  }
  EXPECT_EQ(
      Must(client_.Det(TensorView::Of<float>({100000, 0, 0}, {}))).det_size(),
      100000);
}

TEST_F(ClientTest, DetOfAMatrixPastOneMessage) {
  Eigen::MatrixXd matrix = Eigen::MatrixXd::Identity(400, 400);
  matrix(399, 399) = -7;
  EXPECT_EQ(Must(client_.Det(ViewOf(matrix))).det(0), -7);
}

TEST_F(ClientTest, PlanGathersEveryResponse) {
  v1::PlanRequest request;
  for (int i = 0; i < 30000; ++i) {
    v1::ModelTensor& tensor = *request.mutable_model()->add_tensors();
    tensor.set_name("layer." + std::to_string(i));
    tensor.set_dtype(v1::FLOAT32);
  }
  const auto plan = Must(client_.Plan(request));
  ASSERT_EQ(plan.size(), 30000U);
  EXPECT_EQ(plan.back().name(), "layer.29999");
}

TEST_F(ClientTest, ReportsOnTheService) {
  Must(client_.CheckHealth());
  EXPECT_GT(Must(client_.GetInfo()).threads(), 0);
  EXPECT_TRUE(
      Refused(client_.Fill(Request(R"({"normal": {"std": -1}})")).status(),
              {"std", "-1"}));
}

}  // namespace
}  // namespace tensorwell
