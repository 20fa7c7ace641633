#include "client/models/gguf/gguf_output.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "client/formats/format.h"
#include "client/formats/gguf.h"
#include "client/io/output.h"
#include "client/models/file_names.h"
#include "client/models/gguf/splits.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

GgufHeader MergedHeader(const std::vector<GgufPart>& parts) {
  GgufHeader header = parts.front().header;
  if (parts.size() == 1) return header;
  header.metadata = WithoutSplitMarks(std::move(header.metadata));
  for (size_t i = 1; i < parts.size(); ++i) {
    const std::vector<TensorInfo>& more = parts[i].header.tensors;
    header.tensors.insert(header.tensors.end(), more.begin(), more.end());
  }
  return header;
}

// The parts are named as `renamed` says, if it is given.
absl::Status WritePartsInto(const std::string& path,
                            const std::vector<GgufPart>& parts,
                            const std::optional<SplitName>& renamed,
                            IndexedProducer produce) {
  TW_ASSIGN_OR_RETURN(const auto folder, OutputFolder::Create(path));
  size_t first = 0;
  int index = 0;
  for (const GgufPart& part : parts) {
    const std::string name = renamed ? renamed->PathOf(index++) : part.name;
    TW_RETURN_IF_ERROR(AddFile(*folder, name, [&](ByteSink& out) {
      return WriteGgufFile(
          part.header,
          [&](size_t i, ByteSink& to) { return produce(first + i, to); }, out);
    }));
    first += part.header.tensors.size();
  }
  return folder->Commit();
}

// For each file of the model, the indices of its tensors in the manifest.
struct ManifestFile {
  std::string name;
  std::vector<size_t> tensors = {};
};

absl::StatusOr<std::vector<ManifestFile>> FilesOfManifest(
    const Manifest& manifest) {
  const std::vector<size_t> indices = IndicesWithSpec(manifest);
  if (indices.empty() || !HasGgufShards(manifest)) {
    return std::vector<ManifestFile>{{"model.gguf", indices}};
  }
  const std::string& shard = manifest.tensors[indices.front()].shard;
  std::vector<ManifestFile> files = {{shard}};
  // A split may have no tensors, so the names say how many there are.
  if (const auto split = SplitName::Parse(shard)) {
    files.clear();
    for (int i = 0; i < split->count; ++i) files.push_back({split->PathOf(i)});
  }
  for (const size_t i : indices) {
    const ManifestTensor& tensor = manifest.tensors[i];
    const std::optional<SplitName> split = SplitName::Parse(tensor.shard);
    const size_t file = split ? split->index : 0;
    if (file >= files.size() || files[file].name != tensor.shard) {
      return InTensor(
          tensor.name,
          Invalid("its shard ", Quote(tensor.shard), " and ", Quote(shard),
                  " are not splits of one GGUF model; name them as in ",
                  "NAME-00001-of-00003.gguf"));
    }
    files[file].tensors.push_back(i);
  }
  return files;
}

GgufMetadata MetadataOfManifest(const Manifest& manifest) {
  GgufMetadata metadata = WithoutSplitMarks(manifest.gguf_metadata);
  for (const auto& [key, text] : manifest.metadata) {
    metadata.push_back(GgufPair::OfString(key, text));
  }
  return metadata;
}

}  // namespace

absl::Status SaveGgufParts(const std::string& path, bool to_folder,
                           const std::vector<GgufPart>& parts,
                           IndexedProducer produce) {
  if (to_folder) return WritePartsInto(path, parts, std::nullopt, produce);
  const std::optional<SplitName> split = SplitName::Parse(BaseNameOf(path));
  if (!split) {
    return WriteFile(path, [&](ByteSink& out) {
      return WriteGgufFile(MergedHeader(parts), produce, out);
    });
  }
  if (split->count != std::ssize(parts)) {
    return Invalid(Quote(path), " is the name of one of ", split->count,
                   " splits, but the model has ", parts.size(),
                   "; write a folder, or one file with a plain name");
  }
  return WritePartsInto(FolderOf(path), parts, split, produce);
}

bool HasGgufShards(const Manifest& manifest) {
  return std::ranges::any_of(manifest.tensors, [](const ManifestTensor& each) {
    return FormatOfPath(each.shard) == Format::kGguf;
  });
}

absl::Status SaveGgufOfManifest(const std::string& path, bool to_folder,
                                Generator& generator) {
  const Manifest& manifest = generator.manifest();
  TW_ASSIGN_OR_RETURN(const auto files, FilesOfManifest(manifest));
  std::vector<GgufPart> parts;
  std::vector<size_t> order;
  for (const ManifestFile& file : files) {
    GgufPart& part = parts.emplace_back();
    part.name = file.name;
    for (const size_t i : file.tensors) {
      part.header.tensors.push_back(generator.infos()[i]);
      order.push_back(i);
    }
    TW_RETURN_IF_ERROR(CheckGgmlCanLoad(part.header.tensors));
  }
  parts.front().header.metadata = MetadataOfManifest(manifest);
  if (const int64_t count = std::ssize(parts); count > 1) {
    for (int64_t i = 0; i < count; ++i) {
      SplitMarks{i, count, std::ssize(order)}.AddTo(parts[i].header.metadata);
    }
  }
  return SaveGgufParts(path, to_folder, parts, [&](size_t i, ByteSink& out) {
    return generator.Write(order[i], out);
  });
}

}  // namespace tensorwell
