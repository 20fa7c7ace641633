#include "core/tensor/ggml_type.h"

#include <algorithm>
#include <initializer_list>
#include <iterator>

#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {
namespace ggml {
namespace {

using enum BlockField::Kind;

// Of the integers from `low` to `high`, each less `zero`.
constexpr double MeanSquare(int low, int high, double zero = 0) {
  double sum = 0;
  for (int code = low; code <= high; ++code) {
    sum += (code - zero) * (code - zero);
  }
  return sum / (high - low + 1);
}

constexpr double MeanSquare(std::initializer_list<double> values) {
  double sum = 0;
  for (const double value : values) sum += value * value;
  return sum / static_cast<double>(values.size());
}

// The values that the 16 codes of these types look up.
constexpr double kIq4MeanSquare = MeanSquare(
    {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113});
constexpr double kFp4MeanSquare = MeanSquare({0, 0.5, 1, 1.5, 2, 3, 4, 6});
// The codes of the IQ1 to IQ3 types pick rows of a grid. `grid` is the mean
// square of that, and a sub-block of scale s multiplies it by (s + 1/2) * step.
constexpr double GridMeanSquare(double grid, int top_scale, double step) {
  return grid * MeanSquare(0, top_scale, -0.5) * step * step;
}
constexpr double kIq1MeanSquare = GridMeanSquare(0.6098, 7, 2);

// clang-format off
constexpr BlockField kQ1_0[] = {{kScale, 2}, {kAnyBits, 16}};
constexpr BlockField kQ4_0[] = {{kSignedScale, 2}, {kAnyBits, 16}};
constexpr BlockField kQ4_1[] = {{kScale, 2}, {kOffset, 2, -7.5}, {kAnyBits, 16}};
constexpr BlockField kQ5_0[] = {{kSignedScale, 2}, {kAnyBits, 20}};
constexpr BlockField kQ5_1[] = {{kScale, 2}, {kOffset, 2, -15.5}, {kAnyBits, 20}};
constexpr BlockField kQ8_0[] = {{kScale, 2}, {kInt8, 32}};
constexpr BlockField kQ8_1[] = {{kScale, 2}, {kZero, 2}, {kBalancedInt8, 32, 32}};
// In Q2_K, Q4_K and Q5_K a value is scale * s * code - offset * m, where each sub-block has small
// integers s and m of its own. The repeated bytes and twin nibbles make m equal to s, which centres
// every sub-block.
constexpr BlockField kQ2_K[] = {{kTwinNibbles, 16}, {kAnyBits, 64}, {kScale, 2}, {kOffset, 2, 1.5}};
constexpr BlockField kQ4_K[] = {{kScale, 2}, {kOffset, 2, 7.5}, {kAnyBits, 4}, {kRepeat, 4},
                                {kTwinNibbles, 4}, {kAnyBits, 128}};
constexpr BlockField kQ5_K[] = {{kScale, 2}, {kOffset, 2, 15.5}, {kAnyBits, 4}, {kRepeat, 4},
                                {kTwinNibbles, 4}, {kAnyBits, 160}};
constexpr BlockField kQ3_K[] = {{kAnyBits, 108}, {kSignedScale, 2}};
constexpr BlockField kQ6_K[] = {{kAnyBits, 208}, {kSignedScale, 2}};
constexpr BlockField kQ8_K[] = {{kScale, 4}, {kBalancedInt8, 256, 16}, {kZero, 32}};
constexpr BlockField kIq4Nl[] = {{kSignedScale, 2}, {kAnyBits, 16}};
constexpr BlockField kIq4Xs[] = {{kSignedScale, 2}, {kAnyBits, 6}, {kAnyBits, 128}};
constexpr BlockField kMxfp4[] = {{kScale, 1}, {kAnyBits, 16}};
constexpr BlockField kNvfp4[] = {{kFloat8Scales, 4}, {kAnyBits, 32}};
constexpr BlockField kQ2_0[] = {{kScale, 2}, {kTernary, 16}};
constexpr BlockField kTq1_0[] = {{kAnyBits, 52}, {kSignedScale, 2}};
constexpr BlockField kTq2_0[] = {{kTernary, 64}, {kScale, 2}};
template <int kBytes>
constexpr BlockField kGridCodes[] = {{kScale, 2}, {kAnyBits, kBytes - 2}};
constexpr BlockField kIq1M[] = {{kAnyBits, 48}, {kScaleNibble, 2, 0}, {kScaleNibble, 2, 1},
                                {kScaleNibble, 2, 2}, {kScaleNibble, 2, 3}};

constexpr GgmlType kTypes[] = {
    {0,  "F32",  v1::FLOAT32},
    {1,  "F16",  v1::FLOAT16},
    {30, "BF16", v1::BFLOAT16},
    {28, "F64",  v1::FLOAT64},
    {24, "I8",   v1::INT8},
    {25, "I16",  v1::INT16},
    {26, "I32",  v1::INT32},
    {27, "I64",  v1::INT64},
    // With sub-blocks, the mean square is that of their scales times that of the codes.
    {41, "Q1_0",    {}, 128, 18,  kQ1_0,  1},
    {2,  "Q4_0",    {}, 32,  18,  kQ4_0,  MeanSquare(-8, 7)},
    {3,  "Q4_1",    {}, 32,  20,  kQ4_1,  MeanSquare(0, 15, 7.5)},
    {6,  "Q5_0",    {}, 32,  22,  kQ5_0,  MeanSquare(-16, 15)},
    {7,  "Q5_1",    {}, 32,  24,  kQ5_1,  MeanSquare(0, 31, 15.5)},
    {8,  "Q8_0",    {}, 32,  34,  kQ8_0,  MeanSquare(-127, 127)},
    {9,  "Q8_1",    {}, 32,  36,  kQ8_1,  MeanSquare(-127, 127)},
    {10, "Q2_K",    {}, 256, 84,  kQ2_K,  MeanSquare(0, 15) * MeanSquare(0, 3, 1.5)},
    {11, "Q3_K",    {}, 256, 110, kQ3_K,  MeanSquare(-32, 31) * MeanSquare(-4, 3)},
    {12, "Q4_K",    {}, 256, 144, kQ4_K,  MeanSquare(0, 63) * MeanSquare(0, 15, 7.5)},
    {13, "Q5_K",    {}, 256, 176, kQ5_K,  MeanSquare(0, 63) * MeanSquare(0, 31, 15.5)},
    {14, "Q6_K",    {}, 256, 210, kQ6_K,  MeanSquare(-128, 127) * MeanSquare(-32, 31)},
    {15, "Q8_K",    {}, 256, 292, kQ8_K,  MeanSquare(-127, 127)},
    {20, "IQ4_NL",  {}, 32,  18,  kIq4Nl, kIq4MeanSquare},
    {23, "IQ4_XS",  {}, 256, 136, kIq4Xs, MeanSquare(-32, 31) * kIq4MeanSquare},
    {39, "MXFP4",   {}, 32,  17,  kMxfp4, kFp4MeanSquare},
    {40, "NVFP4",   {}, 64,  36,  kNvfp4, kFp4MeanSquare},
    {42, "Q2_0",    {}, 64,  18,  kQ2_0,  MeanSquare(-1, 1)},
    {34, "TQ1_0",   {}, 256, 54,  kTq1_0, MeanSquare(-1, 1)},
    {35, "TQ2_0",   {}, 256, 66,  kTq2_0, MeanSquare(-1, 1)},
    {29, "IQ1_M",   {}, 256, 56,  kIq1M,  kIq1MeanSquare},
    {19, "IQ1_S",   {}, 256, 50,  kGridCodes<50>,  kIq1MeanSquare},
    {16, "IQ2_XXS", {}, 256, 66,  kGridCodes<66>,  GridMeanSquare(534.4, 15, 0.25)},
    {17, "IQ2_XS",  {}, 256, 74,  kGridCodes<74>,  GridMeanSquare(586.5, 15, 0.25)},
    {22, "IQ2_S",   {}, 256, 82,  kGridCodes<82>,  GridMeanSquare(596.8, 15, 0.25)},
    {18, "IQ3_XXS", {}, 256, 98,  kGridCodes<98>,  GridMeanSquare(951.6, 15, 0.5)},
    {21, "IQ3_S",   {}, 256, 110, kGridCodes<110>, GridMeanSquare(57.67, 15, 2)},
};
// clang-format on

static_assert(std::ranges::all_of(kTypes, [](const GgmlType& type) {
  int bytes = 0;
  for (const BlockField& field : type.fields) bytes += field.bytes;
  return bytes == type.block_bytes;
}));

template <typename Value>
const GgmlType* Find(Value GgmlType::*column, Value value) {
  const GgmlType* type = std::ranges::find(kTypes, value, column);
  return type == std::end(kTypes) ? nullptr : type;
}

}  // namespace
}  // namespace ggml

