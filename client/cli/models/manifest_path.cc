#include "client/cli/models/manifest_path.h"

#include <filesystem>
#include <system_error>

#include "absl/strings/match.h"
#include "client/io/output.h"
#include "client/models/file_names.h"
#include "client/models/manifest.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell::cli {
namespace {

namespace fs = std::filesystem;

// Absolute, and with a slash at its end.
std::string AsPrefix(const std::string& folder) {
  std::error_code ignored;
  return (fs::absolute(folder, ignored) / "").lexically_normal().string();
}

bool IsYetToBeMade(const std::string& folder, const std::string& output) {
  return !output.empty() && !IsFolder(folder) &&
         absl::StartsWith(AsPrefix(output), AsPrefix(folder));
}

}  // namespace

absl::Status CheckManifestPath(const std::string& path,
                               const std::string& output) {
  if (HasWeightsExtension(path) || IsShardIndex(path)) {
    return Invalid("the manifest ", Quote(path),
                   " needs a name of its own, not that of a model");
  }
  std::error_code absent;
  // Opening a FIFO on trial would end its reader's input.
  if (path == "-" || fs::is_fifo(path, absent) ||
      IsYetToBeMade(FolderOf(path), output)) {
    return absl::OkStatus();
  }
  TW_RETURN_IF_ERROR(CheckReplacesOnlyAManifest(path));
  return OutputFile::Create(path).status();
}

absl::Status CheckReplacesOnlyAManifest(const std::string& path) {
  std::error_code absent;
  if (fs::is_regular_file(path, absent) && !fs::is_empty(path, absent) &&
      !LoadManifest(path).ok()) {
    return Invalid(Quote(path), " exists and is not a manifest; give the ",
                   "manifest a name of its own, or remove that file");
  }
  return absl::OkStatus();
}

absl::Status StagedManifest::Write(const Manifest& manifest,
                                   const std::string& path) {
  TW_ASSIGN_OR_RETURN(const std::string text, FormatManifest(manifest));
  if (IsFolder(FolderOf(path))) {
    TW_ASSIGN_OR_RETURN(file_, OutputFile::Create(path));
  } else {
    TW_ASSIGN_OR_RETURN(new_folder_, OutputFolder::Create(FolderOf(path)));
    TW_ASSIGN_OR_RETURN(file_, new_folder_->CreateFile(BaseNameOf(path)));
    TW_ASSIGN_OR_RETURN(file_, CompressedAsNamed(path, std::move(file_)));
  }
  TW_RETURN_IF_ERROR(file_->Write(AsBytes(text)));
  return file_->Finish();
}

absl::Status StagedManifest::Commit() {
  TW_RETURN_IF_ERROR(file_->Commit());
  return new_folder_ ? new_folder_->Commit() : absl::OkStatus();
}

}  // namespace tensorwell::cli
