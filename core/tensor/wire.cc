#include "core/tensor/wire.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "core/base/float_environment.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/tensor/element.h"

namespace tensorwell {
namespace {

absl::StatusOr<uint64_t> EncodeListed(double value, const DTypeInfo& type) {
  if (const auto bits = EncodeFloatIfItFits(value, type)) return *bits;
  return Invalid(FormatDouble(value), " does not fit ", type.name,
                 "; use a wider dtype");
}

absl::StatusOr<uint64_t> EncodeListed(absl::int128 value,
                                      const DTypeInfo& type) {
  if (value >= type.min_integer() && value <= type.max_integer()) {
    return absl::Int128Low64(value);
  }
  return Invalid(FormatInteger(value), " does not fit ", type.name,
                 "; use a wider dtype");
}

template <typename Value>
absl::Status ConvertList(const google::protobuf::RepeatedField<Value>& list,
                         absl::string_view field, const DTypeInfo& type,
                         std::string& raw) {
  // A list holds the parts of complex elements one after another.
  if (!type.is_real()) return ConvertList(list, field, InfoOf(type.part), raw);
  constexpr bool kFloatList = std::is_floating_point_v<Value>;
  using Wide = std::conditional_t<kFloatList, double, absl::int128>;
  if (list.empty()) return absl::OkStatus();
  if (kFloatList != type.is_float()) {
    return Invalid(
        field, " cannot hold ", type.name, " elements; use ",
        type.is_float() ? "floats or doubles" : "ints, uints or bools");
  }
  const DefaultFloatEnvironment environment;
  raw.resize(static_cast<size_t>(list.size()) * type.size);
  auto* out = reinterpret_cast<std::byte*>(raw.data());
  for (int i = 0; i < list.size(); ++i, out += type.size) {
    const absl::StatusOr<uint64_t> bits = EncodeListed(Wide{list[i]}, type);
    if (!bits.ok()) {
      return InContext(absl::StrCat(field, "[", i, "]"), bits.status());
    }
    StoreBits(*bits, type, out);
  }
  return absl::OkStatus();
}

absl::Span<const std::byte> AsBytes(const std::string& text) {
  return {reinterpret_cast<const std::byte*>(text.data()), text.size()};
}

}  // namespace

absl::StatusOr<DType> DTypeOf(const v1::Tensor& tensor) {
  if (FindDType(tensor.dtype()) != nullptr) return tensor.dtype();
  if (tensor.dtype() != v1::DTYPE_UNSPECIFIED) {
    return Invalid("dtype ", static_cast<int>(tensor.dtype()), " is unknown");
  }
  if (!tensor.data().empty()) {
    return Invalid("data needs a dtype, such as FLOAT32");
  }
  if (tensor.floats_size() > 0) return v1::FLOAT32;
  if (tensor.ints_size() > 0) return v1::INT64;
  if (tensor.uints_size() > 0) return v1::UINT64;
  if (tensor.bools_size() > 0) return v1::BOOL;
  return v1::FLOAT64;
}

absl::Status CheckRawElements(absl::Span<const std::byte> raw,
                              const DTypeInfo& type) {
  if (raw.size() % type.size != 0) {
    return Invalid("data has ", raw.size(),
                   " bytes, which is not a whole number of ", type.size,
                   "-byte ", type.name, " elements");
  }
  const auto is_too_wide = [&type](std::byte byte) {
    return static_cast<unsigned char>(byte) >> type.bits != 0;
  };
  if (type.bits < 8 && std::ranges::any_of(raw, is_too_wide)) {
    return Invalid("data of ", type.name,
                   " has a byte per element, whose upper ", 8 - type.bits,
                   " bits must be 0; is it packed?");
  }
  return absl::OkStatus();
}

absl::StatusOr<absl::Span<const std::byte>> RawElements(
    const v1::Tensor& tensor, const DTypeInfo& type, std::string& storage) {
  int sources = tensor.data().empty() ? 0 : 1;
  for (const int size :
       {tensor.floats_size(), tensor.doubles_size(), tensor.ints_size(),
        tensor.uints_size(), tensor.bools_size()}) {
    if (size > 0) ++sources;
  }
  if (sources > 1) {
    return Invalid(
        "elements are given in more than one field; use just one of data, "
        "floats, doubles, ints, uints and bools");
  }
  TW_RETURN_IF_ERROR(ConvertList(tensor.floats(), "floats", type, storage));
  TW_RETURN_IF_ERROR(ConvertList(tensor.doubles(), "doubles", type, storage));
  TW_RETURN_IF_ERROR(ConvertList(tensor.ints(), "ints", type, storage));
  TW_RETURN_IF_ERROR(ConvertList(tensor.uints(), "uints", type, storage));
  TW_RETURN_IF_ERROR(ConvertList(tensor.bools(), "bools", type, storage));
  const std::string& raw =
      sources == 0 || !tensor.data().empty() ? tensor.data() : storage;
  TW_RETURN_IF_ERROR(CheckRawElements(AsBytes(raw), type));
  return AsBytes(raw);
}

void AppendReadable(absl::Span<const std::byte> elements, const DTypeInfo& type,
                    v1::Tensor& tensor) {
  if (!type.is_real())
    return AppendReadable(elements, InfoOf(type.part), tensor);
  const DefaultFloatEnvironment environment;
  for (size_t at = 0; at < elements.size(); at += type.size) {
    const std::byte* element = &elements[at];
    const uint64_t bits = LoadBits(element, type);
    if (type.is_float() && type.bits == 64) {
      tensor.add_doubles(DecodeFloat(bits, type));
    } else if (type.is_float()) {
      tensor.add_floats(static_cast<float>(DecodeFloat(bits, type)));
    } else if (type.kind == DTypeInfo::kSigned) {
      tensor.add_ints(static_cast<int64_t>(LoadInteger(element, type)));
    } else if (type.kind == DTypeInfo::kUnsigned) {
      tensor.add_uints(bits);
    } else {
      tensor.add_bools(bits != 0);
    }
  }
}

}  // namespace tensorwell
