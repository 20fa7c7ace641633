#include "client/models/checkpoint.h"

#include <utility>
#include <vector>

#include "client/formats/safetensors.h"
#include "client/io/output.h"
#include "client/models/file_names.h"
#include "client/models/json.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

// A safetensors file of which only the header is known.
class HeaderArchive final : public Archive {
 public:
  explicit HeaderArchive(SafetensorsHeader header)
      : header_(std::move(header)) {
    for (const auto& entry : header_.entries) tensors_.push_back(entry.info);
  }

  const std::vector<TensorInfo>& tensors() const override { return tensors_; }

  absl::StatusOr<TensorReader> Open(size_t index) override {
    return NoData(index);
  }

  absl::Status Rewrite(const std::vector<bool>& replaced,
                       IndexedProducer produce, ByteSink& out) override {
    return WriteSafetensors(
        header_,
        [&](size_t index, ByteSink& sink) {
          return replaced[index] ? produce(index, sink) : NoData(index);
        },
        out);
  }

 private:
  absl::Status NoData(size_t index) const {
    return Invalid("a header has no data for ", Quote(tensors_[index].name));
  }

  SafetensorsHeader header_;
  std::vector<TensorInfo> tensors_;
};

absl::StatusOr<SafetensorsHeader> ReadHeader(const std::string& path,
                                             ByteSource& file) {
  if (FormatOfPath(path) != Format::kJson) return ReadSafetensorsHeader(file);
  TW_ASSIGN_OR_RETURN(const std::string json, ReadJsonText(path));
  return ParseSafetensorsHeader(json);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Checkpoint>> Checkpoint::OpenFile(
    const std::string& path, Format format, bool header_only) {
  TW_ASSIGN_OR_RETURN(const SharedSource file, tensorwell::OpenFile(path));
  std::unique_ptr<Checkpoint> checkpoint(new Checkpoint(format));
  if (format == Format::kSafetensors) {
    absl::StatusOr<SafetensorsHeader> header = ReadHeader(path, *file);
    TW_RETURN_IF_ERROR(InContext(Quote(path), header.status()));
    if (header->metadata) checkpoint->metadata_ = *header->metadata;
    if (header_only) {
      checkpoint->archive_ =
          std::make_unique<HeaderArchive>(*std::move(header));
      return checkpoint;
    }
  }
  absl::StatusOr<std::unique_ptr<Archive>> archive = ReadArchive(format, file);
  TW_RETURN_IF_ERROR(InContext(Quote(path), archive.status()));
  checkpoint->archive_ = *std::move(archive);
  return checkpoint;
}

absl::Status Checkpoint::Save(const std::string& path,
                              const std::vector<bool>& replaced,
                              IndexedProducer produce, Notes& /*notes*/) {
  TW_RETURN_IF_ERROR(CheckOutputExtension(path, ExtensionOf(format_)));
  return WriteFile(path, [&](ByteSink& out) {
    return archive_->Rewrite(replaced, produce, out);
  });
}

}  // namespace tensorwell
