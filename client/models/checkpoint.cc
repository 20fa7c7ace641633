#include "client/models/checkpoint.h"

#include <utility>
#include <vector>

#include "client/io/errors.h"
#include "client/io/gzip.h"
#include "client/io/output.h"
#include "client/models/config_file.h"
#include "client/models/file_names.h"
#include "core/base/status.h"

namespace tensorwell {
namespace {

class Checkpoint final : public Model {
 public:
  Checkpoint(std::string folder, Format format,
             std::unique_ptr<Archive> archive)
      : folder_(std::move(folder)),
        format_(format),
        archive_(std::move(archive)) {}

  const std::vector<TensorInfo>& tensors() const override {
    return archive_->tensors();
  }
  absl::StatusOr<TensorReader> Open(size_t index) override {
    return archive_->Open(index);
  }
  std::optional<int64_t> StoredSize(size_t index) const override {
    return archive_->StoredSize(index);
  }
  absl::Status AddArchitecturesTo(v1::ModelPlan& plan,
                                  Notes& notes) const override {
    return AddConfigOf(folder_, plan, notes);
  }
  void AddLayoutTo(Manifest& manifest) const override {
    manifest.metadata = archive_->metadata();
  }

  absl::Status Save(const std::string& path, const std::vector<bool>& replaced,
                    IndexedProducer produce, Notes& /*notes*/) override {
    TW_RETURN_IF_ERROR(CheckOutputExtension(path, ExtensionOf(format_)));
    return WriteFile(path, [&](ByteSink& out) {
      return archive_->Rewrite(replaced, produce, out);
    });
  }

 private:
  std::string folder_;
  Format format_;
  std::unique_ptr<Archive> archive_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Model>> OpenCheckpoint(const std::string& path,
                                                      const Codec& codec,
                                                      bool header_only) {
  TW_ASSIGN_OR_RETURN(const SharedSource file, OpenDecompressed(path));
  const auto read = header_only ? codec.read_header : codec.read_archive;
  TW_ASSIGN_OR_RETURN(auto archive, NamingInput(path, read(file)));
  return std::make_unique<Checkpoint>(FolderOf(path), codec.format,
                                      std::move(archive));
}

}  // namespace tensorwell
