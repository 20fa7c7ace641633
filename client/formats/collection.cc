#include "client/formats/collection.h"

#include <filesystem>
#include <set>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "client/formats/errors.h"
#include "client/formats/npy.h"
#include "client/formats/npz.h"
#include "client/formats/output.h"
#include "client/formats/paths.h"
#include "client/formats/safetensors.h"
#include "client/formats/tensor_file.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

namespace fs = std::filesystem;

class NpyFolder final : public Collection {
 public:
  const std::vector<TensorInfo>& tensors() const override { return tensors_; }

  absl::StatusOr<TensorReader> Open(size_t index) override {
    TW_ASSIGN_OR_RETURN(const SharedSource source, OpenFile(paths_[index]));
    return NamingInput(paths_[index], ReadNpy(source, tensors_[index].name));
  }

  absl::Status Add(const fs::path& path) {
    TW_ASSIGN_OR_RETURN(const SharedSource source, OpenFile(path));
    TW_ASSIGN_OR_RETURN(NpyHeader header,
                        NamingInput(path, ReadNpyHeader(*source)));
    header.info.name = TensorNameOfFile(path.stem().string());
    tensors_.push_back(std::move(header.info));
    paths_.push_back(path);
    return absl::OkStatus();
  }

 private:
  std::vector<TensorInfo> tensors_;
  std::vector<std::string> paths_;
};

absl::StatusOr<std::unique_ptr<Collection>> OpenFolder(
    const std::string& path) {
  std::set<fs::path> files;
  std::error_code error;
  for (fs::directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name.front() != '.' && FormatOfPath(name) == Format::kNpy) {
      files.insert(entry->path());
    }
  }
  TW_RETURN_IF_ERROR(InContext(Quote(path), ReadStatus(error.value())));
  auto folder = std::make_unique<NpyFolder>();
  for (const fs::path& file : files) TW_RETURN_IF_ERROR(folder->Add(file));
  TW_RETURN_IF_ERROR(CheckDistinctNames(folder->tensors()));
  return folder;
}

absl::Status SaveFolder(const std::string& path, Format format,
                        absl::Span<const TensorInfo> tensors,
                        IndexedProducer produce) {
  TW_RETURN_IF_ERROR(CheckDistinctNames(tensors));
  TW_ASSIGN_OR_RETURN(const auto folder, OutputFolder::Create(path));
  for (size_t i = 0; i < tensors.size(); ++i) {
    TW_ASSIGN_OR_RETURN(const auto file, folder->CreateFile(absl::StrCat(
                                             FileNameOfTensor(tensors[i].name),
                                             ExtensionOf(format))));
    TW_RETURN_IF_ERROR(WriteTensor(
        format, tensors[i], [&](ByteSink& sink) { return produce(i, sink); },
        *file));
    TW_RETURN_IF_ERROR(file->Commit());
  }
  return folder->Commit();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Archive>> ReadArchive(Format format,
                                                     SharedSource source) {
  return format == Format::kNpz ? ReadNpz(std::move(source))
                                : ReadSafetensors(std::move(source));
}

absl::Status WriteArchive(Format format, absl::Span<const TensorInfo> tensors,
                          IndexedProducer produce, ByteSink& out) {
  if (format == Format::kNpz) return WriteNpz(tensors, produce, out);
  TW_ASSIGN_OR_RETURN(const SafetensorsHeader header,
                      LayOutSafetensors(tensors));
  absl::flat_hash_map<absl::string_view, size_t> index_of;
  for (size_t i = 0; i < tensors.size(); ++i) index_of[tensors[i].name] = i;
  const auto produce_entry = [&](size_t entry, ByteSink& sink) {
    return produce(index_of[header.entries[entry].info.name], sink);
  };
  return WriteSafetensors(header, produce_entry, out);
}

absl::StatusOr<std::unique_ptr<Collection>> OpenCollection(
    const std::string& path, std::optional<Format> format) {
  std::error_code absent;
  if (fs::is_directory(path, absent)) return OpenFolder(path);
  TW_ASSIGN_OR_RETURN(SharedSource source, OpenFile(path));
  if (!format) format = FormatOfPath(path);
  if (!format || !IsArchive(*format)) {
    return Invalid(Quote(path),
                   " is not .npz, .safetensors or a folder of .npy files");
  }
  return NamingInput(path, ReadArchive(*format, std::move(source)));
}

absl::Status SaveCollection(const std::string& path, Format format,
                            absl::Span<const TensorInfo> tensors,
                            IndexedProducer produce) {
  if (!IsArchive(format)) return SaveFolder(path, format, tensors, produce);
  TW_ASSIGN_OR_RETURN(const auto file, OutputFile::Create(path));
  TW_RETURN_IF_ERROR(WriteArchive(format, tensors, produce, *file));
  return file->Commit();
}

absl::Status CheckDistinctNames(absl::Span<const TensorInfo> tensors) {
  absl::flat_hash_set<absl::string_view> names;
  for (const TensorInfo& info : tensors) {
    if (!names.insert(info.name).second) {
      return Invalid("the name ", Quote(info.name), " occurs twice");
    }
  }
  return absl::OkStatus();
}

}  // namespace tensorwell
