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
#include "client/models/companion_files.h"
#include "client/models/file_names.h"
#include "client/models/json.h"
#include "client/models/shard_index.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

namespace fs = std::filesystem;

// A shard's header alone is stored under the shard's name and this.
constexpr absl::string_view kHeaderSuffix = ".json";

bool IsHidden(const fs::path& path) {
  return path.filename().string().front() == '.';
}

// The paths, relative to `folder`, of all in it but folders and `skipped`. A
// link to a folder and a hidden folder are listed, and not entered.
absl::StatusOr<std::set<std::string>> ListFiles(const std::string& folder,
                                                bool recursive,
                                                const std::string& skipped) {
  std::set<std::string> files;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error), end;
       !error && entry != end; entry.increment(error)) {
    const bool is_skipped = IsSameFile(entry->path(), skipped);
    std::error_code gone;
    const bool is_listed = IsHidden(entry->path()) ||
                           !fs::is_directory(entry->symlink_status(gone));
    if (!recursive || is_listed || is_skipped)
      entry.disable_recursion_pending();
    if (is_listed && !is_skipped)
      files.insert(entry->path().lexically_relative(folder));
  }
  if (error)
    return Invalid("cannot list ", Quote(folder), ": ", error.message());
  return files;
}

// Why a file beside the shards does not go with their new weights, if it does
// not.
absl::StatusOr<absl::string_view> ReasonToLeaveOut(const std::string& path) {
  std::error_code dangling;
  if (IsHidden(path)) return "it is hidden";
  if (!fs::is_regular_file(path, dangling))
    return "it is no file, nor a link to one";
  if (IsShardIndex(path) || NameMatches(path, "*.index.json") ||
      NameMatches(path, "*.index.*.json")) {
    return "it lists other weights";
  }
  TW_ASSIGN_OR_RETURN(const bool harmless, IsKnownToHoldNoWeights(path));
  return harmless ? "" : "it may hold weights";
}

