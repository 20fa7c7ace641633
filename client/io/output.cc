#include "client/io/output.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <utility>

#include "absl/strings/ascii.h"
#include "client/io/deflate.h"
#include "client/io/descriptor.h"
#include "client/io/errors.h"
#include "client/io/folder_merge.h"
#include "client/io/gzip.h"
#include "client/io/paths.h"
#include "client/io/staging.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

namespace fs = std::filesystem;

constexpr int kNewFileFlags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
constexpr mode_t kNewFileMode = 0666;
constexpr int kMaxLinks = 40;

// Gives `staged` the permissions of the file it is to replace, if there is one,
// and puts it on the disk first, so that a crash cannot lose both.
int PrepareToReplace(const fs::path& target, const Descriptor& staged) {
  struct stat old = {};
  if (stat(target.c_str(), &old) != 0 || !S_ISREG(old.st_mode)) return 0;
  fchmod(staged.number(),
         old.st_mode & ACCESSPERMS);  // Not all disks have any.
  return fsync(staged.number()) == 0 ? 0 : errno;
}

int Rename(const fs::path& from, const fs::path& to) {
  return std::rename(from.c_str(), to.c_str()) == 0 ? 0 : errno;
}

// Standard output, a device or a FIFO.
class StreamOutput : public OutputFile {
 public:
  StreamOutput(std::string name, Descriptor file)
      : name_(std::move(name)), file_(std::move(file)) {}

  absl::Status Write(absl::Span<const std::byte> bytes) override {
    const int error = file_.Write(bytes);
    if (error == EPIPE) Staging::DieIfSignalled();
    return Report(error);
  }

  absl::Status Finish() override { return Report(file_.Close()); }
  absl::Status Commit() override { return Finish(); }

 protected:
  absl::Status Report(int error) const { return WriteStatus(error, name_); }
  const Descriptor& file() const { return file_; }

 private:
  std::string name_;
  Descriptor file_;
};

// A regular file that will become `target`: at Commit if it has a staging of
// its own, or else when its folder is committed.
class StagedOutput final : public StreamOutput {
 public:
  StagedOutput(std::string name, Descriptor file, fs::path target,
               std::unique_ptr<Staging> staging)
      : StreamOutput(std::move(name), std::move(file)),
        target_(std::move(target)),
        staging_(std::move(staging)) {}

  absl::Status Finish() override {
    if (!file().is_open()) return absl::OkStatus();
    TW_RETURN_IF_ERROR(Report(PrepareToReplace(target_, file())));
    return StreamOutput::Finish();
  }

  absl::Status Commit() override {
    TW_RETURN_IF_ERROR(Finish());
    if (staging_ == nullptr) return absl::OkStatus();
    return Staging::Uninterrupted(
        [this] { return Report(Rename(staging_->path(), target_)); });
  }

 private:
  fs::path target_;
  std::unique_ptr<Staging> staging_;
};

class GzipOutput final : public OutputFile {
 public:
  explicit GzipOutput(std::unique_ptr<OutputFile> file)
      : file_(std::move(file)), deflater_(Framing::kGzip, *file_) {}

  absl::Status Write(absl::Span<const std::byte> bytes) override {
    return deflater_.Write(bytes);
  }

  absl::Status Finish() override {
    TW_RETURN_IF_ERROR(deflater_.Finish());
    return file_->Finish();
  }

  absl::Status Commit() override {
    TW_RETURN_IF_ERROR(Finish());
    return file_->Commit();
  }

 private:
  std::unique_ptr<OutputFile> file_;
  Deflater deflater_;
};

class StagedFolder final : public OutputFolder {
 public:
  // `home` is the nearest folder that exists: `target`, or one above it.
  StagedFolder(std::string name, fs::path target, const fs::path& home)
      : name_(std::move(name)),
        target_(std::move(target)),
        home_(home),
        staging_(home),
        root_(staging_.path() / target_.lexically_relative(home)) {}

  absl::Status MakeRoot() {
    return Staging::Uninterrupted([this] {
      std::error_code error;
      fs::create_directories(root_, error);
      return WriteStatus(error.value(), name_);
    });
  }

  absl::StatusOr<std::unique_ptr<OutputFile>> CreateFile(
      const std::string& relative_path) override {
    TW_RETURN_IF_ERROR(CheckStaysInside(relative_path));
    const std::string name = fs::path(name_) / relative_path;
    const fs::path staged = root_ / relative_path;
    Descriptor file;
    TW_RETURN_IF_ERROR(Staging::Uninterrupted([&] {
      std::error_code error;
      fs::create_directories(staged.parent_path(), error);
      if (error) return WriteStatus(error.value(), name);
      file = Descriptor(open(staged.c_str(), kNewFileFlags, kNewFileMode));
      if (file.is_open()) return absl::OkStatus();
      return errno == EEXIST ? Invalid(Quote(name), " would be written twice")
                             : WriteStatus(errno, name);
    }));
    names_hash_ += std::hash<std::string>()(target_.lexically_relative(home_) /
                                            relative_path);
    return std::make_unique<StagedOutput>(name, std::move(file),
                                          target_ / relative_path, nullptr);
  }

  absl::Status Commit() override {
    return MergeIntoFolder(staging_, home_,
                           absl::StrCat(absl::Hex(names_hash_)));
  }

