#include "client/models/gguf/gguf_model.h"

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <system_error>
#include <utility>
#include <vector>

#include "client/formats/format.h"
#include "client/formats/gguf.h"
#include "client/io/errors.h"
#include "client/io/folder_merge.h"
#include "client/io/gzip.h"
#include "client/json/strict_json.h"
#include "client/models/file_names.h"
#include "client/models/gguf/gguf_output.h"
#include "client/models/gguf/splits.h"
#include "client/models/joined_tensors.h"
#include "client/models/model_folder.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

// The paths that match `pattern` in their last component. None if the folder
// cannot be listed, which whatever opens it next will report.
std::vector<std::string> FilesNamed(const char* pattern,
                                    const std::string& folder, bool recursive) {
  std::vector<std::string> paths;
  for (const std::string& name :
       ListFiles(folder, recursive).value_or(std::set<std::string>())) {
    if (NameMatches(name, pattern))
      paths.push_back(std::filesystem::path(folder) / name);
  }
  return paths;
}

// The paths of the GGUF models in a folder; for one in splits, of its first.
std::set<std::string> GgufModelsIn(const std::string& folder) {
  std::set<std::string> models;
  for (const std::string& path : FilesNamed("[!.]*.gguf", folder, false)) {
    const std::optional<SplitName> split = SplitName::Parse(path);
    models.insert(split ? split->PathOf(0) : path);
  }
  return models;
}

absl::StatusOr<std::string> OnlyGgufModelIn(const std::string& folder) {
  const std::set<std::string> models = GgufModelsIn(folder);
  if (models.size() == 1) return *models.begin();
  if (models.empty()) return Invalid(Quote(folder), " holds no .gguf file");
  return Invalid(
      Quote(folder), " has both ", Quote(BaseNameOf(*models.begin())), " and ",
      Quote(BaseNameOf(*models.rbegin())), "; name one of them as the model");
}

// What the preset reads of a config.json.
std::string ConfigOf(const GgufMetadata& metadata, const std::string& family) {
  constexpr std::pair<const char*, const char*> kConfigKeys[] = {
      {".attention.key_length", "head_dim"},
      {".attention.head_count", "num_attention_heads"},
      {".attention.scale", "attention_multiplier"},
      {".embedding_scale", "embedding_multiplier"},
      {".residual_scale", "residual_multiplier"},
      {".logit_scale", "logit_scale"}};
  nlohmann::json config = nlohmann::json::object();
  for (const auto& [ending, key] : kConfigKeys) {
    const GgufPair* pair = FindGgufPair(metadata, family + ending);
    if (pair == nullptr) continue;
    auto& member = config[key];
    VisitGgufNumber(pair->type, [&](auto number) {
      std::memcpy(&number, pair->value.data(), sizeof(number));
      member = number;
    });
  }
  return config.dump();
}

class GgufModel final : public Model {
 public:
  absl::Status Load(std::string path, bool header_only) {
    header_only_ = header_only;
    is_folder_ = IsFolder(path);
    if (is_folder_) {
      TW_ASSIGN_OR_RETURN(path, OnlyGgufModelIn(path));
    }
    TW_ASSIGN_OR_RETURN(const SharedSource source, OpenDecompressed(path));
    TW_ASSIGN_OR_RETURN(auto file,
                        NamingInput(path, GgufFile::Read(source, header_only)));
    const auto marks = SplitMarks::Of(file->header().metadata);
    if (marks) return LoadSplits(path, *marks);
    Add(WithoutGzipSuffix(path), std::move(file));
    return absl::OkStatus();
  }

  const std::vector<TensorInfo>& tensors() const override {
    return tensors_.all();
  }

  absl::StatusOr<TensorReader> Open(size_t index) override {
    return OpenAs(index, v1::DTYPE_UNSPECIFIED);
  }

  absl::StatusOr<TensorReader> OpenAs(size_t index, DType dtype) override {
    const JoinedTensors::Place place = tensors_.PlaceOf(index);
    return members_[place.part].file->OpenAs(place.index, dtype);
  }

  void AddTensorsTo(v1::ModelPlan& plan) const override {
    for (const TensorInfo& info : tensors()) {
      if (info.block_type.empty()) {
        AddTensor(info, plan);
      } else {
        AddTensor({info.name, v1::DTYPE_UNSPECIFIED, ShapeInElements(info)},
                  plan)
            .set_block_type(info.block_type);
      }
    }
  }

  absl::Status AddArchitecturesTo(v1::ModelPlan& plan,
                                  Notes& /*notes*/) const override {
    v1::Architecture& architecture = *plan.add_architectures();
    architecture.set_gguf(true);
    const std::string family =
        FindGgufString(metadata(), "general.architecture").value_or("");
    TW_RETURN_IF_ERROR(CheckUtf8("the architecture", family));
    architecture.set_family(family);
    architecture.set_layers(std::max<int64_t>(
        0, FindGgufInteger(metadata(), family + ".block_count").value_or(0)));
    architecture.set_config(ConfigOf(metadata(), family));
    return absl::OkStatus();
  }

