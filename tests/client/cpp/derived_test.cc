#include "client/cpp/derived.h"

#include <gtest/gtest.h>

#include <complex>
#include <cstdint>
#include <vector>

#include "client/cpp/client.h"
#include "client/cpp/in_process/in_process.h"
#include "tests/support/expect.h"

namespace tensorwell::derived {
namespace {

class DerivedTest : public testing::Test {
 protected:
  Tensor Fill(const v1::TensorSpec& spec) { return Must(client_.Fill(spec)); }

  template <typename T>
  std::vector<T> Elements(const v1::TensorSpec& spec) {
    const Tensor tensor = Fill(spec);
    const auto values = Must(tensor.values<T>());
    return {values.begin(), values.end()};
  }

  const Client client_ = Must(InProcessClient());
  // [[0, 1], [2, 3]]
  const v1::TensorSpec codes_ =
      Must(ParseSpec(R"({"shape": [2, 2], "dtype": "uint4", "range": {}})"));
};

TEST_F(DerivedTest, AnOperandIsASpecATensorOrAView) {
  const Tensor tensor = Fill(codes_);
  const std::vector<std::complex<float>> expected = {0, 1, 2, 3};
  for (const Operand& of :
       std::vector<Operand>{codes_, tensor, tensor.view()}) {
    EXPECT_EQ(Elements<std::complex<float>>(Convert(of, v1::COMPLEX64)),
              expected);
  }
}

TEST_F(DerivedTest, EachStrategyGetsItsParameters) {
  const v1::TensorSpec per_row =
      Must(ParseSpec(R"({"shape": [2, 1], "range": {"low": 1}})"));
  EXPECT_EQ(Elements<float>(Dequantize(codes_, per_row, {2}, per_row)),
            (std::vector<float>{-1, 0, 0, 2}));
  EXPECT_EQ(Elements<int8_t>(Pack(codes_, v1::INT8, 0)),
            (std::vector<int8_t>{0x20, 0x31}));
  EXPECT_EQ(Elements<uint8_t>(Record({Pack(codes_), codes_})),
            (std::vector<uint8_t>{0x10, 0, 1, 0x32, 2, 3}));
  EXPECT_EQ(
      Elements<float>(Rearrange(
          per_row, {.padded = {2, 2}, .view = {2, 1, 2}, .axes = {2, 1, 0}})),
      (std::vector<float>{1, 2, 0, 0}));
  const v1::TensorSpec one = Must(ParseSpec(
      R"({"shape": [1], "dtype": "int8", "constant": {"value": 3}})"));
  EXPECT_EQ(
      Elements<int64_t>(Ragged(one, v1::Ragged::BLOCK_TABLE,
                               {.width = 2, .page = 4, .pages = 1, .pad = 9})),
      (std::vector<int64_t>{0, 9}));
}

}  // namespace
}  // namespace tensorwell::derived
