#include "client/formats/npy.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "client/formats/element_order.h"
#include "client/formats/packing.h"
#include "client/formats/text/pattern.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

constexpr absl::string_view kNpyMagic = "\x93NUMPY";
constexpr int64_t kLengthOffset = kNpyMagic.size() + 2;
constexpr size_t kAlignment = 64;
constexpr uint32_t kMaxNpyHeaderBytes = 1 << 20;

absl::string_view WithoutByteOrder(absl::string_view descr) {
  return descr.substr(
      !descr.empty() && absl::StrContains("<>|=", descr[0]) ? 1 : 0);
}

DType DTypeOfDescr(absl::string_view descr) {
  const absl::string_view code = WithoutByteOrder(descr);
  for (const DTypeInfo& type : AllDTypes()) {
    if (!code.empty() && code == type.npy_code) return type.dtype;
  }
  return v1::DTYPE_UNSPECIFIED;
}

// The header is a Python literal: {'descr': '<f4', 'shape': (2, 3), ...}.
bool ParseDictionary(absl::string_view text, NpyHeader& header) {
  // A list is the descr of a structured dtype, and the only one.
  static const Pattern kItem(
      R"(\s*['"](\w+)['"]\s*:\s*)"
      R"(('[^']*'|"[^"]*"|\[.*\]|\([^()]*\)|\w+)\s*(?:,\s*|$))");
  // Python 2 wrote long integers with an L.
  static const Pattern kExtent(R"(\s*(-?\d+)L?\s*(?:,\s*|$))");
  if (!absl::ConsumePrefix(&text, "{") || !absl::ConsumeSuffix(&text, "}"))
    return false;
  std::map<std::string, std::string> values;
  for (std::string key, value; kItem.Consume(text, &key, &value);) {
    if (!values.emplace(key, value).second) return false;
  }
  absl::string_view tuple = values["shape"];
  if (!absl::ConsumePrefix(&tuple, "(") || !absl::ConsumeSuffix(&tuple, ")"))
    return false;
  for (int64_t extent = 0; kExtent.Consume(tuple, &extent);)
    header.info.shape.push_back(extent);
  static const Pattern kString(R"(['"](.*)['"])");
  if (!kString.Matches(values["descr"], &header.descr))
    header.descr = values["descr"];
  header.info.dtype = DTypeOfDescr(header.descr);
  header.fortran_order = values["fortran_order"] == "True";
  return text.empty() && tuple.empty() && !header.descr.empty() &&
         values.size() == 3 &&
         (header.fortran_order || values["fortran_order"] == "False");
}

// The dtype of a file whose `descr` is none that NumPy shares with us.
absl::StatusOr<DType> DTypeOutsideNumPy(absl::string_view descr, DType hint) {
  const absl::string_view code = WithoutByteOrder(descr);
  // Of all the types of ml_dtypes, only this one is saved with a code of its
  // own.
  if (code == "f1") return v1::FLOAT8_E5M2;
  if (code == "O") {
    return Invalid(
        "an array of Python objects is a pickle, which is never "
        "read; save it with a numeric dtype");
  }
  std::vector<absl::string_view> in_numpy;
  std::vector<absl::string_view> of_that_size;
  for (const DTypeInfo& type : AllDTypes()) {
    if (!type.npy_code.empty()) {
      in_numpy.push_back(type.name);
    } else if (code == absl::StrCat("V", type.size)) {
      if (type.dtype == hint) return hint;
      of_that_size.push_back(type.name);
    }
  }
  if (of_that_size.empty()) {
    return Invalid("NumPy dtype ", Quote(descr),
                   " is not supported; use one of ",
                   absl::StrJoin(in_numpy, ", "));
  }
  return Invalid("NumPy dtype ", Quote(descr),
                 " does not say what its bytes are; if they are ",
                 absl::StrJoin(of_that_size, " or "),
                 ", say so with det's --input-dtype or the dtype of verify's "
                 "spec, or save them as safetensors");
}

absl::StatusOr<std::optional<NpyHeader>> ParseNpyHeader(ByteSource& source) {
  TW_ASSIGN_OR_RETURN(const std::string start, source.ReadStart(kLengthOffset));
  if (!StartsAsNpy(start)) return std::nullopt;
  TW_RETURN_IF_ERROR(source.CheckRange(0, kLengthOffset));
  const int version = static_cast<unsigned char>(start[kNpyMagic.size()]);
  if (version < 1 || version > 3) {
    return Invalid(".npy version ", version, " is unknown; 1 to 3 are read");
  }
  uint32_t length = 0;
  const int length_size = version == 1 ? 2 : 4;
  TW_RETURN_IF_ERROR(source.Read(
      kLengthOffset,
      absl::MakeSpan(reinterpret_cast<std::byte*>(&length), length_size)));
  if (length > kMaxNpyHeaderBytes) {
    return Invalid("the .npy header has ", length, " bytes; the limit is ",
                   kMaxNpyHeaderBytes);
  }
  TW_ASSIGN_OR_RETURN(const std::string text,
                      source.ReadString(kLengthOffset + length_size, length));

  NpyHeader header;
  header.data_offset = kLengthOffset + length_size + length;
  if (!ParseDictionary(absl::StripAsciiWhitespace(text), header)) {
    return Invalid("the .npy header ", Quote(absl::StripAsciiWhitespace(text)),
                   " is not a dictionary of descr, fortran_order and shape");
  }
  TW_RETURN_IF_ERROR(ElementCount(header.info.shape).status());
  return header;
}

}  // namespace

