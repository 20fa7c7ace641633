#ifndef TENSORWELL_CLIENT_MODELS_CHECKPOINT_H_
#define TENSORWELL_CLIENT_MODELS_CHECKPOINT_H_

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/formats/format.h"
#include "client/models/model.h"

namespace tensorwell {

// A model in one safetensors or .npz file.
class Checkpoint final : public Model {
 public:
  // `format` must be that of an archive. OpenModel explains `header_only`.
  static absl::StatusOr<std::unique_ptr<Checkpoint>> OpenFile(
      const std::string& path, Format format, bool header_only);

  const std::vector<TensorInfo>& tensors() const override {
    return archive_->tensors();
  }
  absl::StatusOr<TensorReader> Open(size_t index) override {
    return archive_->Open(index);
  }
  void AddLayoutTo(Manifest& manifest) const override {
    manifest.metadata = metadata_;
  }
  absl::Status Save(const std::string& path, const std::vector<bool>& replaced,
                    IndexedProducer produce, Notes& notes) override;

  Archive& archive() { return *archive_; }

 private:
  explicit Checkpoint(Format format) : format_(format) {}

  Format format_;
  std::unique_ptr<Archive> archive_;
  std::map<std::string, std::string> metadata_;
};

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_MODELS_CHECKPOINT_H_
