#include "client/models/sharded_checkpoint.h"

#include <algorithm>
#include <filesystem>
#include <functional>
#include <set>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "client/io/errors.h"
#include "client/io/folder_merge.h"
#include "client/io/output.h"
#include "client/models/config_file.h"
#include "client/models/file_names.h"
#include "client/models/joined_tensors.h"
#include "client/models/json.h"
#include "client/models/pickles.h"
#include "client/models/pipeline.h"
#include "client/models/shard_index.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

namespace fs = std::filesystem;

// A shard's header alone is stored under the shard's name and this.
constexpr absl::string_view kHeaderSuffix = ".json";

std::set<std::string> ShardsAmong(const std::set<std::string>& files,
                                  bool header_only) {
  std::set<std::string> names;
  for (absl::string_view name : files) {
    if (header_only) absl::ConsumeSuffix(&name, kHeaderSuffix);
    if (absl::EndsWithIgnoreCase(name, ExtensionOf(kShardFormat)))
      names.emplace(name);
  }
  return names;
}

// "fp16" for model.fp16.safetensors, and nothing for model.safetensors.
std::string VariantOf(const std::string& shard) {
  return fs::path(shard).stem().extension();
}

// Keeps the shards of the plain model or, with none, those of the first
// variant.
void KeepOneVariant(std::set<std::string>& shards) {
  if (shards.empty()) return;
  const std::string first =
      VariantOf(*std::ranges::min_element(shards, {}, VariantOf));
  std::erase_if(shards, [&](const std::string& shard) {
    return VariantOf(shard) != first;
  });
}

class ShardedCheckpoint final : public ShardedModel {
 public:
  absl::Status Load(const std::string& path, bool header_only,
                    Variants variants) {
    folder_ = IsFolder(path) ? path : FolderOf(path);
    TW_RETURN_IF_ERROR(CheckFolderIsFinished(folder_));
    TW_ASSIGN_OR_RETURN(auto files, ListFiles(folder_, false));
    std::erase_if(files, IsHidden);
    TW_ASSIGN_OR_RETURN(index_,
                        IsFolder(path) ? OnlyIndex(files) : BaseNameOf(path));
    TW_ASSIGN_OR_RETURN(const WeightMap weight_map, ReadIndex());
    std::set<std::string> names;
    for (const auto& [tensor, shard] : weight_map) names.insert(shard);
    if (index_.empty()) names = ShardsAmong(files, header_only);
    if (index_.empty() && variants == Variants::kTakeOne) KeepOneVariant(names);
    if (names.empty()) {
      const auto pickle = std::ranges::find_if(files, IsPickle);
      if (pickle != files.end()) return RefusePickle(PathOf(*pickle));
      return Invalid(Quote(path), " holds no .safetensors file; name the ",
                     "model's file, or the folder that has its shards");
    }
    for (const std::string& name : names) {
      const std::string header = absl::StrCat(name, kHeaderSuffix);
      TW_RETURN_IF_ERROR(
          AddShard(name, header_only && files.contains(header) ? header : name,
                   header_only));
    }
    return InContext(Quote(path), CheckPlaces(weight_map));
  }

  const std::vector<TensorInfo>& tensors() const override {
    return tensors_.all();
  }

  absl::StatusOr<TensorReader> Open(size_t index) override {
    const JoinedTensors::Place place = tensors_.PlaceOf(index);
    return shards_[place.part].file->Open(place.index);
  }

  std::optional<int64_t> StoredSize(size_t index) const override {
    const JoinedTensors::Place place = tensors_.PlaceOf(index);
    return shards_[place.part].file->StoredSize(place.index);
  }

  absl::Status AddArchitecturesTo(v1::ModelPlan& plan,
                                  Notes& notes) const override {
    return AddConfigOf(folder_, plan, notes);
  }

  void AddLayoutTo(Manifest& manifest) const override {
    manifest.metadata = shards_.front().file->metadata();
    manifest.shard_index = index_;
    for (size_t i = 0; i < tensors().size(); ++i) {
      manifest.tensors[i].shard = shards_[tensors_.PlaceOf(i).part].name;
    }
  }

  absl::Status Save(const std::string& path, const std::vector<bool>& replaced,
                    IndexedProducer produce, Notes& notes) override {
    OwnFiles own;
    AddFilesTo(own, "");
    const auto write_shards = [&](OutputFolder& out) {
      return WriteShards("", replaced, produce, out);
    };
    TW_RETURN_IF_ERROR(
        SaveModelFolder(folder_, own, path, write_shards, notes));
    if (std::error_code missing; fs::exists(PathOf(kPipelineIndex), missing)) {
      notes.push_back(absl::StrCat("for the models in the subfolders, name ",
                                   Quote(PathOf(kPipelineIndex)),
                                   " as the model"));
    }
    return absl::OkStatus();
  }

