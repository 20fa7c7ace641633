// The table of file formats. Code outside it asks a format's codec what it can
// do, and never tests which format it has.
#ifndef TENSORWELL_CLIENT_FORMATS_FORMAT_H_
#define TENSORWELL_CLIENT_FORMATS_FORMAT_H_

#include <array>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/formats/box.h"
#include "client/formats/collection.h"
#include "client/formats/tensor.h"

namespace tensorwell {

enum class Format {
  kText,     // As NumPy prints an array, with every element.
  kPreview,  // The same, but only the corners of a large one. It has no name.
  kRaw,
  kNpy,
  kNpz,
  kSafetensors,
  kOnnxTensor,
  kJson,
  kCsv,
  kTsv,
  kMatrixMarket,
  kGguf,
};

// A row of the table. A function that is null is something the format cannot
// do. Whatever a codec reads can then be read in any order.
struct Codec {
  // What a command writes in this format when it has more to tell than one
  // tensor, as `det` has.
  enum class Report { kNone, kTable, kJson };

  using ArchiveReader =
      absl::StatusOr<std::unique_ptr<Archive>> (*)(SharedSource);

  Format format;
  absl::string_view name;
  std::array<absl::string_view, 2> extensions = {};  // The usual one first.

  // Whether a file that begins with `start` has this format.
  bool (*recognizes)(absl::string_view start) = nullptr;
  // Its name often stands for other formats, as in "m.txt", so a file's first
  // bytes overrule it.
  bool is_vague = false;
  // A file says nothing of its dtype, not even by how its numbers are written.
  bool needs_dtype = false;
  Report report = Report::kNone;

  // The size of the file that begins with `start`, if that tells it and if its
  // elements are stored in the order in which they are read.
  std::optional<int64_t> (*declared_size)(ByteSource& start,
                                          const ReadHints&) = nullptr;

  // A file of one tensor. A writer refuses what the format cannot hold before
  // it asks for elements.
  absl::StatusOr<TensorReader> (*read)(const SharedSource&,
                                       const ReadHints&) = nullptr;
  absl::Status (*write)(const TensorInfo&, ElementProducer,
                        ByteSink&) = nullptr;
  // For a format that leaves elements out: seeks to those that it shows.
  absl::Status (*write_excerpt)(const TensorInfo&, BoxProducer,
                                ByteSink&) = nullptr;
  // For text: the shape that a tensor has when it is written and read back.
  Shape (*shape_in_text)(ShapeView) = nullptr;

  // A file of several named tensors.
  ArchiveReader read_archive = nullptr;
  absl::Status (*write_archive)(absl::Span<const TensorInfo>, const Metadata&,
                                IndexedProducer, ByteSink&) = nullptr;
  // The same from a file that may end after its header. No tensor of that
  // archive can be opened, or kept by a rewrite.
  ArchiveReader read_header = nullptr;

  bool is_archive() const { return read_archive != nullptr; }
  bool stores_dtype() const { return !needs_dtype && !shape_in_text; }
  bool leaves_elements_out() const { return write_excerpt != nullptr; }
};

absl::Span<const Codec> AllCodecs();

const Codec& CodecOf(Format format);

// Reads a format's name, or one of its extensions, in any letter case.
absl::StatusOr<Format> ParseFormat(absl::string_view name);

inline absl::string_view NameOf(Format format) { return CodecOf(format).name; }

// "text, raw, npy, ...", for help and messages.
std::string FormatNames();

// The usual extension, with its dot. kText has none.
inline absl::string_view ExtensionOf(Format format) {
  return CodecOf(format).extensions[0];
}

// The format that the extension of `path` stands for, in any letter case. A
// .gz after the extension does not count.
std::optional<Format> FormatOfPath(absl::string_view path);

// The format `named` by the extension or the user or, if that is missing or
// vague, the one that recognizes `file`. What none recognizes is a table.
absl::StatusOr<Format> ChooseInputFormat(std::optional<Format> named,
                                         ByteSource& file);

// The format called `name` or, if that is empty, the format of `path`. "-" and
// devices take kPreview; any other path without a known extension is refused.
absl::StatusOr<Format> ChooseOutputFormat(const std::string& path,
                                          absl::string_view name);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_FORMATS_FORMAT_H_
