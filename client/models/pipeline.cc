#include "client/models/pipeline.h"

#include <algorithm>
#include <filesystem>
#include <set>
#include <system_error>
#include <utility>
#include <vector>

#include "client/io/folder_merge.h"
#include "client/models/file_names.h"
#include "client/models/joined_tensors.h"
#include "client/models/model_folder.h"
#include "client/models/pickles.h"
#include "client/models/sharded_checkpoint.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

class Pipeline final : public Model {
 public:
  absl::Status Load(const std::string& folder, bool header_only) {
    folder_ = folder;
    TW_RETURN_IF_ERROR(CheckFolderIsFinished(folder_));
    TW_ASSIGN_OR_RETURN(const auto files, ListFiles(folder_, true));
    std::set<std::string> subfolders;
    for (const std::string& file : files) {
      if (std::ranges::count(file, '/') == 1) subfolders.insert(FolderOf(file));
    }
    for (const std::string& name : subfolders)
      TW_RETURN_IF_ERROR(AddPart(name, header_only));
    if (!parts_.empty()) return absl::OkStatus();
    const auto pickle = std::ranges::find_if(files, IsPickle);
    return pickle != files.end() ? RefusePickle(folder_ / *pickle)
                                 : Invalid("no subfolder of ", Quote(folder),
                                           " holds a .safetensors file");
  }

  const std::vector<TensorInfo>& tensors() const override {
    return tensors_.all();
  }

  absl::StatusOr<TensorReader> Open(size_t index) override {
    const JoinedTensors::Place place = tensors_.PlaceOf(index);
    return parts_[place.part].model->Open(place.index);
  }

  std::optional<int64_t> StoredSize(size_t index) const override {
    const JoinedTensors::Place place = tensors_.PlaceOf(index);
    return parts_[place.part].model->StoredSize(place.index);
  }

  absl::Status AddArchitecturesTo(v1::ModelPlan& plan,
                                  Notes& notes) const override {
    for (const Part& part : parts_) {
      TW_RETURN_IF_ERROR(part.model->AddArchitecturesTo(plan, notes));
      plan.mutable_architectures()->rbegin()->set_prefix(part.prefix);
    }
    return absl::OkStatus();
  }

  absl::Status Save(const std::string& path, const std::vector<bool>& replaced,
                    IndexedProducer produce, Notes& notes) override {
    OwnFiles own;
    for (const Part& part : parts_) part.model->AddFilesTo(own, part.prefix);
    const auto write_shards = [&](OutputFolder& out) {
      for (size_t part = 0; part < parts_.size(); ++part) {
        const auto produce_own = [&](size_t i, ByteSink& to) {
          return produce(tensors_.IndexOf({part, i}), to);
        };
        TW_RETURN_IF_ERROR(parts_[part].model->WriteShards(
            parts_[part].prefix, tensors_.FlagsOf(part, replaced), produce_own,
            out));
      }
      return absl::OkStatus();
    };
    return SaveModelFolder(folder_, own, path, write_shards, notes);
  }

 private:
  struct Part {
    std::string prefix;
    std::unique_ptr<ShardedModel> model;
  };

  absl::Status AddPart(const std::string& name, bool header_only) {
    TW_ASSIGN_OR_RETURN(const bool has_shards,
                        HasShards(folder_ / name, header_only));
    if (!has_shards) return absl::OkStatus();
    TW_ASSIGN_OR_RETURN(
        auto model,
        OpenShardedCheckpoint(folder_ / name, header_only, Variants::kTakeOne));
    tensors_.AddPart(model->tensors(), name + "/");
    parts_.push_back({name + "/", std::move(model)});
    return absl::OkStatus();
  }

  std::filesystem::path folder_;
  std::vector<Part> parts_;
  JoinedTensors tensors_;
};

}  // namespace

bool IsPipeline(const std::string& path, bool header_only) {
  if (!IsFolder(path)) return BaseNameOf(path) == kPipelineIndex;
  std::error_code missing;
  return std::filesystem::exists(std::filesystem::path(path) / kPipelineIndex,
                                 missing) &&
         !HasShards(path, header_only).value_or(true);
}

absl::StatusOr<std::unique_ptr<Model>> OpenPipeline(const std::string& path,
                                                    bool header_only) {
  auto pipeline = std::make_unique<Pipeline>();
  TW_RETURN_IF_ERROR(
      pipeline->Load(IsFolder(path) ? path : FolderOf(path), header_only));
  return pipeline;
}

}  // namespace tensorwell