  void AddFilesTo(OwnFiles& own, const std::string& prefix) const override {
    if (!index_.empty()) own.indexes.insert(prefix + index_);
    for (const Shard& shard : shards_)
      own.shards.insert({prefix + shard.name, prefix + shard.source});
  }

  absl::Status WriteShards(const std::string& prefix,
                           const std::vector<bool>& replaced,
                           IndexedProducer produce,
                           OutputFolder& out) override {
    for (size_t part = 0; part < shards_.size(); ++part) {
      const Shard& shard = shards_[part];
      const auto produce_own = [&](size_t i, ByteSink& to) {
        return produce(tensors_.IndexOf({part, i}), to);
      };
      TW_RETURN_IF_ERROR(AddFile(out, prefix + shard.name, [&](ByteSink& to) {
        return shard.file->Rewrite(tensors_.FlagsOf(part, replaced),
                                   produce_own, to);
      }));
    }
    return absl::OkStatus();
  }

 private:
  struct Shard {
    std::string name;
    std::string source;  // The file that was read: `name`, or its header.
    std::unique_ptr<Archive> file;
  };

  std::string PathOf(const std::string& name) const {
    return fs::path(folder_) / name;
  }

  // The index of a variant counts only where there is no other.
  absl::StatusOr<std::string> OnlyIndex(std::set<std::string> names) const {
    std::erase_if(names, std::not_fn(IsShardIndex));
    if (!std::ranges::all_of(names, IsShardIndexOfVariant)) {
      std::erase_if(names, IsShardIndexOfVariant);
    }
    std::string index;
    for (const std::string& name : names) {
      if (!index.empty()) {
        return Invalid(Quote(folder_), " has both ", Quote(index), " and ",
                       Quote(name), "; name one of them as the model");
      }
      index = name;
    }
    return index;
  }

  absl::StatusOr<WeightMap> ReadIndex() const {
    if (index_.empty()) return WeightMap();
    TW_ASSIGN_OR_RETURN(const std::string json, ReadJsonText(PathOf(index_)));
    absl::StatusOr<WeightMap> weight_map = ParseShardIndex(json);
    TW_RETURN_IF_ERROR(InContext(Quote(PathOf(index_)), weight_map.status()));
    return weight_map;
  }

  absl::Status AddShard(const std::string& name, const std::string& source,
                        bool header_only) {
    const Codec& codec = CodecOf(kShardFormat);
    const auto read = header_only ? codec.read_header : codec.read_archive;
    TW_ASSIGN_OR_RETURN(const SharedSource bytes, files_.Open(PathOf(source)));
    TW_ASSIGN_OR_RETURN(std::unique_ptr<Archive> file,
                        NamingInput(PathOf(source), read(bytes)));
    tensors_.AddPart(file->tensors());
    shards_.push_back({name, source, std::move(file)});
    return absl::OkStatus();
  }

  absl::Status CheckPlaces(const WeightMap& weight_map) const {
    absl::flat_hash_map<absl::string_view, absl::string_view> places;
    for (size_t i = 0; i < tensors().size(); ++i) {
      const std::string& shard = shards_[tensors_.PlaceOf(i).part].name;
      const auto [place, is_new] = places.emplace(tensors()[i].name, shard);
      if (!is_new) {
        return Invalid("tensor ", Quote(tensors()[i].name), " is in both ",
                       Quote(place->second), " and ", Quote(shard),
                       "; name one file as the model");
      }
    }
    for (const auto& [tensor, shard] : weight_map) {
      if (places[tensor] != shard) {
        return Invalid("the index puts tensor ", Quote(tensor), " in ",
                       Quote(shard), ", which does not hold it");
      }
    }
    return absl::OkStatus();
  }

  std::string folder_;
  std::string index_;  // Its name in the folder, or empty.
  FileGroup files_;
  std::vector<Shard> shards_;
  JoinedTensors tensors_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<ShardedModel>> OpenShardedCheckpoint(
    const std::string& path, bool header_only, Variants variants) {
  auto checkpoint = std::make_unique<ShardedCheckpoint>();
  TW_RETURN_IF_ERROR(checkpoint->Load(path, header_only, variants));
  return checkpoint;
}

absl::StatusOr<bool> HasShards(const std::string& folder, bool header_only) {
  TW_ASSIGN_OR_RETURN(auto files, ListFiles(folder, false));
  std::erase_if(files, IsHidden);
  return !ShardsAmong(files, header_only).empty();
}

}  // namespace tensorwell