bool StartsAsNpy(absl::string_view start) {
  return absl::StartsWith(start, kNpyMagic);
}

absl::StatusOr<std::optional<NpyHeader>> ReadNpyHeader(ByteSource& source) {
  TW_ASSIGN_OR_RETURN(std::optional<NpyHeader> header, ParseNpyHeader(source));
  if (header && header->info.dtype != v1::DTYPE_UNSPECIFIED) {
    TW_RETURN_IF_ERROR(
        CheckByteSize(header->info, source.size() - header->data_offset));
  }
  return header;
}

std::optional<int64_t> DeclaredNpySize(ByteSource& start,
                                       const ReadHints& hints) {
  std::optional<NpyHeader> header =
      ParseNpyHeader(start).value_or(std::nullopt);
  if (!header || header->fortran_order) return std::nullopt;
  DType& dtype = header->info.dtype;
  if (dtype == v1::DTYPE_UNSPECIFIED)
    dtype = DTypeOutsideNumPy(header->descr, hints.dtype).value_or(dtype);
  const absl::StatusOr<int64_t> data = ByteSizeOf(header->info);
  int64_t size = 0;
  if (!data.ok() || __builtin_add_overflow(header->data_offset, *data, &size))
    return std::nullopt;
  return size;
}

absl::StatusOr<TensorReader> ReadNpy(const SharedSource& source,
                                     const ReadHints& hints) {
  TW_ASSIGN_OR_RETURN(std::optional<NpyHeader> found, ReadNpyHeader(*source));
  if (!found)
    return Invalid("not a .npy file: it does not begin with \\x93NUMPY");
  NpyHeader& header = *found;
  if (header.info.dtype == v1::DTYPE_UNSPECIFIED) {
    TW_ASSIGN_OR_RETURN(header.info.dtype,
                        DTypeOutsideNumPy(header.descr, hints.dtype));
  }
  TW_ASSIGN_OR_RETURN(
      SharedSource elements,
      PartOf(source, header.data_offset, source->size() - header.data_offset));
  if (header.descr.front() == '>') {
    elements = SwapBytes(elements, PartOf(InfoOf(header.info.dtype)).size);
  }
  if (const DTypeInfo& type = InfoOf(header.info.dtype);
      type.is_integer() && type.bits == 4) {
    // Arithmetic in ml_dtypes leaves anything in the upper bits.
    elements = LowNibbles(std::move(elements));
  }
  TW_ASSIGN_OR_RETURN(TensorReader stored,
                      TensorReader::Create(header.info, std::move(elements)));
  if (header.fortran_order) return FromColumnMajor(stored);
  return stored;
}

absl::StatusOr<std::string> EncodeNpyHeader(const TensorInfo& info) {
  TW_RETURN_IF_ERROR(ByteSizeOf(info).status());
  const DTypeInfo& type = InfoOf(info.dtype);
  if (type.npy_code.empty()) {
    return Invalid("NumPy's files cannot hold ", type.name, "; write ",
                   type.safetensors_name.empty() ? ".pb" : ".safetensors",
                   " instead");
  }
  std::string text = absl::StrCat(
      "{'descr': '", type.size == 1 ? "|" : "<", type.npy_code,
      "', 'fortran_order': False, 'shape': (", absl::StrJoin(info.shape, ", "),
      info.shape.size() == 1 ? "," : "", "), }");
  const size_t unpadded = kLengthOffset + 2 + text.size() + 1;
  text.append((kAlignment - unpadded % kAlignment) % kAlignment, ' ');
  text += '\n';
  // No shape of kMaxRank axes outgrows the 16-bit length of version 1.0.
  const std::string version_and_length = {1, 0, static_cast<char>(text.size()),
                                          static_cast<char>(text.size() >> 8)};
  return absl::StrCat(kNpyMagic, version_and_length, text);
}

absl::Status WriteNpy(const TensorInfo& info, ElementProducer produce,
                      ByteSink& out) {
  TW_ASSIGN_OR_RETURN(const std::string header, EncodeNpyHeader(info));
  TW_RETURN_IF_ERROR(out.Write(AsBytes(header)));
  return ProduceExactly(*ByteSizeOf(info), produce, out);
}

}  // namespace tensorwell
