#include "core/tensor/dtype.h"

#include <cfloat>
#include <cmath>
#include <string>
#include <utility>

#include "absl/strings/match.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

using enum DTypeInfo::Kind;
using enum DTypeInfo::NonFinite;

// clang-format off
constexpr DTypeInfo kDTypes[] = {
    {v1::FLOAT32,         "float32",         kFloat,    32,  "f4",  "F32",         23, -126,  FLT_MAX,    kIeee},
    {v1::FLOAT64,         "float64",         kFloat,    64,  "f8",  "F64",         52, -1022, DBL_MAX,    kIeee},
    {v1::FLOAT16,         "float16",         kFloat,    16,  "f2",  "F16",         10, -14,   65504,      kIeee},
    {v1::BFLOAT16,        "bfloat16",        kFloat,    16,  "",    "BF16",        7,  -126,  0x1.FEp127, kIeee},
    {v1::FLOAT8_E4M3FN,   "float8_e4m3fn",   kFloat,    8,   "",    "F8_E4M3",     3,  -6,    448,        kNanAllOnes},
    {v1::FLOAT8_E5M2,     "float8_e5m2",     kFloat,    8,   "",    "F8_E5M2",     2,  -14,   57344,      kIeee},
    {v1::FLOAT8_E4M3FNUZ, "float8_e4m3fnuz", kFloat,    8,   "",    "F8_E4M3FNUZ", 3,  -7,    240,        kNanNegativeZero},
    {v1::FLOAT8_E5M2FNUZ, "float8_e5m2fnuz", kFloat,    8,   "",    "F8_E5M2FNUZ", 2,  -15,   57344,      kNanNegativeZero},
    {v1::FLOAT8_E8M0FNU,  "float8_e8m0fnu",  kFloat,    8,   "",    "F8_E8M0",     0,  -127,  0x1p127,    kNanAllOnes},
    {v1::FLOAT4_E2M1FN,   "float4_e2m1fn",   kFloat,    4,   "",    "F4",          1,  0,     6,          kNone},
    {v1::INT4,            "int4",            kSigned,   4,   "",    ""},
    {v1::INT8,            "int8",            kSigned,   8,   "i1",  "I8"},
    {v1::INT16,           "int16",           kSigned,   16,  "i2",  "I16"},
    {v1::INT32,           "int32",           kSigned,   32,  "i4",  "I32"},
    {v1::INT64,           "int64",           kSigned,   64,  "i8",  "I64"},
    {v1::UINT4,           "uint4",           kUnsigned, 4,   "",    ""},
    {v1::UINT8,           "uint8",           kUnsigned, 8,   "u1",  "U8"},
    {v1::UINT16,          "uint16",          kUnsigned, 16,  "u2",  "U16"},
    {v1::UINT32,          "uint32",          kUnsigned, 32,  "u4",  "U32"},
    {v1::UINT64,          "uint64",          kUnsigned, 64,  "u8",  "U64"},
    {v1::BOOL,            "bool",            kBool,     8,   "b1",  "BOOL"},
    {v1::COMPLEX64,       "complex64",       kComplex,  64,  "c8",  "C64",         0,  0,     0,          kNone, v1::FLOAT32},
    {v1::COMPLEX128,      "complex128",      kComplex,  128, "c16", "",            0,  0,     0,          kNone, v1::FLOAT64},
};

// There is no i8, u8 or f8, which NumPy takes for 8 bytes and Rust for 8 bits.
constexpr std::pair<absl::string_view, DType> kShortNames[] = {
    {"bf16", v1::BFLOAT16},
    {"fp16", v1::FLOAT16},           {"f16", v1::FLOAT16},        {"half", v1::FLOAT16},
    {"fp32", v1::FLOAT32},           {"f32", v1::FLOAT32},
    {"fp64", v1::FLOAT64},           {"f64", v1::FLOAT64},        {"double", v1::FLOAT64},
    {"fp8_e4m3", v1::FLOAT8_E4M3FN}, {"e4m3", v1::FLOAT8_E4M3FN},
    {"fp8_e5m2", v1::FLOAT8_E5M2},   {"e5m2", v1::FLOAT8_E5M2},
    {"e8m0", v1::FLOAT8_E8M0FNU},
    {"fp4", v1::FLOAT4_E2M1FN},      {"e2m1", v1::FLOAT4_E2M1FN},
    {"i16", v1::INT16},              {"i32", v1::INT32},          {"i64", v1::INT64},
    {"u16", v1::UINT16},             {"u32", v1::UINT32},         {"u64", v1::UINT64},
};
// clang-format on

}  // namespace

double DTypeInfo::min_finite() const {
  return is_exponent_only() ? min_positive() : -max_finite;
}

double DTypeInfo::min_positive() const {
  return std::ldexp(1.0, min_exponent - mantissa_bits);
}

absl::int128 DTypeInfo::min_integer() const {
  return kind == kSigned ? -max_integer() - 1 : 0;
}

absl::int128 DTypeInfo::max_integer() const {
  if (kind == kBool) return 1;
  return (absl::int128{1} << (bits - (kind == kSigned ? 1 : 0))) - 1;
}

absl::Span<const DTypeInfo> AllDTypes() { return kDTypes; }

const DTypeInfo* FindDType(int number) {
  for (const DTypeInfo& info : kDTypes) {
    if (info.dtype == number) return &info;
  }
  return nullptr;
}

const DTypeInfo& InfoOf(DType dtype) { return *FindDType(dtype); }

const DTypeInfo& PartOf(const DTypeInfo& type) {
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): a table's row.
  return type.is_real() ? type : InfoOf(type.part);
}

std::string DTypeNames() {
  std::string names;
  for (const DTypeInfo& info : kDTypes) {
    absl::StrAppend(&names, names.empty() ? "" : ", ", info.name);
  }
  return names;
}

absl::StatusOr<DType> ParseDType(absl::string_view name) {
  for (const DTypeInfo& info : kDTypes) {
    if (absl::EqualsIgnoreCase(name, info.name)) return info.dtype;
  }
  for (const auto& [short_name, dtype] : kShortNames) {
    if (absl::EqualsIgnoreCase(name, short_name)) return dtype;
  }
  return Invalid("dtype ", Quote(name), " is unknown; use one of ",
                 DTypeNames());
}

}  // namespace tensorwell
