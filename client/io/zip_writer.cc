#include "absl/strings/match.h"
#include "client/io/libarchive.h"
#include "client/io/zip.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

constexpr size_t kMaxZipNameBytes = 65535;

// What is written to it goes into the member that was started last.
class ZipWriter final : public ByteSink {
 public:
  explicit ZipWriter(ByteSink& out) : out_(out) {
    archive_write_set_format_zip(zip_.get());
    archive_write_set_bytes_per_block(zip_.get(), 0);  // No padding.
    archive_write_open(zip_.get(), this, nullptr, Emit, nullptr);
  }

  // Freeing an unfinished archive would write its directory, and so make it
  // look whole.
  ~ZipWriter() override { output_status_ = absl::CancelledError(); }

  absl::Status Start(const ZipMember& member) {
    const Utf8Locale locale;
    // With no time set, the date is the first that a zip can hold.
    const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> entry(
        archive_entry_new(), archive_entry_free);
    archive_entry_set_pathname(entry.get(), member.name.c_str());
    archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
    archive_entry_set_size(entry.get(), member.size);
    if (member.compressed) {
      archive_write_zip_set_compression_deflate(zip_.get());
    } else {
      archive_write_zip_set_compression_store(zip_.get());
    }
    return Check(archive_write_header(zip_.get(), entry.get()) == ARCHIVE_OK);
  }

  absl::Status Write(absl::Span<const std::byte> bytes) override {
    while (!bytes.empty()) {
      const la_ssize_t count =
          archive_write_data(zip_.get(), bytes.data(), bytes.size());
      TW_RETURN_IF_ERROR(Check(count > 0));
      bytes.remove_prefix(count);
    }
    return absl::OkStatus();
  }

  absl::Status Finish() {
    return Check(archive_write_close(zip_.get()) == ARCHIVE_OK);
  }

 private:
  static la_ssize_t Emit(archive*, void* self, const void* data, size_t size) {
    auto& writer = *static_cast<ZipWriter*>(self);
    absl::Status& status = writer.output_status_;
    if (status.ok()) {
      status = writer.out_.Write({static_cast<const std::byte*>(data), size});
    }
    // A failure is reported by Check, with its own message.
    return static_cast<la_ssize_t>(size);
  }

  absl::Status Check(bool succeeded) const {
    return succeeded ? output_status_ : ZipError(zip_);
  }

  ByteSink& out_;
  absl::Status output_status_;
  ArchiveHandle zip_{archive_write_new(), archive_free};
};

}  // namespace

absl::Status WriteZip(
    absl::Span<const ZipMember> members,
    absl::FunctionRef<absl::Status(size_t index, ByteSink& out)> produce,
    ByteSink& out) {
  for (const ZipMember& member : members) {
    if (member.name.size() > kMaxZipNameBytes ||
        absl::StrContains(member.name, '\0')) {
      return Invalid("a zip cannot hold the name ", Quote(member.name));
    }
  }
  ZipWriter writer(out);
  for (size_t i = 0; i < members.size(); ++i) {
    TW_RETURN_IF_ERROR(writer.Start(members[i]));
    TW_RETURN_IF_ERROR(produce(i, writer));
  }
  return writer.Finish();
}

}  // namespace tensorwell
