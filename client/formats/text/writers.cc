#include "client/formats/text/writers.h"

#include <cmath>
#include <memory>
#include <string>

#include "absl/functional/function_ref.h"
#include "client/formats/box.h"
#include "client/formats/element_order.h"
#include "client/formats/element_text.h"
#include "client/io/callbacks.h"
#include "client/io/scratch.h"
#include "core/base/status.h"
#include "core/tensor/element.h"

namespace tensorwell {
namespace {

// Appends the text of the next element, with what follows it.
using Speller = absl::FunctionRef<void(const std::byte*, std::string&)>;

absl::Status Flush(std::string& text, ByteSink& out, int64_t at_least = 0) {
  if (std::ssize(text) < at_least) return absl::OkStatus();
  absl::Status status = out.Write(AsBytes(text));
  text.clear();
  return status;
}

absl::Status WriteSpelled(std::string text, const TensorInfo& info,
                          ElementProducer produce, Speller spell,
                          ByteSink& out) {
  TW_ASSIGN_OR_RETURN(const int64_t byte_size, ByteSizeOf(info));
  const size_t size = InfoOf(info.dtype).size;
  CallbackSink sink([&](absl::Span<const std::byte> bytes) -> absl::Status {
    for (size_t at = 0; at + size <= bytes.size(); at += size) {
      spell(&bytes[at], text);
      TW_RETURN_IF_ERROR(Flush(text, out, kStreamChunkBytes));
    }
    return absl::OkStatus();
  });
  TW_RETURN_IF_ERROR(ProduceExactly(byte_size, produce, sink));
  return Flush(text, out);
}

void AppendJsonElement(const std::byte* element, const DTypeInfo& type,
                       std::string& text) {
  const uint64_t bits = LoadBits(element, type);
  const double value = type.is_float() ? DecodeFloat(bits, type) : 0;
  if (type.kind == DTypeInfo::kBool) {
    text += bits != 0 ? "true" : "false";
  } else if (!std::isfinite(value)) {
    absl::StrAppend(&text, "\"", NonFiniteName(value), "\"");
  } else {
    AppendElement(element, type, text);
  }
}

// Appends the brackets and comma that follow the item at `position`, and moves
// on. Returns false after the last item.
bool AppendJsonSeparator(Shape& position, ShapeView shape, std::string& text) {
  const bool more = Advance(position, shape);
  size_t closed = 0;
  while (closed < position.size() &&
         position[position.size() - 1 - closed] == 0)
    ++closed;
  text.append(closed, ']');
  if (!more) {
    text += '\n';
  } else if (closed == 0) {
    text += ", ";
  } else {
    text.append(",\n")
        .append(position.size() - closed, ' ')
        .append(closed, '[');
  }
  return more;
}

// An empty list in each place that the axes before the first empty one make.
absl::Status WriteEmptyJson(ShapeView shape, ByteSink& out) {
  Shape position;
  while (shape[position.size()] != 0) position.push_back(0);
  std::string text(position.size(), '[');
  do {
    TW_RETURN_IF_ERROR(Flush(text, out, kStreamChunkBytes));
    text += "[]";
  } while (AppendJsonSeparator(position, shape, text));
  return Flush(text, out);
}

absl::Status CheckIsReal(const TensorInfo& info, absl::string_view format) {
  const DTypeInfo& type = InfoOf(info.dtype);
  if (type.is_real()) return absl::OkStatus();
  return Invalid(format, " has no complex numbers, so it cannot hold ",
                 type.name, "; write .npy or .mtx instead");
}

absl::Status WriteRows(std::string heading, int64_t columns, char separator,
                       const TensorInfo& info, ElementProducer produce,
                       ByteSink& out) {
  int64_t written = 0;
  const auto spell = [&](const std::byte* element, std::string& text) {
    if (info.dtype == v1::BOOL) {
      text += *element == std::byte{0} ? '0' : '1';
    } else {
      AppendElement(element, InfoOf(info.dtype), text);
    }
    text += ++written % columns == 0 ? '\n' : separator;
  };
  return WriteSpelled(std::move(heading), info, produce, spell, out);
}

}  // namespace

absl::Status WriteJson(const TensorInfo& info, ElementProducer produce,
                       ByteSink& out) {
  TW_ASSIGN_OR_RETURN(const int64_t byte_size, ByteSizeOf(info));
  TW_RETURN_IF_ERROR(CheckIsReal(info, "JSON"));
  if (byte_size == 0) {
    TW_RETURN_IF_ERROR(ProduceExactly(0, produce, out));
    return WriteEmptyJson(info.shape, out);
  }
  const DTypeInfo& type = InfoOf(info.dtype);
  Shape position(info.shape.size(), 0);
  const auto spell = [&](const std::byte* element, std::string& text) {
    AppendJsonElement(element, type, text);
    AppendJsonSeparator(position, info.shape, text);
  };
  return WriteSpelled(std::string(position.size(), '['), info, produce, spell,
                      out);
}

template <char kSeparator>
absl::Status WriteTable(const TensorInfo& info, ElementProducer produce,
                        ByteSink& out) {
  TW_RETURN_IF_ERROR(CheckIsReal(info, "a table"));
  const int64_t columns = info.shape.size() < 2 ? 1 : info.shape.back();
  return WriteRows("", columns, kSeparator, info, produce, out);
}
template absl::Status WriteTable<','>(const TensorInfo&, ElementProducer,
                                      ByteSink&);
template absl::Status WriteTable<'\t'>(const TensorInfo&, ElementProducer,
                                       ByteSink&);

absl::Status WriteMatrixMarket(const TensorInfo& info, ElementProducer produce,
                               ByteSink& out) {
  TW_ASSIGN_OR_RETURN(const int64_t byte_size, ByteSizeOf(info));
  if (info.shape.size() != 2) {
    return Invalid("Matrix Market holds one matrix, not shape ",
                   FormatShape(info.shape), "; write .npy instead");
  }
  auto rows = std::make_shared<Scratch>();
  TW_RETURN_IF_ERROR(ProduceExactly(byte_size, produce, *rows));
  // The rows of a matrix are the columns of its transpose.
  TW_ASSIGN_OR_RETURN(
      const TensorReader stored,
      TensorReader::Create({"", info.dtype, {info.shape[1], info.shape[0]}},
                           std::move(rows)));
  TW_ASSIGN_OR_RETURN(const TensorReader transpose, FromColumnMajor(stored));
  // A line holds the parts of one element.
  const DTypeInfo& type = stored.type();
  return WriteRows(
      absl::StrCat("%%MatrixMarket matrix array ",
                   !type.is_real()   ? "complex"
                   : type.is_float() ? "real"
                                     : "integer",
                   " general\n", info.shape[0], " ", info.shape[1], "\n"),
      type.parts(), ' ',
      {"", PartOf(type).dtype, {stored.size(), type.parts()}},
      [&](ByteSink& sink) { return CopyBytes(transpose.elements(), sink); },
      out);
}

}  // namespace tensorwell
