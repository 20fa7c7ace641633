#include "client/models/onnx/external_data.h"

#include <algorithm>

#include "client/formats/onnx_tensor.h"
#include "client/io/output.h"
#include "client/models/file_names.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell::onnx_graph {
namespace {

// ONNX asks for page alignment, so that a runtime can map a large tensor.
int64_t Aligned(int64_t offset, int64_t length) {
  const int64_t alignment = length >= int64_t{1} << 20 ? 4096 : 64;
  return (offset + alignment - 1) / alignment * alignment;
}

// Hands on zeros, and refuses anything else.
class ZerosOnly final : public ByteSink {
 public:
  explicit ZerosOnly(ByteSink& out) : out_(out) {}

  absl::Status Write(absl::Span<const std::byte> bytes) override {
    if (std::ranges::count(bytes, std::byte{0}) == std::ssize(bytes))
      return out_.Write(bytes);
    return Invalid(
        "it also holds bytes of no tensor of this model, which may be ",
        "old weights or another model's; give -o another name");
  }

 private:
  ByteSink& out_;
};

}  // namespace

absl::StatusOr<ExternalData> ExternalData::Find(const Graph& graph,
                                                const std::string& path) {
  ExternalData data;
  data.model_path_ = path;
  for (const StoredTensor& stored : graph.stored())
    TW_RETURN_IF_ERROR(InTensor(stored.name, data.Add(*stored.tensor)));
  for (auto& [location, pieces] : data.files_) {
    std::ranges::stable_sort(pieces, {}, [](const Piece& piece) {
      return std::pair(piece.offset, piece.length > 0);
    });
  }
  return data;
}

absl::Status ExternalData::Add(onnx::TensorProto& tensor) {
  TW_ASSIGN_OR_RETURN(const auto place, ExternalDataOf(tensor));
  if (!place) return absl::OkStatus();
  TW_ASSIGN_OR_RETURN(const SharedSource bytes,
                      OpenExternalData(tensor, model_path_));
  files_[place->location].push_back({&tensor, place->offset, bytes->size()});
  return absl::OkStatus();
}

absl::Status ExternalData::WritePiece(const Piece& piece, Writer write,
                                      ByteSink& out) const {
  TW_ASSIGN_OR_RETURN(const SharedSource old_bytes,
                      OpenExternalData(*piece.tensor, model_path_));
  return ProduceExactly(
      piece.length,
      [&](ByteSink& to) { return write(*piece.tensor, *old_bytes, to); }, out);
}

// Other bytes than the tensors' could be neither kept, since real weights would
// survive, nor dropped, since another model may need them.
absl::Status ExternalData::RewriteFile(const std::string& location,
                                       Writer write, ByteSink& out) const {
  TW_ASSIGN_OR_RETURN(const SharedSource file,
                      OpenFile(FolderOf(model_path_) + "/" + location));
  int64_t end = 0;
  const auto pad_to = [&](int64_t offset) -> absl::Status {
    if (offset < end)
      return Invalid("several tensors share its bytes; give -o another name");
    TW_ASSIGN_OR_RETURN(const SharedSource gap,
                        PartOf(file, end, offset - end));
    ZerosOnly padding(out);
    return CopyBytes(*gap, padding);
  };
  for (const Piece& piece : files_.at(location)) {
    TW_RETURN_IF_ERROR(pad_to(piece.offset));
    TW_RETURN_IF_ERROR(WritePiece(piece, write, out));
    end = piece.offset + piece.length;
  }
  return pad_to(file->size());
}

std::string ExternalData::UnusedLocation(const std::string& output) const {
  for (int attempt = 1;; ++attempt) {
    std::string location =
        absl::StrCat(BaseNameOf(output),
                     attempt == 1 ? "" : absl::StrCat(".", attempt), ".data");
    const auto is_input = [&](const auto& file) {
      return IsSameFile(FolderOf(model_path_) + "/" + file.first,
                        FolderOf(output) + "/" + location);
    };
    if (std::ranges::none_of(files_, is_input)) {
      return location;
    }
  }
}

absl::Status ExternalData::Move(const std::string& output, Writer write,
                                OutputFolder& folder) {
  // A link to the model is another name, and the old name must keep its data.
  const bool in_place = IsSameFile(FolderOf(output), FolderOf(model_path_)) &&
                        BaseNameOf(output) == BaseNameOf(model_path_);
  if (in_place) {
    for (const auto& file : files_) {
      const absl::Status status = AddFile(
          folder, file.first,
          [&](ByteSink& out) { return RewriteFile(file.first, write, out); });
      TW_RETURN_IF_ERROR(InContext("rewriting " + Quote(file.first), status));
    }
    return absl::OkStatus();
  }
  const std::string location = UnusedLocation(output);
  return AddFile(folder, location, [&](ByteSink& out) -> absl::Status {
    int64_t end = 0;
    for (const auto& [old_location, pieces] : files_) {
      for (const Piece& piece : pieces) {
        const int64_t offset = Aligned(end, piece.length);
        TW_RETURN_IF_ERROR(out.Write(std::vector<std::byte>(offset - end)));
        TW_RETURN_IF_ERROR(WritePiece(piece, write, out));
        SetExternalData({location, offset, piece.length}, *piece.tensor);
        end = offset + piece.length;
      }
    }
    return absl::OkStatus();
  });
}

}  // namespace tensorwell::onnx_graph
