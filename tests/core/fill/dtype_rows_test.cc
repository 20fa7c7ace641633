// A dtype is a row: rows that the table lacks convert with no code of their
// own. The values are those of the OCP Microscaling and ONNX specifications.
#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "core/fill/store.h"
#include "core/tensor/element.h"

namespace tensorwell {
namespace {

constexpr DTypeInfo kE2m1Row = {
    v1::DTYPE_UNSPECIFIED, "e2m1", DTypeInfo::kFloat, 4, "", "", 1, 0, 6};
constexpr DTypeInfo kFnuzRow = {v1::DTYPE_UNSPECIFIED,
                                "e4m3fnuz",
                                DTypeInfo::kFloat,
                                8,
                                "",
                                "",
                                3,
                                -7,
                                240,
                                DTypeInfo::kNanNegativeZero};
constexpr DTypeInfo kInt4Row = {
    v1::DTYPE_UNSPECIFIED, "int4", DTypeInfo::kSigned, 4, "", ""};

std::vector<uint8_t> StoredCodes(const std::vector<double>& values,
                                 const DTypeInfo& type) {
  std::vector<uint8_t> codes(values.size());
  Rounder(type).Store(values, reinterpret_cast<std::byte*>(codes.data()));
  return codes;
}

TEST(DTypeRows, AFloatOfFourBits) {
  const double values[] = {0, 0.5, 1, 1.5, 2, 3, 4, 6};
  for (uint64_t code = 0; code < 8; ++code) {
    EXPECT_EQ(DecodeFloat(code | 8, kE2m1Row), -values[code]);
    EXPECT_EQ(EncodeFloat(values[code], kE2m1Row), code);
  }
  EXPECT_EQ(StoredCodes({0.25, 0.75, 2.5, -5, 100}, kE2m1Row),
            (std::vector<uint8_t>{0, 2, 4, 14, 7}));
}

TEST(DTypeRows, AFloatWithNanInPlaceOfNegativeZero) {
  EXPECT_TRUE(std::isnan(DecodeFloat(0x80, kFnuzRow)));
  EXPECT_EQ(EncodeFloat(-0.0, kFnuzRow), 0);
  EXPECT_EQ(StoredCodes({-1e-9, 0x1p-10, 1, -240}, kFnuzRow),
            (std::vector<uint8_t>{0, 1, 0x40, 0xff}));
}

TEST(DTypeRows, AnIntegerOfFourBits) {
  EXPECT_EQ(StoredCodes({-100, -1, 7, 100}, kInt4Row),
            (std::vector<uint8_t>{8, 15, 7, 7}));
  const std::byte code{8};
  EXPECT_EQ(LoadInteger(&code, kInt4Row), -8);
}

TEST(DTypeRows, AComplexElementIsTwoParts) {
  constexpr DTypeInfo kRow = {.dtype = v1::DTYPE_UNSPECIFIED,
                              .name = "complex64",
                              .kind = DTypeInfo::kComplex,
                              .bits = 64,
                              .npy_code = "",
                              .safetensors_name = "",
                              .part = v1::FLOAT32};
  const float parts[] = {1, -2, 3, 4};
  std::vector<double> read(4);
  LoadDoubles(reinterpret_cast<const std::byte*>(parts), kRow,
              absl::MakeSpan(read));
  EXPECT_EQ(read, (std::vector<double>{1, -2, 3, 4}));
}

}  // namespace
}  // namespace tensorwell
