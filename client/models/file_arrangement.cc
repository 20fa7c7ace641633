#include "client/models/file_arrangement.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <system_error>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "client/formats/tensor_file.h"
#include "client/io/output.h"
#include "client/io/paths.h"
#include "client/models/file_names.h"
#include "client/models/gguf/gguf_output.h"
#include "client/models/model_folder.h"
#include "client/models/shard_index.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

// Indices into a manifest's tensors.
using Indices = std::vector<size_t>;

absl::Status WriteArchiveOf(const Indices& indices, Format format,
                            Generator& generator, ByteSink& out) {
  std::vector<TensorInfo> infos;
  infos.reserve(indices.size());
  for (const size_t i : indices) infos.push_back(generator.infos()[i]);
  return CodecOf(format).write_archive(
      infos, generator.manifest().metadata,
      [&](size_t i, ByteSink& to) { return generator.Write(indices[i], to); },
      out);
}

absl::Status WriteOne(size_t index, Format format, Generator& generator,
                      ByteSink& out) {
  return WriteTensor(
      format, generator.infos()[index],
      [&](ByteSink& to) { return generator.Write(index, to); }, out);
}

absl::Status SaveFile(const std::string& path, const Layout& layout,
                      const Indices& indices, Generator& generator) {
  if (layout.kind == Layout::kOneTensor && indices.size() != 1) {
    return Invalid(Quote(path), " can hold one tensor, not ", indices.size(),
                   "; write a .safetensors or .npz file, or a folder");
  }
  return WriteFile(path, [&](ByteSink& out) {
    return layout.kind == Layout::kOneTensor
               ? WriteOne(indices.front(), layout.format, generator, out)
               : WriteArchiveOf(indices, layout.format, generator, out);
  });
}

// ONNX's test runners feed every input_N.pb of a folder to the model.
absl::Status CheckNoFurtherInput(const std::string& folder, size_t inputs) {
  if (!IsFolder(folder)) return absl::OkStatus();
  TW_ASSIGN_OR_RETURN(const auto names, ListFiles(folder, false));
  for (const std::string& name : names) {
    if (NumberIn(name, "input_", ".pb") >= inputs) {
      return Invalid(Quote((std::filesystem::path(folder) / name).string()),
                     " would be left over and pass for one more input; remove "
                     "it, or write another folder");
    }
  }
  return absl::OkStatus();
}

// Loaders prefer model.safetensors to the shards of its index.
absl::Status CheckShardsAreNotHidden(const std::string& folder,
                                     const Manifest& manifest) {
  const std::string whole(
      absl::StripSuffix(manifest.shard_index, ".index.json"));
  const std::filesystem::path path = std::filesystem::path(folder) / whole;
  std::error_code absent;
  if (whole == manifest.shard_index || !std::filesystem::exists(path, absent) ||
      std::ranges::count(manifest.tensors, whole, &ManifestTensor::shard) > 0)
    return absl::OkStatus();
  return Invalid(Quote(path.string()), " would be loaded in place of the new ",
                 "shards; move it away, or write another folder");
}

absl::StatusOr<Layout> DefaultFolder(const std::string& path,
                                     const Manifest& manifest) {
  if (path == "-") return Invalid("a standard stream needs --format");
  TW_RETURN_IF_ERROR(CheckOutputExtension(path, ""));
  if (HasGgufShards(manifest))
    return Layout{Layout::kGgufFolder, Format::kGguf};
  for (const ManifestTensor& tensor : manifest.tensors) {
    if (!tensor.shard.empty()) return Layout{Layout::kShards, kShardFormat};
  }
  return Layout{Layout::kFolder, Format::kNpy};
}

}  // namespace

std::string Layout::FileName(size_t position, absl::string_view tensor) const {
  if (kind == kOnnxTest) return absl::StrCat("input_", position, ".pb");
  if (kind == kPerfAnalyzer) {
    // Slashes make subfolders.
    const absl::string_view path =
        tensor.substr(std::min(tensor.find_first_not_of('/'), tensor.size()));
    if (!CheckStaysInside(path).ok()) return EscapeFileName(tensor);
    return {path.data(), path.size()};
  }
  return absl::StrCat(EscapeFileName(tensor), ExtensionOf(format));
}

std::optional<std::string> Layout::Warning(const Manifest& manifest) const {
  if (kind != kPerfAnalyzer) return std::nullopt;
  for (const size_t i : IndicesWithSpec(manifest)) {
    const std::string& name = manifest.tensors[i].name;
    if (!absl::StrContains(name, '/') && FileName(i, name) == name) continue;
    return absl::StrCat(
        "perf_analyzer will reject this folder: it takes no subfolders, and no "
        "file can be called ",
        Quote(name),
        ". Rename such inputs, or give its --input-data a JSON file with each "
        "file in base64: ",
        R"({"data": [{"NAME": {"b64": "..."}}]})");
  }
  return std::nullopt;
}

