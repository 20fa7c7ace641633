#include "client/models/dummy_folder.h"

#include <filesystem>
#include <set>

#include "absl/container/flat_hash_map.h"
#include "client/models/companion_files.h"
#include "client/models/file_arrangement.h"
#include "client/models/file_names.h"
#include "client/models/model_folder.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

namespace fs = std::filesystem;

constexpr char kDummyManifest[] = "tensorwell-manifest.json";

// A model that was trained from a dummy may have been saved over it, beside its
// manifest. So the digests decide.
absl::Status CheckIsShardOf(const Manifest& manifest, const fs::path& path) {
  absl::flat_hash_map<absl::string_view, absl::string_view> digests;
  for (const ManifestTensor& tensor : manifest.tensors) {
    if (tensor.shard == path.filename()) digests[tensor.name] = tensor.sha256;
  }
  absl::Status foreign = Invalid(
      Quote(path.string()), " may hold real weights, since no ", kDummyManifest,
      " beside it describes them; write another folder");
  if (digests.empty()) return foreign;
  TW_ASSIGN_OR_RETURN(const auto shard, OpenModel(path));
  for (size_t i = 0; i < shard->tensors().size(); ++i) {
    const auto pinned = digests.find(shard->tensors()[i].name);
    if (pinned == digests.end()) return foreign;
    TW_ASSIGN_OR_RETURN(const TensorReader reader, shard->Open(i));
    TW_ASSIGN_OR_RETURN(const std::string digest, DigestOf(reader.elements()));
    if (digest != pinned->second) return foreign;
  }
  return absl::OkStatus();
}

absl::Status CheckNoRealWeights(const fs::path& folder) {
  if (!IsFolder(folder)) return absl::OkStatus();
  TW_ASSIGN_OR_RETURN(const std::set<std::string> files,
                      ListFiles(folder, false));
  const bool is_dummy = files.contains(kDummyManifest);
  Manifest manifest;
  if (is_dummy) {
    TW_ASSIGN_OR_RETURN(manifest, LoadManifest(folder / kDummyManifest));
  }
  for (const std::string& name : files) {
    TW_ASSIGN_OR_RETURN(const bool has_weights, MayHoldWeights(folder / name));
    if (has_weights)
      TW_RETURN_IF_ERROR(CheckIsShardOf(manifest, folder / name));
    if (!is_dummy && IsShardIndex(name)) {
      return Invalid(Quote((folder / name).string()), " lists the weights of ",
                     "a real model; write another folder");
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status SaveDummyFolder(const std::string& path,
                             const std::string& companions,
                             Generator& generator, Notes& notes) {
  const Manifest& manifest = generator.manifest();
  OwnFiles own;
  own.shards = {kDummyManifest, manifest.shard_index};
  for (const ManifestTensor& tensor : manifest.tensors) {
    if (!tensor.spec || FormatOfPath(tensor.shard) != Format::kSafetensors) {
      return InTensor(tensor.name,
                      Invalid("a whole model needs a spec for it, ",
                              "and a .safetensors shard"));
    }
    own.shards.insert(tensor.shard);
  }
  TW_RETURN_IF_ERROR(CheckNoRealWeights(path));
  generator.RecordDigests();
  const auto write = [&](OutputFolder& folder) -> absl::Status {
    TW_RETURN_IF_ERROR(AddShards(generator, folder));
    TW_ASSIGN_OR_RETURN(const std::string text, FormatManifest(manifest));
    return AddFile(folder, kDummyManifest,
                   [&](ByteSink& out) { return out.Write(AsBytes(text)); });
  };
  return SaveModelFolder(companions, own, path, write, notes);
}

}  // namespace tensorwell
