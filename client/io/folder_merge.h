// Moving new files into a folder that exists. No system call does that in one
// step, so it is done such that a kill at any moment loses nothing, leaves no
// mix of old and new files, and leaves a note that says what happened.
#ifndef TENSORWELL_CLIENT_IO_FOLDER_MERGE_H_
#define TENSORWELL_CLIENT_IO_FOLDER_MERGE_H_

#include <filesystem>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "client/io/staging.h"

namespace tensorwell {

// Moves all that `staged` holds to the same places in `folder`, and follows no
// link there. A failure puts everything back. `job` names the note, so that the
// same job, run again, removes the note that a killed run left.
absl::Status MergeIntoFolder(Staging& staged,
                             const std::filesystem::path& folder,
                             absl::string_view job);

// Refuses a folder that has such a note.
absl::Status CheckFolderIsFinished(const std::string& folder);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_IO_FOLDER_MERGE_H_
