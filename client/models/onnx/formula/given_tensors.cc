#include "client/models/onnx/formula/given_tensors.h"

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <memory>
#include <optional>
#include <set>
#include <system_error>
#include <utility>

#include "client/formats/tensor_file.h"
#include "client/io/folder_merge.h"
#include "client/models/file_arrangement.h"
#include "client/models/file_names.h"
#include "client/models/model.h"
#include "client/models/model_folder.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell::onnx_graph {
namespace {

namespace fs = std::filesystem;

bool Exists(const fs::path& path) {
  std::error_code unreadable;
  return fs::exists(path, unreadable);
}

GivenTensors::Opener FileOpener(const fs::path& file, Format format) {
  return [=](const ReadHints& hints) {
    return OpenTensor(
        file, {.format = format, .dtype = hints.dtype, .shape = hints.shape});
  };
}

// Empty if its file gives it none.
std::string NameIn(const GivenTensors::Opener& open) {
  const absl::StatusOr<TensorReader> tensor = open({});
  return tensor.ok() ? tensor->info().name : "";
}

class Finder {
 public:
  Finder(const Graph& graph, absl::string_view kind,
         const std::vector<std::string>& in_order)
      : graph_(graph), kind_(kind), in_order_(in_order) {}

  absl::Status AddAllAt(const std::string& path,
                        absl::string_view format_name) {
    if (!IsFolder(path)) return AddFile(path, format_name);
    TW_RETURN_IF_ERROR(CheckFolderIsFinished(path));
    const fs::path folder = path;
    if (Exists(folder / "test_data_set_1"))
      return Invalid(Quote(path), " has several data sets; name one of them");
    if (Exists(folder / "test_data_set_0"))
      return AddTestFolder(folder / "test_data_set_0");
    if (Exists(folder / absl::StrCat(kind_, "_0.pb")))
      return AddTestFolder(folder);
    TW_ASSIGN_OR_RETURN(const Layout layout,
                        ChooseLayout(path, format_name, {}));
    if (layout.kind == Layout::kOnnxTest) return AddTestFolder(folder);
    TW_ASSIGN_OR_RETURN(std::set<std::string> others, ListFiles(folder, false));
    for (const auto& [name, value] : graph_.named()) {
      const fs::path file = folder / layout.FileName(0, name);
      if (!Exists(file) || IsFolder(file)) continue;
      given.by_name.emplace(name, FileOpener(file, layout.format));
      others.erase(file.filename());
    }
    if (!given.by_name.empty()) {
      std::ranges::copy_if(others, std::back_inserter(given.unknown),
                           [&](const std::string& file) {
                             return FormatOfPath(file) == layout.format;
                           });
      return absl::OkStatus();
    }
    absl::StatusOr<std::unique_ptr<Model>> shards = OpenModel(path);
    return shards.ok() ? AddAll(*std::move(shards)) : absl::OkStatus();
  }

  GivenTensors given;

 private:
  // By its name if the model has that, and else by its position.
  absl::Status Add(const std::string& name, std::optional<size_t> position,
                   GivenTensors::Opener open) {
    const bool is_named = graph_.named().contains(name);
    if (!is_named && !position) {
      given.unknown.push_back(name);
      return absl::OkStatus();
    }
    if (!is_named && *position >= in_order_.size()) {
      return Invalid(Quote(name), " is one ", kind_,
                     " too many, since the model has ", in_order_.size());
    }
    const std::string& value = is_named ? name : in_order_[*position];
    if (given.by_name.emplace(value, std::move(open)).second)
      return absl::OkStatus();
    return Invalid("two tensors stand for ", Quote(value));
  }

  absl::Status AddAll(const std::shared_ptr<Collection>& tensors) {
    for (size_t i = 0; i < tensors->tensors().size(); ++i) {
      const std::string& name = tensors->tensors()[i].name;
      TW_RETURN_IF_ERROR(
          Add(name, NumberIn(name, "arr_", ""), [=](const ReadHints& hints) {
            return tensors->OpenAs(i, hints.dtype);
          }));
    }
    return absl::OkStatus();
  }

  absl::Status AddFile(const std::string& path, absl::string_view format_name) {
    if (IsShardIndex(path)) {
      TW_ASSIGN_OR_RETURN(std::unique_ptr<Model> shards, OpenModel(path));
      return AddAll(std::move(shards));
    }
    std::optional<Format> named = FormatOfPath(path);
    if (!named && !format_name.empty()) {
      TW_ASSIGN_OR_RETURN(named, ParseFormat(format_name));
    }
    TW_ASSIGN_OR_RETURN(const TensorFile file,
                        TensorFile::Open(path, {.format = named}));
    if (file.codec().is_archive()) {
      TW_ASSIGN_OR_RETURN(std::unique_ptr<Archive> archive, file.ReadArchive());
      return AddAll(std::move(archive));
    }
    const auto open = [=](const ReadHints& hints) {
      return file.Read({.dtype = hints.dtype, .shape = hints.shape});
    };
    const std::string name = NameIn(open);
    if (in_order_.size() != 1 && !graph_.named().contains(name)) {
      return Invalid(Quote(path), " holds one tensor, but the model has ",
                     in_order_.size(), " ", kind_,
                     "s; give an .npz or .safetensors file, or a folder");
    }
    return Add(name, 0, open);
  }

  absl::Status AddTestFolder(const fs::path& folder) {
    TW_ASSIGN_OR_RETURN(const std::set<std::string> files,
                        ListFiles(folder, false));
    for (const std::string& file : files) {
      const auto position = NumberIn(file, absl::StrCat(kind_, "_"), ".pb");
      if (!position) continue;
      const auto open = FileOpener(folder / file, Format::kOnnxTensor);
      const std::string name = NameIn(open);
      TW_RETURN_IF_ERROR(Add(name.empty() ? file : name, position, open));
    }
    return absl::OkStatus();
  }

  const Graph& graph_;
  absl::string_view kind_;
  const std::vector<std::string>& in_order_;
};

}  // namespace

absl::StatusOr<GivenTensors> FindGivenTensors(
    const Graph& graph, const std::string& path, absl::string_view format_name,
    absl::string_view kind, const std::vector<std::string>& in_order) {
  Finder finder(graph, kind, in_order);
  TW_RETURN_IF_ERROR(finder.AddAllAt(path, format_name));
  return std::move(finder.given);
}

}  // namespace tensorwell::onnx_graph
