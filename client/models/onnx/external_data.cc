#include "client/models/onnx/external_data.h"

#include <algorithm>
#include <filesystem>
#include <set>
#include <system_error>

#include "client/formats/onnx_tensor.h"
#include "client/io/output.h"
#include "client/models/file_names.h"
#include "client/models/model_folder.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell::onnx_graph {
namespace {

namespace fs = std::filesystem;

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

fs::path RealPath(const fs::path& path) {
  std::error_code unreadable;
  return fs::weakly_canonical(path, unreadable);
}

// The real paths of the files that hold the data of the model at `path`. None
// if it cannot be read.
std::set<fs::path> DataFilesOf(const std::string& path) {
  std::error_code absent;
  if (!fs::is_regular_file(path, absent)) return {};
  const absl::StatusOr<SharedSource> file = OpenFile(path);
  absl::StatusOr<onnx::ModelProto> model =
      file.ok() ? ParseModel(**file) : file.status();
  const auto graph =
      model.ok() ? Graph::Read(*model, std::nullopt) : model.status();
  if (!graph.ok()) return {};
  std::set<fs::path> files;
  for (const StoredTensor& stored : (*graph)->stored()) {
    if (const auto place =
            ExternalDataOf(*stored.tensor).value_or(std::nullopt))
      files.insert(RealPath(fs::path(FolderOf(path)) / place->location));
  }
  return files;
}

// The same for the models beside `path`, each with the name of one that reads
// it. A copy of a model, or an optimised one, shares the data of the original.
absl::StatusOr<std::map<fs::path, std::string>> DataFilesOfOthers(
    const std::string& path) {
  const fs::path folder = FolderOf(path);
  TW_ASSIGN_OR_RETURN(const auto names, ListFiles(folder, false));
  std::map<fs::path, std::string> readers;
  for (const std::string& name : names) {
    if (!IsOnnxModel(name) || name == BaseNameOf(path)) continue;
    for (const fs::path& file : DataFilesOf(folder / name))
      readers.emplace(file, name);
  }
  return readers;
}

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

// A file that exists is taken only from the model that `output` replaces.
absl::StatusOr<std::string> ExternalData::UnusedLocation(
    const std::string& output) const {
  std::set<fs::path> replaceable = DataFilesOf(output);
  if (!replaceable.empty()) {
    TW_ASSIGN_OR_RETURN(const auto others, DataFilesOfOthers(output));
    for (const auto& [file, reader] : others) replaceable.erase(file);
    for (const auto& [location, pieces] : files_)
      replaceable.erase(RealPath(fs::path(FolderOf(model_path_)) / location));
  }
  for (int attempt = 1;; ++attempt) {
    std::string location =
        absl::StrCat(BaseNameOf(output),
                     attempt == 1 ? "" : absl::StrCat(".", attempt), ".data");
    const fs::path file = fs::path(FolderOf(output)) / location;
    std::error_code absent;
    if (!fs::exists(file, absent) || replaceable.contains(RealPath(file)))
      return location;
  }
}

absl::Status ExternalData::RewriteInPlace(Writer write,
                                          OutputFolder& folder) const {
  TW_ASSIGN_OR_RETURN(const auto others, DataFilesOfOthers(model_path_));
  for (const auto& file : files_) {
    const std::string& location = file.first;
    const auto other =
        others.find(RealPath(fs::path(FolderOf(model_path_)) / location));
    const absl::Status status =
        other != others.end()
            ? Invalid(Quote(other->second), " reads it too, and would lose ",
                      "its weights; give -o another name")
            : AddFile(folder, location, [&](ByteSink& out) {
                return RewriteFile(location, write, out);
              });
    TW_RETURN_IF_ERROR(InContext("rewriting " + Quote(location), status));
  }
  return absl::OkStatus();
}

absl::Status ExternalData::Move(const std::string& output, Writer write,
                                OutputFolder& folder) {
  // A link to the model is another name, and the old name must keep its data.
  const bool in_place = IsSameFile(FolderOf(output), FolderOf(model_path_)) &&
                        BaseNameOf(output) == BaseNameOf(model_path_);
  if (in_place) return RewriteInPlace(write, folder);
  TW_ASSIGN_OR_RETURN(const std::string location, UnusedLocation(output));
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
