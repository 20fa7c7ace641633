#include "client/models/model_folder.h"

#include <algorithm>
#include <system_error>

#include "client/models/companion_files.h"
#include "client/models/file_names.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/digest/sha256.h"

namespace tensorwell {
namespace {

namespace fs = std::filesystem;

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

// Refuses to replace a file by one with other bytes.
absl::Status CheckIsNotChanged(const fs::path& path, ByteSource& new_bytes) {
  std::error_code absent;
  if (!fs::is_regular_file(path, absent)) return absl::OkStatus();
  TW_ASSIGN_OR_RETURN(const SharedSource file, OpenFile(path));
  TW_ASSIGN_OR_RETURN(const std::string before, DigestOf(*file));
  TW_ASSIGN_OR_RETURN(const std::string after, DigestOf(new_bytes));
  if (before == after) return absl::OkStatus();
  return Invalid(Quote(path.string()), " belongs to no model that is being ",
                 "replaced, and would be changed; write another folder");
}

}  // namespace

absl::StatusOr<std::string> DigestOf(ByteSource& bytes) {
  struct : ByteSink {
    absl::Status Write(absl::Span<const std::byte> piece) override {
      hash.Add(piece);
      return absl::OkStatus();
    }
    Sha256 hash;
  } sink;
  TW_RETURN_IF_ERROR(CopyBytes(bytes, sink));
  return sink.hash.Hex();
}

bool IsHidden(const fs::path& path) {
  return path.filename().string().front() == '.';
}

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

absl::Status CheckNoOtherWeights(const std::string& folder,
                                 const std::set<std::string>& written) {
  if (!IsFolder(folder)) return absl::OkStatus();
  TW_ASSIGN_OR_RETURN(const auto files, ListFiles(folder, true));
  for (const std::string& name : files) {
    if (written.contains(name) || IsHidden(name)) continue;
    const std::string path = fs::path(folder) / name;
    TW_ASSIGN_OR_RETURN(const bool has_weights, MayHoldWeights(path));
    if (has_weights || IsShardIndex(name)) {
      return Invalid(Quote(path),
                     " would stay beside the new weights, and may ",
                     has_weights ? "hold" : "list",
                     " others; move it away, or write another folder");
    }
  }
  return absl::OkStatus();
}

absl::Status SaveModelFolder(
    const std::string& folder, const OwnFiles& own, const std::string& path,
    absl::FunctionRef<absl::Status(OutputFolder&)> write_shards, Notes& notes) {
  TW_RETURN_IF_ERROR(CheckOutputExtension(path, ""));
  std::set<std::string> written = own.shards;
  written.insert(own.indexes.begin(), own.indexes.end());
  TW_RETURN_IF_ERROR(CheckNoOtherWeights(path, written));
  // The list comes first, since the output may be staged inside `folder`.
  TW_ASSIGN_OR_RETURN(const std::set<std::string> files,
                      ListFiles(folder, true, path));
  TW_ASSIGN_OR_RETURN(const auto out, OutputFolder::Create(path));
  const bool in_place = IsSameFile(path, folder);
  const bool replaces_model =
      std::ranges::any_of(own.shards, [&](const std::string& name) {
        std::error_code absent;
        return fs::is_regular_file(fs::path(path) / name, absent);
      });
  for (const std::string& name : files) {
    if (own.shards.contains(name) || (in_place && IsHidden(name))) continue;
    const std::string source = fs::path(folder) / name;
    absl::string_view reason;
    if (!own.indexes.contains(name)) {
      TW_ASSIGN_OR_RETURN(reason, ReasonToLeaveOut(source));
    }
    if (!reason.empty()) {
      notes.push_back(absl::StrCat(in_place ? "left " : "did not copy ",
                                   Quote(name), ": ", reason));
    } else if (!in_place) {
      TW_ASSIGN_OR_RETURN(const SharedSource from, OpenFile(source));
      if (!replaces_model)
        TW_RETURN_IF_ERROR(CheckIsNotChanged(fs::path(path) / name, *from));
      TW_RETURN_IF_ERROR(AddFile(
          *out, name, [&](ByteSink& to) { return CopyBytes(*from, to); }));
    }
  }
  TW_RETURN_IF_ERROR(write_shards(*out));
  return out->Commit();
}

}  // namespace tensorwell
