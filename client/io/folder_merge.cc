#include "client/io/folder_merge.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <vector>

#include "absl/strings/match.h"
#include "client/io/bytes.h"
#include "client/io/descriptor.h"
#include "client/io/errors.h"

namespace tensorwell {
namespace {

namespace fs = std::filesystem;

constexpr absl::string_view kNotePrefix = "TENSORWELL-UNFINISHED-";

struct Move {
  fs::path from;
  fs::path to;
};

// Finds the renames that merge `from` into `to`, and any clash of a file with a
// folder, before anything moves.
absl::Status PlanMoves(const fs::path& from, const fs::path& to,
                       std::vector<Move>& moves) {
  std::error_code error;
  for (fs::directory_iterator entry(from, error), end; !error && entry != end;
       entry.increment(error)) {
    std::error_code absent;
    const fs::path target = to / entry->path().filename();
    const fs::file_status old = fs::symlink_status(target, absent);
    const bool is_folder = entry->is_directory(absent);
    if (fs::exists(old) && fs::is_directory(old) != is_folder) {
      return WriteStatus(is_folder ? ENOTDIR : EISDIR, target.string());
    }
    if (fs::is_directory(old)) {
      TW_RETURN_IF_ERROR(PlanMoves(entry->path(), target, moves));
    } else {
      moves.push_back({entry->path(), target});
    }
  }
  return WriteStatus(error.value(), to.string());
}

// Puts before `moves` those that take the files they would replace from
// `folder` to `attic`.
absl::Status WithdrawOldFilesFirst(const fs::path& folder,
                                   const fs::path& attic,
                                   std::vector<Move>& moves) {
  std::vector<Move> withdrawals;
  for (const Move& move : moves) {
    std::error_code error;
    if (!fs::exists(fs::symlink_status(move.to, error))) continue;
    withdrawals.push_back(
        {move.to, attic / move.to.lexically_relative(folder)});
    fs::create_directories(withdrawals.back().to.parent_path(), error);
    TW_RETURN_IF_ERROR(WriteStatus(error.value(), folder.string()));
  }
  moves.insert(moves.begin(), withdrawals.begin(), withdrawals.end());
  return absl::OkStatus();
}

absl::Status WriteNote(const fs::path& note, const Staging& staged,
                       const Staging& attic) {
  const std::string text = absl::StrCat(
      "Tensorwell was stopped while it replaced files in this folder, so some "
      "are missing.\n",
      "The new files that are not yet in place are in ",
      staged.path().filename().string(),
      ".\nThe old files that were taken away, if any, are in ",
      attic.path().filename().string(),
      ".\nTo finish, move the new files here. Then delete those two folders "
      "and this note.\n");
  const Descriptor file(
      open(note.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC,
           0666));
  return WriteStatus(file.is_open() ? file.Write(AsBytes(text)) : errno,
                     note.string());
}

// Makes all the moves or else undoes them. Sets `stuck` if that fails too.
absl::Status MoveAll(const std::vector<Move>& moves, const fs::path& folder,
                     bool& stuck) {
  for (size_t done = 0; done < moves.size(); ++done) {
    if (std::rename(moves[done].from.c_str(), moves[done].to.c_str()) == 0)
      continue;
    const int error = errno;
    while (done-- > 0 && !stuck) {
      stuck =
          std::rename(moves[done].to.c_str(), moves[done].from.c_str()) != 0;
    }
    return WriteStatus(error, folder.string());
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status MergeIntoFolder(Staging& staged, const fs::path& folder,
                             absl::string_view job) {
  const fs::path note = folder / absl::StrCat(kNotePrefix, job, ".txt");
  Staging attic(folder);
  bool stuck = false;
  absl::Status status = Staging::Uninterrupted([&]() -> absl::Status {
    std::vector<Move> moves;
    TW_RETURN_IF_ERROR(PlanMoves(staged.path(), folder, moves));
    const bool was_unfinished = access(note.c_str(), F_OK) == 0;
    absl::Status merged;
    if (moves.size() > 1) {
      TW_RETURN_IF_ERROR(WithdrawOldFilesFirst(folder, attic.path(), moves));
      merged = WriteNote(note, staged, attic);
    }
    if (merged.ok()) merged = MoveAll(moves, folder, stuck);
    if (merged.ok() || !(stuck || was_unfinished)) unlink(note.c_str());
    return merged;
  });
  if (!stuck) return status;
  staged.Keep();
  attic.Keep();
  return Reworded(
      status, absl::StrCat(status.message(), "; see ", Quote(note.string())));
}

absl::Status CheckFolderIsFinished(const std::string& folder) {
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (absl::StartsWith(name, kNotePrefix)) {
      return Invalid(
          Quote(folder),
          " is unfinished: a run was stopped while it replaced the files; ",
          Quote(name), " there says how to finish");
    }
  }
  return absl::OkStatus();
}

}  // namespace tensorwell