class ShardedCheckpoint final : public Model {
 public:
  absl::Status Load(const std::string& path, bool header_only) {
    folder_ = IsFolder(path) ? path : FolderOf(path);
    TW_RETURN_IF_ERROR(CheckFolderIsFinished(folder_));
    TW_ASSIGN_OR_RETURN(auto files, ListFiles(folder_, false, ""));
    std::erase_if(files, IsHidden);
    TW_ASSIGN_OR_RETURN(index_,
                        IsFolder(path) ? OnlyIndex(files) : BaseNameOf(path));
    TW_ASSIGN_OR_RETURN(const WeightMap weight_map, ReadIndex());
    std::set<std::string> names;
    for (const auto& [tensor, shard] : weight_map) names.insert(shard);
    if (index_.empty()) names = ShardsAmong(files, header_only);
    if (names.empty()) {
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

  const std::vector<TensorInfo>& tensors() const override { return tensors_; }

  absl::StatusOr<TensorReader> Open(size_t index) override {
    const Shard& shard = shards_[shard_of_[index]];
    return shard.file->Open(index - shard.first);
  }

  void AddLayoutTo(Manifest& manifest) const override {
    manifest.metadata = shards_.front().file->metadata();
    manifest.shard_index = index_;
    for (size_t i = 0; i < tensors_.size(); ++i) {
      manifest.tensors[i].shard = shards_[shard_of_[i]].name;
    }
  }

  absl::Status Save(const std::string& path, const std::vector<bool>& replaced,
                    IndexedProducer produce, Notes& notes) override {
    TW_RETURN_IF_ERROR(CheckOutputExtension(path, ""));
    TW_ASSIGN_OR_RETURN(std::set<std::string> others,
                        ListFiles(folder_, true, path));
    for (const Shard& shard : shards_) {
      others.erase(shard.name);
      others.erase(shard.source);
    }
    const bool in_place = IsSameFile(path, folder_);
    TW_ASSIGN_OR_RETURN(const auto out, OutputFolder::Create(path));
    for (const std::string& name : others) {
      if (in_place && IsHidden(name)) continue;
      absl::string_view reason;
      if (name != index_) {
        TW_ASSIGN_OR_RETURN(reason, ReasonToLeaveOut(PathOf(name)));
      }
      if (!reason.empty()) {
        notes.push_back(absl::StrCat(in_place ? "left " : "did not copy ",
                                     Quote(name), ": ", reason));
      } else if (!in_place) {
        TW_ASSIGN_OR_RETURN(const SharedSource from, OpenFile(PathOf(name)));
        TW_RETURN_IF_ERROR(AddFile(
            *out, name, [&](ByteSink& to) { return CopyBytes(*from, to); }));
      }
    }
    for (const Shard& shard : shards_) {
      TW_RETURN_IF_ERROR(AddFile(*out, shard.name, [&](ByteSink& to) {
        return Rewrite(shard, replaced, produce, to);
      }));
    }
    return out->Commit();
  }

 private:
  struct Shard {
    std::string name;
    std::string source;  // The file that was read: `name`, or its header.
    size_t first;        // Of its tensors, in tensors_.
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

  static std::set<std::string> ShardsAmong(const std::set<std::string>& files,
                                           bool header_only) {
    std::set<std::string> names;
    for (absl::string_view name : files) {
      if (header_only) absl::ConsumeSuffix(&name, kHeaderSuffix);
      if (absl::EndsWithIgnoreCase(name, ExtensionOf(kShardFormat)))
        names.emplace(name);
    }
    return names;
  }

  absl::Status AddShard(const std::string& name, const std::string& source,
                        bool header_only) {
    const Codec& codec = CodecOf(kShardFormat);
    const auto read = header_only ? codec.read_header : codec.read_archive;
    TW_ASSIGN_OR_RETURN(const SharedSource bytes, files_.Open(PathOf(source)));
    TW_ASSIGN_OR_RETURN(std::unique_ptr<Archive> file,
                        NamingInput(PathOf(source), read(bytes)));
    const size_t first = tensors_.size();
    tensors_.insert(tensors_.end(), file->tensors().begin(),
                    file->tensors().end());
    shard_of_.resize(tensors_.size(), shards_.size());
    shards_.push_back({name, source, first, std::move(file)});
    return absl::OkStatus();
  }

  absl::Status CheckPlaces(const WeightMap& weight_map) const {
    absl::flat_hash_map<absl::string_view, absl::string_view> places;
    for (size_t i = 0; i < tensors_.size(); ++i) {
      const std::string& shard = shards_[shard_of_[i]].name;
      const auto [place, is_new] = places.emplace(tensors_[i].name, shard);
      if (!is_new) {
        return Invalid("tensor ", Quote(tensors_[i].name), " is in both ",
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

  static absl::Status Rewrite(const Shard& shard,
                              const std::vector<bool>& replaced,
                              IndexedProducer produce, ByteSink& out) {
    const auto first = replaced.begin() + static_cast<ptrdiff_t>(shard.first);
    return shard.file->Rewrite(
        {first, first + std::ssize(shard.file->tensors())},
        [&](size_t i, ByteSink& to) { return produce(shard.first + i, to); },
        out);
  }

  std::string folder_;
  std::string index_;  // Its name in the folder, or empty.
  FileGroup files_;
  std::vector<Shard> shards_;
  std::vector<TensorInfo> tensors_;
  std::vector<size_t> shard_of_;  // For each of tensors_.
};

}  // namespace

absl::StatusOr<std::unique_ptr<Model>> OpenShardedCheckpoint(
    const std::string& path, bool header_only) {
  auto checkpoint = std::make_unique<ShardedCheckpoint>();
  TW_RETURN_IF_ERROR(checkpoint->Load(path, header_only));
  return checkpoint;
}

}  // namespace tensorwell