 private:
  std::string name_;
  fs::path target_;
  fs::path home_;
  Staging staging_;
  fs::path root_;          // What stands for `target_` in the staging.
  size_t names_hash_ = 0;  // Of the paths of its files, in any order.
};

// The absolute path that `path` leads to through any symbolic links.
absl::StatusOr<fs::path> Resolve(const std::string& path) {
  std::error_code error;
  fs::path resolved = fs::absolute(path, error);
  for (int links = 0; !error; ++links) {
    if (links == kMaxLinks) return WriteStatus(ELOOP, path);
    resolved = fs::weakly_canonical(resolved, error);
    // That stops at a link whose target is yet to be made, anywhere in the
    // path.
    std::error_code absent;
    fs::path link;
    auto part = resolved.begin();
    while (part != resolved.end() && !fs::is_symlink(link /= *part, absent))
      ++part;
    if (error || part == resolved.end()) break;
    fs::path followed = link.parent_path() / fs::read_symlink(link, error);
    while (++part != resolved.end()) followed /= *part;
    resolved = std::move(followed);
  }
  TW_RETURN_IF_ERROR(WriteStatus(error.value(), path));
  return resolved;
}

// A store such as the Hugging Face cache names a file by its SHA-1 or SHA-256,
// and links to it from every revision that has those bytes.
bool IsNamedByDigest(const fs::path& file) {
  const std::string name = file.filename();
  return (name.size() == 40 || name.size() == 64) &&
         std::ranges::all_of(name, absl::ascii_isxdigit);
}

bool IsStandardOutput(const struct stat& file) {
  struct stat output = {};
  return fstat(STDOUT_FILENO, &output) == 0 && output.st_dev == file.st_dev &&
         output.st_ino == file.st_ino;
}

absl::StatusOr<std::unique_ptr<OutputFile>> Stream(const std::string& name,
                                                   int descriptor) {
  if (descriptor < 0) return WriteStatus(errno, name);
  return std::make_unique<StreamOutput>(name, Descriptor(descriptor));
}

absl::StatusOr<std::unique_ptr<OutputFile>> CreateUncompressed(
    const std::string& path) {
  struct stat old = {};
  const bool exists = stat(path.c_str(), &old) == 0;
  if (path == "-" || (exists && IsStandardOutput(old))) {
    return Stream(path, dup(STDOUT_FILENO));
  }
  if (exists && !S_ISREG(old.st_mode)) {
    return Stream(path, open(path.c_str(), O_WRONLY | O_CLOEXEC));
  }
  // A rename would replace a read-only file too.
  if (exists && access(path.c_str(), W_OK) != 0)
    return WriteStatus(errno, path);

  TW_ASSIGN_OR_RETURN(fs::path target, Resolve(path));
  if (exists && IsNamedByDigest(target)) target = fs::absolute(path);
  auto staging = std::make_unique<Staging>(target.parent_path());
  Descriptor file;
  TW_RETURN_IF_ERROR(Staging::Uninterrupted([&] {
    file = Descriptor(open(staging->path().c_str(), kNewFileFlags,
                           exists ? old.st_mode & ACCESSPERMS : kNewFileMode));
    return WriteStatus(file.is_open() ? 0 : errno, path);
  }));
  return std::make_unique<StagedOutput>(path, std::move(file),
                                        std::move(target), std::move(staging));
}

}  // namespace

void RemoveUnfinishedOutputsOnSignal() { Staging::RemoveOnSignal(); }

absl::StatusOr<std::unique_ptr<OutputFile>> OutputFile::Create(
    const std::string& path) {
  TW_ASSIGN_OR_RETURN(auto file, CreateUncompressed(path));
  return CompressedAsNamed(path, std::move(file));
}

absl::StatusOr<std::unique_ptr<OutputFile>> CompressedAsNamed(
    absl::string_view path, std::unique_ptr<OutputFile> file) {
  TW_RETURN_IF_ERROR(CheckOutputCompression(path));
  if (WithoutGzipSuffix(path) == path) return file;
  return std::make_unique<GzipOutput>(std::move(file));
}

absl::StatusOr<std::unique_ptr<OutputFolder>> OutputFolder::Create(
    const std::string& path) {
  if (path == "-") return Invalid("a folder cannot go to standard output");
  TW_ASSIGN_OR_RETURN(fs::path target, Resolve(path));
  fs::path home = target;
  std::error_code absent;
  while (home.has_relative_path() && !fs::exists(home, absent)) {
    home = home.parent_path();
  }
  if (!fs::is_directory(home, absent)) return WriteStatus(ENOTDIR, path);
  if (home != target) {
    TW_RETURN_IF_ERROR(CheckNotNamedCompressed(path, "the output is a folder"));
  }
  auto folder = std::make_unique<StagedFolder>(path, std::move(target), home);
  TW_RETURN_IF_ERROR(folder->MakeRoot());
  return folder;
}

absl::Status WriteFile(const std::string& path, FileWriter write) {
  TW_ASSIGN_OR_RETURN(const auto file, OutputFile::Create(path));
  TW_RETURN_IF_ERROR(write(*file));
  return file->Commit();
}

absl::Status AddFile(OutputFolder& folder, const std::string& relative_path,
                     FileWriter write) {
  TW_ASSIGN_OR_RETURN(const auto file, folder.CreateFile(relative_path));
  TW_RETURN_IF_ERROR(write(*file));
  return file->Commit();
}

}  // namespace tensorwell
