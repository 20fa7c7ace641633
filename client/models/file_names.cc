#include "client/models/file_names.h"

#include <fnmatch.h>

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <system_error>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "client/formats/format.h"
#include "client/io/gzip.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {

bool IsFolder(const std::string& path) {
  std::error_code missing;
  return std::filesystem::is_directory(path, missing);
}

bool IsSameFile(const std::string& a, const std::string& b) {
  std::error_code missing;
  return std::filesystem::equivalent(a, b, missing);
}

std::string FolderOf(const std::string& path) {
  const std::filesystem::path folder =
      std::filesystem::path(path).parent_path();
  return folder.empty() ? "." : folder.string();
}

std::string BaseNameOf(const std::string& path) {
  const std::filesystem::path whole = path;
  return (whole.has_filename() ? whole : whole.parent_path()).filename();
}

bool NameMatches(absl::string_view path, const char* pattern) {
  return fnmatch(pattern, BaseNameOf(std::string(path)).c_str(),
                 FNM_CASEFOLD) == 0;
}

bool IsOnnxModel(absl::string_view path) {
  return absl::EndsWithIgnoreCase(path, ".onnx");
}

bool IsShardIndex(absl::string_view path) {
  return NameMatches(path, "*.safetensors*.index*.json");
}

bool IsShardIndexOfVariant(absl::string_view path) {
  return IsShardIndex(path) && !NameMatches(path, "*.safetensors.index.json");
}

bool IsFolderOrModel(const std::string& path) {
  return IsFolder(path) || IsOnnxModel(path) || IsShardIndex(path);
}

std::optional<size_t> NumberIn(absl::string_view name, absl::string_view prefix,
                               absl::string_view suffix) {
  size_t number = 0;
  const bool matches = absl::ConsumePrefix(&name, prefix) &&
                       absl::ConsumeSuffix(&name, suffix) &&
                       absl::SimpleAtoi(name, &number);
  return matches ? std::optional(number) : std::nullopt;
}

bool HasWeightsExtension(absl::string_view path) {
  constexpr absl::string_view kExtensions[] = {
      ".bin",  ".ckpt",      ".gguf", ".h5", ".msgpack", ".npz",        ".onnx",
      ".data", ".onnx_data", ".ot",   ".pt", ".pth",     ".safetensors"};
  return std::any_of(std::begin(kExtensions), std::end(kExtensions),
                     [&](absl::string_view extension) {
                       return absl::EndsWithIgnoreCase(path, extension);
                     });
}

absl::Status CheckOutputExtension(const std::string& path,
                                  absl::string_view extension) {
  const std::string content = WithoutGzipSuffix(path);
  const bool fits = extension.empty()
                        ? IsFolder(path)
                        : absl::EndsWithIgnoreCase(content, extension);
  if (fits || !(HasWeightsExtension(content) || FormatOfPath(path))) {
    return absl::OkStatus();
  }
  return Invalid("the output is ", extension.empty() ? "a folder" : extension,
                 ", but ", Quote(path), " is the name of another format");
}

}  // namespace tensorwell