const GgmlType* FindGgmlType(uint32_t number) {
  return ggml::Find(&GgmlType::number, number);
}

const GgmlType* GgmlTypeOf(DType dtype) {
  if (dtype == v1::DTYPE_UNSPECIFIED) return nullptr;
  return ggml::Find(&GgmlType::dtype, dtype);
}

absl::StatusOr<const GgmlType*> BlockTypeNamed(absl::string_view name) {
  const GgmlType* type = ggml::Find(&GgmlType::name, name);
  if (type != nullptr && type->is_block()) return type;
  return Invalid("block type ", Quote(name),
                 " is unknown; name it as GGUF does, such as Q4_K");
}

absl::StatusOr<Shape> ShapeOfBlocks(const GgmlType& type, ShapeView shape) {
  TW_RETURN_IF_ERROR(ElementCount(shape).status());
  if (shape.empty() || shape.back() % type.block_elements != 0) {
    return Invalid(type.name, " has blocks of ", type.block_elements,
                   ", which do not divide the last extent of shape ",
                   FormatShape(shape));
  }
  Shape bytes(shape.begin(), shape.end());
  bytes.back() /= type.block_elements;
  bytes.push_back(type.block_bytes);
  TW_RETURN_IF_ERROR(ElementCount(bytes).status());
  return bytes;
}

absl::StatusOr<Shape> ShapeOfBlockElements(const GgmlType& type,
                                           ShapeView bytes) {
  if (bytes.size() < 2 || bytes.back() != type.block_bytes) {
    return Invalid("blocks of ", type.name, " have the shape [..., blocks, ",
                   type.block_bytes, "], not ", FormatShape(bytes));
  }
  Shape shape(bytes.begin(), bytes.end());
  shape.back() = type.block_elements;
  TW_RETURN_IF_ERROR(ElementCount(shape).status());
  shape.pop_back();
  shape.back() *= type.block_elements;
  return shape;
}

}  // namespace tensorwell
