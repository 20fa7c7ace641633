#include "client/models/stored_tensors.h"

#include <filesystem>
#include <memory>
#include <utility>

#include "client/io/gzip.h"
#include "client/models/file_names.h"
#include "client/models/model.h"
#include "client/models/model_folder.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

using StoredTensors = std::vector<StoredTensor>;

StoredTensors MembersOf(const std::shared_ptr<Collection>& collection) {
  StoredTensors members;
  for (const TensorInfo& info : collection->tensors()) {
    // In their own dtype, quantised blocks are their bytes.
    const auto open = [collection, k = members.size(), dtype = info.dtype] {
      return collection->OpenAs(k, dtype);
    };
    members.push_back({info, open});
  }
  return members;
}

bool DescribesOneTensor(const Codec& codec) {
  return codec.stores_dtype() && !codec.is_archive();
}

// The files below `folder` that each describe one tensor, by their paths.
absl::StatusOr<StoredTensors> TensorFilesIn(const std::string& folder) {
  namespace fs = std::filesystem;
  TW_ASSIGN_OR_RETURN(const auto names, ListFiles(folder, true));
  StoredTensors tensors;
  for (const std::string& name : names) {
    const std::optional<Format> format = FormatOfPath(name);
    if (!format || !DescribesOneTensor(CodecOf(*format))) continue;
    const fs::path file = fs::path(folder) / name;
    const auto open = [file] { return OpenTensor(file); };
    TW_ASSIGN_OR_RETURN(const TensorReader reader, open());
    tensors.push_back({reader.info(), open});
    tensors.back().info.name =
        fs::path(WithoutGzipSuffix(name)).replace_extension();
  }
  return tensors;
}

absl::StatusOr<StoredTensors> AllTensorsAt(const std::string& path,
                                           const ReadOptions& options) {
  if (IsFolderOrModel(path)) {
    absl::StatusOr<std::unique_ptr<Model>> model = OpenModel(path);
    if (model.ok()) return MembersOf(*std::move(model));
    if (!IsFolder(path)) return model.status();
    TW_ASSIGN_OR_RETURN(StoredTensors files, TensorFilesIn(path));
    if (files.empty()) return model.status();
    return files;
  }
  TW_ASSIGN_OR_RETURN(const TensorFile file, TensorFile::Open(path, options));
  if (file.codec().is_archive() && options.dtype == v1::DTYPE_UNSPECIFIED) {
    TW_ASSIGN_OR_RETURN(std::unique_ptr<Archive> archive, file.ReadArchive());
    return MembersOf(std::move(archive));
  }
  TW_ASSIGN_OR_RETURN(TensorReader reader, file.Read(options));
  return StoredTensors{
      {reader.info(), [reader] { return TensorReader(reader); }}};
}

}  // namespace

absl::StatusOr<StoredTensors> ListStoredTensors(const std::string& path,
                                                const ReadOptions& options) {
  TW_ASSIGN_OR_RETURN(StoredTensors tensors, AllTensorsAt(path, options));
  if (!options.name) return tensors;
  std::erase_if(tensors, [&](const StoredTensor& tensor) {
    return tensor.info.name != *options.name;
  });
  if (!tensors.empty()) return tensors;
  return Invalid(Quote(path), " has no tensor ", Quote(*options.name));
}

absl::StatusOr<std::vector<std::string>> FilesLeftOut(
    const std::string& folder) {
  TW_ASSIGN_OR_RETURN(auto names, ListFiles(folder, true));
  const bool is_model = OpenModel(folder).ok();
  std::erase_if(names, [is_model](const std::string& name) {
    const std::optional<Format> format = FormatOfPath(name);
    if (!format) return !IsOnnxModel(name);
    const Codec& codec = CodecOf(*format);
    // A model's own files are its shards, and text such as its config.
    return is_model ? codec.read_header != nullptr || !codec.stores_dtype()
                    : DescribesOneTensor(codec);
  });
  return std::vector(names.begin(), names.end());
}

}  // namespace tensorwell