absl::StatusOr<Layout> ChooseLayout(const std::string& path,
                                    absl::string_view format_name,
                                    const Manifest& manifest) {
  const std::string name =
      absl::StrReplaceAll(absl::AsciiStrToLower(format_name), {{"_", "-"}});
  if (name == "perf-analyzer")
    return Layout{Layout::kPerfAnalyzer, Format::kRaw};
  if (name == "onnx-test" ||
      (name.empty() && absl::StartsWith(BaseNameOf(path), "test_data_set_"))) {
    return Layout{Layout::kOnnxTest, Format::kOnnxTensor};
  }

  std::error_code absent;
  const bool names_file =
      !IsFolder(path) &&
      (FormatOfPath(path) ||
       (!name.empty() && std::filesystem::exists(path, absent)));
  if (name.empty() && !names_file) return DefaultFolder(path, manifest);

  const absl::StatusOr<Format> format = ChooseOutputFormat(path, format_name);
  if (!format.ok()) {
    return Invalid(format.status().message(),
                   "; or, for a folder, onnx-test or perf-analyzer");
  }
  if (*format == Format::kGguf) {
    const bool is_folder = IsFolder(path) || path.ends_with('/');
    return Layout{is_folder ? Layout::kGgufFolder : Layout::kGgufFile, *format};
  }
  if (CodecOf(*format).is_archive()) return Layout{Layout::kArchive, *format};
  if (names_file || path == "-") return Layout{Layout::kOneTensor, *format};
  if (ExtensionOf(*format).empty()) {
    return Invalid(
        "the format ", NameOf(*format),
        " has no extension for the files of a folder; use csv or json");
  }
  TW_RETURN_IF_ERROR(CheckOutputExtension(path, ""));
  return Layout{Layout::kFolder, *format};
}

absl::Status AddShards(Generator& generator, OutputFolder& folder) {
  const Manifest& manifest = generator.manifest();
  std::map<std::string, Indices> shards;
  WeightMap weight_map;
  for (const size_t i : IndicesWithSpec(manifest)) {
    const ManifestTensor& tensor = manifest.tensors[i];
    if (tensor.shard.empty()) {
      return Invalid("tensor ", Quote(tensor.name), " names no shard, but ",
                     "others do; give it one, or write one .safetensors file");
    }
    shards[tensor.shard].push_back(i);
    weight_map[tensor.name] = tensor.shard;
  }
  for (const auto& shard : shards) {
    TW_RETURN_IF_ERROR(AddFile(folder, shard.first, [&](ByteSink& out) {
      return WriteArchiveOf(shard.second, kShardFormat, generator, out);
    }));
  }
  if (manifest.shard_index.empty()) return absl::OkStatus();
  const auto total_size = static_cast<int64_t>(generator.total_bytes());
  return AddFile(folder, manifest.shard_index, [&](ByteSink& out) {
    return out.Write(AsBytes(FormatShardIndex(weight_map, total_size)));
  });
}

absl::Status SaveTensors(const std::string& path, const Layout& layout,
                         Generator& generator) {
  if (layout.is_gguf()) {
    return SaveGgufOfManifest(path, layout.kind == Layout::kGgufFolder,
                              generator);
  }
  const Indices indices = IndicesWithSpec(generator.manifest());
  if (layout.kind == Layout::kArchive || layout.kind == Layout::kOneTensor) {
    return SaveFile(path, layout, indices, generator);
  }

  if (layout.kind == Layout::kOnnxTest) {
    TW_RETURN_IF_ERROR(
        CheckNoFurtherInput(path, generator.manifest().tensors.size()));
  }
  TW_ASSIGN_OR_RETURN(const auto folder, OutputFolder::Create(path));
  if (layout.kind == Layout::kShards) {
    TW_RETURN_IF_ERROR(CheckShardsAreNotHidden(path, generator.manifest()));
    TW_RETURN_IF_ERROR(AddShards(generator, *folder));
    return folder->Commit();
  }
  for (const size_t i : indices) {
    TW_RETURN_IF_ERROR(
        AddFile(*folder, layout.FileName(i, generator.infos()[i].name),
                [&](ByteSink& out) {
                  return WriteOne(i, layout.format, generator, out);
                }));
  }
  return folder->Commit();
}

}  // namespace tensorwell
