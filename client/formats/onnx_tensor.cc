#include "client/formats/onnx_tensor.h"

#include <google/protobuf/io/coded_stream.h>
#include <onnx/onnx_pb.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "absl/strings/numbers.h"
#include "client/formats/packing.h"
#include "client/io/errors.h"
#include "client/io/paths.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/tensor/element.h"

namespace tensorwell {
namespace {

using google::protobuf::RepeatedField;
using google::protobuf::io::CodedInputStream;
using google::protobuf::io::CodedOutputStream;
using onnx::TensorProto;

constexpr int64_t kMaxMessageBytes = std::numeric_limits<int32_t>::max();
constexpr int64_t kMaxVarintBytes = 10;

enum WireType { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };
constexpr uint32_t kRawDataTag =
    TensorProto::kRawDataFieldNumber << 3 | kDelimited;

template <typename Value>
std::string BytesOf(const RepeatedField<Value>& values) {
  if (values.empty()) return "";
  return {reinterpret_cast<const char*>(values.data()),
          values.size() * sizeof(Value)};
}

// Integers, or the bit patterns of floats, that are stored wider than they are.
template <typename Value>
absl::StatusOr<std::string> Narrow(const RepeatedField<Value>& values,
                                   const DTypeInfo& type) {
  const absl::int128 patterns = absl::int128{1} << 8 * type.size;
  const absl::int128 min = type.is_float() ? -patterns / 2 : type.min_integer();
  const absl::int128 max = type.is_float() ? patterns - 1 : type.max_integer();
  std::string bytes(static_cast<size_t>(values.size()) * type.size, '\0');
  std::byte* out = AsWritableBytes(bytes).data();
  for (const Value value : values) {
    if (value < min || value > max) {
      return Invalid("the value ", value, " does not fit ", type.name);
    }
    StoreBits(static_cast<uint64_t>(value), type, out);
    out += type.size;
  }
  return bytes;
}

absl::StatusOr<std::string> InlineData(const TensorProto& tensor,
                                       const DTypeInfo& type) {
  if (tensor.has_raw_data()) return tensor.raw_data();
  // Each number holds a byte, and so two elements.
  if (type.bits == 4) return Narrow(tensor.int32_data(), InfoOf(v1::UINT8));
  switch (PartOf(type).dtype) {
    case v1::FLOAT32:
      return BytesOf(tensor.float_data());
    case v1::FLOAT64:
      return BytesOf(tensor.double_data());
    case v1::INT64:
      return BytesOf(tensor.int64_data());
    case v1::UINT32:
    case v1::UINT64:
      return Narrow(tensor.uint64_data(), type);
    default:
      return Narrow(tensor.int32_data(), type);
  }
}

absl::StatusOr<TensorInfo> ReadableInfo(const TensorProto& tensor) {
  if (tensor.has_segment() || tensor.data_type() == TensorProto::UNDEFINED) {
    return Invalid("not a whole ONNX tensor; is it a sequence or a model?");
  }
  TW_ASSIGN_OR_RETURN(TensorInfo info, OnnxTensorInfo(tensor));
  if (info.dtype != v1::DTYPE_UNSPECIFIED) return info;
  const std::string name(onnx::TensorProto_DataType_Name(tensor.data_type()));
  return Invalid("ONNX element type ",
                 name.empty() ? absl::StrCat(tensor.data_type()) : name,
                 " is not supported");
}

bool IsExternal(const TensorProto& tensor) {
  return tensor.data_location() == TensorProto::EXTERNAL;
}

void ClearData(TensorProto& tensor) {
  tensor.clear_raw_data();
  tensor.clear_float_data();
  tensor.clear_double_data();
  tensor.clear_int32_data();
  tensor.clear_int64_data();
  tensor.clear_uint64_data();
  tensor.clear_string_data();
  tensor.clear_external_data();
  tensor.clear_data_location();
}

absl::Status NotAMessage() {
  return Invalid("not an ONNX tensor: its protobuf encoding is damaged");
}

// A field of an encoded message: `head` bytes of tag and varint, then `body`.
struct Field {
  uint32_t tag = 0;
  int64_t head = 0;
  int64_t body = 0;
};

absl::StatusOr<Field> ReadField(ByteSource& source, int64_t offset) {
  TW_ASSIGN_OR_RETURN(
      const std::string start,
      source.ReadString(offset,
                        std::min(2 * kMaxVarintBytes, source.size() - offset)));
  CodedInputStream input(reinterpret_cast<const uint8_t*>(start.data()),
                         static_cast<int>(start.size()));
  const uint32_t tag = input.ReadTag();
  const uint32_t type = tag & 7;
  uint64_t body = type == kFixed64 ? 8 : 4;
  if (type != kFixed64 && type != kFixed32) {
    if (tag == 0 || (type != kVarint && type != kDelimited) ||
        !input.ReadVarint64(&body)) {
      return NotAMessage();
    }
    if (type == kVarint) body = 0;
  }
  if (body > kMaxMessageBytes) return NotAMessage();
  const Field field = {tag, input.CurrentPosition(),
                       static_cast<int64_t>(body)};
  TW_RETURN_IF_ERROR(source.CheckRange(offset + field.head, field.body));
  return field;
}

}  // namespace

absl::StatusOr<TensorInfo> OnnxTensorInfo(const TensorProto& tensor) {
  const DTypeInfo* type = FindDType(tensor.data_type());
  TensorInfo info = {tensor.name(),
                     type != nullptr ? type->dtype : v1::DTYPE_UNSPECIFIED,
                     {tensor.dims().begin(), tensor.dims().end()}};
  TW_RETURN_IF_ERROR(ElementCount(info.shape).status());
  return info;
}

absl::StatusOr<std::optional<OnnxExternalData>> ExternalDataOf(
    const TensorProto& tensor) {
  if (!IsExternal(tensor)) return std::nullopt;
  OnnxExternalData data;
  for (const onnx::StringStringEntryProto& entry : tensor.external_data()) {
    if (entry.key() == "location") data.location = entry.value();
    if (entry.key() != "offset" && entry.key() != "length") continue;
    int64_t& number =
        entry.key() == "offset" ? data.offset : data.length.emplace();
    if (!absl::SimpleAtoi(entry.value(), &number) || number < 0) {
      return Invalid("external data: ", entry.key(), " ", Quote(entry.value()),
                     " is not a number of bytes");
    }
  }
  TW_RETURN_IF_ERROR(
      InContext("external data", CheckStaysInside(data.location)));
  return data;
}

absl::StatusOr<SharedSource> OpenExternalData(const TensorProto& tensor,
                                              const std::string& path) {
  TW_ASSIGN_OR_RETURN(const TensorInfo info, OnnxTensorInfo(tensor));
  TW_ASSIGN_OR_RETURN(const auto data, ExternalDataOf(tensor));
  if (!data) return Invalid("the tensor has no external data");
  TW_ASSIGN_OR_RETURN(const std::string data_path,
                      ResolveBeside(path, data->location));
  TW_ASSIGN_OR_RETURN(SharedSource file, OpenFile(data_path));
  const int64_t rest = file->size() - data->offset;
  const int64_t length =
      data->length.value_or(PackedSizeOf(info).value_or(rest));
  return NamingInput(data_path, PartOf(std::move(file), data->offset, length));
}

absl::StatusOr<TensorReader> ReadOnnxTensor(
    const TensorProto& tensor, const std::optional<std::string>& path) {
  TW_ASSIGN_OR_RETURN(TensorInfo info, ReadableInfo(tensor));
  if (!IsExternal(tensor)) {
    TW_ASSIGN_OR_RETURN(std::string data,
                        InlineData(tensor, InfoOf(info.dtype)));
    return ReadPacked(std::move(info), MemorySource(std::move(data)));
  }
  if (!path) return Invalid("a tensor with external data must be a file");
  TW_ASSIGN_OR_RETURN(SharedSource data, OpenExternalData(tensor, *path));
  return ReadPacked(std::move(info), std::move(data));
}

void SetRawData(std::string elements, TensorProto& tensor) {
  ClearData(tensor);
  tensor.set_raw_data(std::move(elements));
}

void SetExternalData(const OnnxExternalData& data, TensorProto& tensor) {
  ClearData(tensor);
  tensor.set_data_location(TensorProto::EXTERNAL);
  const auto add = [&tensor](const char* key, const absl::AlphaNum& value) {
    onnx::StringStringEntryProto& entry = *tensor.add_external_data();
    entry.set_key(key);
    entry.set_value(absl::StrCat(value));
  };
  add("location", data.location);
  add("offset", data.offset);
  if (data.length) add("length", *data.length);
}

absl::StatusOr<TensorReader> ReadOnnxTensorFile(const SharedSource& source,
                                                const ReadHints& hints) {
  std::string other_fields;
  SharedSource raw_data;
  for (int64_t offset = 0; offset < source->size();) {
    TW_ASSIGN_OR_RETURN(const Field field, ReadField(*source, offset));
    if (field.tag == kRawDataTag) {
      raw_data = *PartOf(source, offset + field.head, field.body);
    } else {
      TW_ASSIGN_OR_RETURN(const std::string bytes,
                          source->ReadString(offset, field.head + field.body));
      other_fields += bytes;
    }
    offset += field.head + field.body;
  }
  TensorProto tensor;
  if (!tensor.ParseFromString(other_fields)) return NotAMessage();
  if (raw_data == nullptr || IsExternal(tensor)) {
    return ReadOnnxTensor(tensor, hints.path);
  }
  TW_ASSIGN_OR_RETURN(TensorInfo info, ReadableInfo(tensor));
  return ReadPacked(std::move(info), std::move(raw_data));
}

absl::Status WriteOnnxTensorFile(const TensorInfo& info,
                                 ElementProducer produce, ByteSink& out) {
  TW_ASSIGN_OR_RETURN(const int64_t byte_size, PackedSizeOf(info));
  TensorProto tensor;
  tensor.mutable_dims()->Add(info.shape.begin(), info.shape.end());
  tensor.set_data_type(info.dtype);
  if (!info.name.empty()) tensor.set_name(info.name);
  std::string start = tensor.SerializeAsString();

  uint8_t head[2 * kMaxVarintBytes];
  start.append(head, CodedOutputStream::WriteVarint64ToArray(
                         byte_size, CodedOutputStream::WriteTagToArray(
                                        kRawDataTag, head)));
  if (byte_size > kMaxMessageBytes - std::ssize(start)) {
    return Invalid("an ONNX tensor file holds under 2 GiB, not ", byte_size,
                   " bytes; write .npy or .safetensors instead");
  }
  TW_RETURN_IF_ERROR(out.Write(AsBytes(start)));
  return WritePacked(info, produce, out);
}

}  // namespace tensorwell
