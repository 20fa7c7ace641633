#include "core/tensor/dtype.h"

#include <cfloat>
#include <string>

#include "absl/strings/match.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

using enum DTypeInfo::Kind;

constexpr DTypeInfo kDTypes[] = {
    {v1::FLOAT32, "float32", 4, kFloat, 23, -126, FLT_MAX, true},
    {v1::FLOAT64, "float64", 8, kFloat, 52, -1022, DBL_MAX, true},
    {v1::FLOAT16, "float16", 2, kFloat, 10, -14, 65504, true},
    {v1::BFLOAT16, "bfloat16", 2, kFloat, 7, -126, 0x1.FEp127, true},
    {v1::FLOAT8_E4M3FN, "float8_e4m3fn", 1, kFloat, 3, -6, 448, false},
    {v1::FLOAT8_E5M2, "float8_e5m2", 1, kFloat, 2, -14, 57344, true},
    {v1::INT8, "int8", 1, kSigned},
    {v1::INT16, "int16", 2, kSigned},
    {v1::INT32, "int32", 4, kSigned},
    {v1::INT64, "int64", 8, kSigned},
    {v1::UINT8, "uint8", 1, kUnsigned},
    {v1::UINT16, "uint16", 2, kUnsigned},
    {v1::UINT32, "uint32", 4, kUnsigned},
    {v1::UINT64, "uint64", 8, kUnsigned},
    {v1::BOOL, "bool", 1, kBool},
};

}  // namespace

absl::int128 DTypeInfo::min_integer() const {
  return kind == kSigned ? -max_integer() - 1 : 0;
}

absl::int128 DTypeInfo::max_integer() const {
  if (kind == kBool) return 1;
  return (absl::int128{1} << (8 * size - (kind == kSigned ? 1 : 0))) - 1;
}

absl::Span<const DTypeInfo> AllDTypes() { return kDTypes; }

const DTypeInfo* FindDType(int number) {
  for (const DTypeInfo& info : kDTypes) {
    if (info.dtype == number) return &info;
  }
  return nullptr;
}

const DTypeInfo& InfoOf(DType dtype) { return *FindDType(dtype); }

absl::StatusOr<DType> ParseDType(absl::string_view name) {
  std::string known;
  for (const DTypeInfo& info : kDTypes) {
    if (absl::EqualsIgnoreCase(name, info.name)) return info.dtype;
    absl::StrAppend(&known, known.empty() ? "" : ", ", info.name);
  }
  return Invalid("dtype ", Quote(name), " is unknown; use one of ", known);
}

}  // namespace tensorwell
