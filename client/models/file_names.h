// What the path of a model says about it. Letter case does not matter.
#ifndef TENSORWELL_CLIENT_MODELS_FILE_NAMES_H_
#define TENSORWELL_CLIENT_MODELS_FILE_NAMES_H_

#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace tensorwell {

bool IsFolder(const std::string& path);

// Whether both exist and are one file or folder.
bool IsSameFile(const std::string& a, const std::string& b);

// "." for a bare name.
std::string FolderOf(const std::string& path);

// The last component, with or without a slash after it.
std::string BaseNameOf(const std::string& path);

// Whether that component matches a shell pattern.
bool NameMatches(absl::string_view path, const char* pattern);

bool IsOnnxModel(absl::string_view path);

// model.safetensors.index.json and the like, also with a variant before or
// after "index": model.safetensors.index.fp16.json.
bool IsShardIndex(absl::string_view path);
bool IsShardIndexOfVariant(absl::string_view path);

// Whether it is a folder, an ONNX model or an index, and so no tensor file.
bool IsFolderOrModel(const std::string& path);

// The N of a name that is PREFIX N SUFFIX, as input_0.pb is.
std::optional<size_t> NumberIn(absl::string_view name, absl::string_view prefix,
                               absl::string_view suffix);

// Whether the extension is a usual one for weights. Others may hold some too.
bool HasWeightsExtension(absl::string_view path);

// Refuses a `path` whose extension promises another format than `extension`,
// which is empty for a folder.
absl::Status CheckOutputExtension(const std::string& path,
                                  absl::string_view extension);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_MODELS_FILE_NAMES_H_