  void AddLayoutTo(Manifest& manifest) const override {
    manifest.gguf_metadata = WithoutSplitMarks(metadata());
    for (size_t i = 0; i < tensors().size(); ++i) {
      manifest.tensors[i].block_type = tensors()[i].block_type;
      if (is_folder_ || members_.size() > 1) {
        manifest.tensors[i].shard = members_[tensors_.PlaceOf(i).part].name;
      }
    }
  }

  absl::Status Save(const std::string& path, const std::vector<bool>& replaced,
                    IndexedProducer produce, Notes& /*notes*/) override {
    const bool names_file = path == "-" || FormatOfPath(path) == Format::kGguf;
    const bool to_folder = IsFolder(path) || path.ends_with('/') ||
                           (!names_file && (is_folder_ || members_.size() > 1));
    TW_RETURN_IF_ERROR(CheckOutputExtension(
        path, to_folder ? "" : ExtensionOf(Format::kGguf)));
    std::vector<GgufPart> parts;
    parts.reserve(members_.size());
    std::set<std::string> names;
    for (const Member& member : members_) {
      parts.push_back({member.name, member.file->header()});
      names.insert(member.name);
    }
    if (to_folder) TW_RETURN_IF_ERROR(CheckNoOtherWeights(path, names));
    return SaveGgufParts(path, to_folder, parts, [&](size_t i, ByteSink& out) {
      if (replaced[i]) return produce(i, out);
      TW_ASSIGN_OR_RETURN(const TensorReader kept,
                          OpenAs(i, tensors()[i].dtype));
      return CopyBytes(kept.elements(), out);
    });
  }

 private:
  struct Member {
    std::string name;
    std::unique_ptr<GgufFile> file;
  };

  const GgufMetadata& metadata() const {
    return members_.front().file->header().metadata;
  }

  void Add(const std::string& path, std::unique_ptr<GgufFile> file) {
    tensors_.AddPart(file->tensors());
    members_.push_back({BaseNameOf(path), std::move(file)});
  }

  // `marks` are those of the file at `path`.
  absl::Status LoadSplits(const std::string& path, const SplitMarks& marks) {
    const std::optional<SplitName> name = SplitName::Parse(path);
    if (!name || name->count != marks.count) {
      return Invalid(Quote(path), " is one of ", marks.count,
                     " splits, but its name does not lead to the others; name ",
                     "them as in NAME-00001-of-00003.gguf");
    }
    TW_RETURN_IF_ERROR(CheckFolderIsFinished(FolderOf(path)));
    for (int i = 0; i < name->count; ++i) {
      const std::string split = name->PathOf(i);
      TW_ASSIGN_OR_RETURN(const SharedSource source, files_.Open(split));
      TW_ASSIGN_OR_RETURN(
          auto file, NamingInput(split, GgufFile::Read(source, header_only_)));
      const auto own = SplitMarks::Of(file->header().metadata);
      if (!own || own->index != i || own->count != marks.count) {
        return Invalid("the metadata of ", Quote(split),
                       " does not mark it as split ", i + 1, " of ",
                       marks.count);
      }
      Add(split, std::move(file));
    }
    if (std::ssize(tensors()) != marks.tensors) {
      return Invalid("the splits of ", Quote(path), " hold ", tensors().size(),
                     " tensors, but its metadata counts ", marks.tensors);
    }
    return InContext(Quote(path), CheckDistinctNames(tensors()));
  }

  bool header_only_ = false;
  bool is_folder_ = false;  // Whether the model was named by its folder.
  FileGroup files_;
  std::vector<Member> members_;
  JoinedTensors tensors_;
};

}  // namespace

bool IsGgufModel(const std::string& path) {
  if (IsFolder(path)) {
    return !GgufModelsIn(path).empty() &&
           FilesNamed("[!.]*.safetensors*", path, true).empty();
  }
  if (const auto format = FormatOfPath(path)) {
    if (*format == Format::kGguf) return true;
    if (CodecOf(*format).is_archive()) return false;
  }
  // Looking into a pipe would use it up.
  std::error_code absent;
  if (!std::filesystem::is_regular_file(path, absent)) return false;
  const absl::StatusOr<SharedSource> file = OpenFile(path);
  return file.ok() &&
         StartsAsGguf((*file)->ReadStart(sizeof(uint64_t)).value_or(""));
}

absl::StatusOr<std::unique_ptr<Model>> OpenGgufModel(const std::string& path,
                                                     bool header_only) {
  auto model = std::make_unique<GgufModel>();
  TW_RETURN_IF_ERROR(model->Load(path, header_only));
  return model;
}

}  // namespace tensorwell
