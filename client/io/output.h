// Files and folders that appear whole or not at all. No failure to write is
// InvalidArgument.
#ifndef TENSORWELL_CLIENT_IO_OUTPUT_H_
#define TENSORWELL_CLIENT_IO_OUTPUT_H_

#include <cstdint>
#include <memory>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/io/bytes.h"

namespace tensorwell {

// From now on SIGINT, SIGTERM, SIGHUP and SIGPIPE remove every output that is
// not committed before they end the process. For `main` to call, once.
void RemoveUnfinishedOutputsOnSignal();

// A file that takes its name at Commit, so it may replace one that is being
// read. Destroyed before that, it leaves nothing behind.
class OutputFile : public ByteSink {
 public:
  // "-" is standard output. That, a device and a FIFO are written directly.
  // A name that ends in .gz is compressed, and that of another compression
  // refused.
  static absl::StatusOr<std::unique_ptr<OutputFile>> Create(
      const std::string& path);

  // Ends the writing, so that Commit, which implies this, has only the name to
  // give. Of several outputs, finish all before any is committed.
  virtual absl::Status Finish() = 0;

  virtual absl::Status Commit() = 0;
};

// A folder whose files all take their names at Commit. Where the folder exists,
// they replace their namesakes, as folder_merge.h says, and its other files
// stay; until then it holds one more hidden folder, so list it first if it is
// also the input.
class OutputFolder {
 public:
  static absl::StatusOr<std::unique_ptr<OutputFolder>> Create(
      const std::string& path);

  virtual ~OutputFolder() = default;

  // A new file, to be committed before the folder is. Makes the folders that
  // `relative_path` names. Refuses a path that leads outside or was used
  // before. It is never compressed.
  virtual absl::StatusOr<std::unique_ptr<OutputFile>> CreateFile(
      const std::string& relative_path) = 0;

  virtual absl::Status Commit() = 0;
};

// Gives a file of a folder the treatment that OutputFile::Create gives `path`,
// for a name that the user chose.
absl::StatusOr<std::unique_ptr<OutputFile>> CompressedAsNamed(
    absl::string_view path, std::unique_ptr<OutputFile> file);

using FileWriter = absl::FunctionRef<absl::Status(ByteSink&)>;

// Each creates, writes and commits one file.
absl::Status WriteFile(const std::string& path, FileWriter write);
absl::Status AddFile(OutputFolder& folder, const std::string& relative_path,
                     FileWriter write);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_IO_OUTPUT_H_
