#include "client/models/onnx/external_data.h"

#include <algorithm>

#include "client/formats/onnx_tensor.h"
#include "client/io/output.h"
#include "client/models/file_names.h"
#include "client/models/onnx/model_proto.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

// ONNX asks for page alignment, so that a runtime can map a large tensor.
int64_t Aligned(int64_t offset, int64_t length) {
  const int64_t alignment = length >= int64_t{1} << 20 ? 4096 : 64;
  return (offset + alignment - 1) / alignment * alignment;
}

// Writes the bytes [from, to) that belong to no tensor: those of `old_file`,
// which another model may share, or else zeros.
absl::Status WriteGap(const SharedSource& old_file, int64_t from, int64_t to,
                      ByteSink& out) {
  if (old_file == nullptr) return out.Write(std::vector<std::byte>(to - from));
  TW_ASSIGN_OR_RETURN(const SharedSource gap,
                      PartOf(old_file, from, to - from));
  return CopyBytes(*gap, out);
}

}  // namespace

absl::StatusOr<ExternalData> ExternalData::Find(onnx::ModelProto& model,
                                                const std::string& path) {
  ExternalData data;
  data.model_path_ = path;
  for (const StoredTensor& stored : StoredTensorsOf(model)) {
    if (const absl::Status status = data.Add(*stored.proto); !status.ok()) {
      return InTensor(stored.proto->name(), status);
    }
  }
  std::stable_sort(data.pieces_.begin(), data.pieces_.end(),
                   [](const Piece& a, const Piece& b) {
                     return std::pair(a.offset, a.length > 0) <
                            std::pair(b.offset, b.length > 0);
                   });
  return data;
}

absl::Status ExternalData::Add(onnx::TensorProto& tensor) {
  TW_ASSIGN_OR_RETURN(const auto place, ExternalDataOf(tensor));
  if (!place) return absl::OkStatus();
  TW_ASSIGN_OR_RETURN(const SharedSource bytes,
                      OpenExternalData(tensor, model_path_));
  locations_.insert(place->location);
  pieces_.push_back({&tensor, place->offset, bytes->size()});
  return absl::OkStatus();
}

bool ExternalData::IsOneDisjointFile() const {
  const auto overlap = [](const Piece& a, const Piece& b) {
    return a.offset + a.length > b.offset;
  };
  return locations_.size() == 1 &&
         std::adjacent_find(pieces_.begin(), pieces_.end(), overlap) ==
             pieces_.end();
}

std::string ExternalData::UnusedLocation(const std::string& output) const {
  for (int attempt = 1;; ++attempt) {
    std::string location =
        absl::StrCat(BaseNameOf(output),
                     attempt == 1 ? "" : absl::StrCat(".", attempt), ".data");
    const auto is_input = [&](const std::string& used) {
      return IsSameFile(FolderOf(model_path_) + "/" + used,
                        FolderOf(output) + "/" + location);
    };
    if (std::none_of(locations_.begin(), locations_.end(), is_input)) {
      return location;
    }
  }
}

absl::Status ExternalData::Move(const std::string& output, Writer write,
                                OutputFolder& folder, Notes& notes) {
  // A link to the model is another name, and the old name must keep its data.
  const bool in_place = IsSameFile(FolderOf(output), FolderOf(model_path_)) &&
                        BaseNameOf(output) == BaseNameOf(model_path_);
  // The old model can read new data that has the old offsets.
  const bool keep_offsets = in_place && IsOneDisjointFile();
  const std::string location =
      keep_offsets ? *locations_.begin() : UnusedLocation(output);
  if (in_place && !keep_offsets) {
    notes.push_back(absl::StrCat("the model's data is now in ", Quote(location),
                                 "; its old files, such as ",
                                 Quote(*locations_.begin()),
                                 ", can be removed"));
  }
  SharedSource old_file;
  if (keep_offsets) {
    TW_ASSIGN_OR_RETURN(old_file,
                        OpenFile(FolderOf(model_path_) + "/" + location));
  }
  return AddFile(folder, location, [&](ByteSink& out) -> absl::Status {
    int64_t end = 0;
    for (const Piece& piece : pieces_) {
      const int64_t offset =
          keep_offsets ? piece.offset : Aligned(end, piece.length);
      TW_RETURN_IF_ERROR(WriteGap(old_file, end, offset, out));
      TW_ASSIGN_OR_RETURN(const SharedSource old_bytes,
                          OpenExternalData(*piece.tensor, model_path_));
      TW_RETURN_IF_ERROR(ProduceExactly(
          piece.length,
          [&](ByteSink& to) { return write(*piece.tensor, *old_bytes, to); },
          out));
      SetExternalData({location, offset, piece.length}, *piece.tensor);
      end = offset + piece.length;
    }
    return WriteGap(old_file, end, keep_offsets ? old_file->size() : end, out);
  });
}

}  // namespace tensorwell
