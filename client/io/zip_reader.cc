#include <zip.h>

#include <algorithm>
#include <utility>

#include "client/io/scratch.h"
#include "client/io/zip.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

// The most that deflate can achieve.
constexpr uint64_t kMaxCompressionRatio = 1032;

}  // namespace

// libzip's handle, on a ByteSource.
class ZipReader::Handle {
 public:
  explicit Handle(SharedSource file) : file_(std::move(file)) {
    zip_error_init(&error_);
  }
  ~Handle() {
    zip_discard(zip_);
    zip_error_fini(&error_);
  }

  absl::Status Open() {
    zip_source_t* source = zip_source_function_create(Serve, this, &error_);
    if (source != nullptr)
      zip_ = zip_open_from_source(source, ZIP_RDONLY, &error_);
    if (zip_ != nullptr) return absl::OkStatus();
    zip_source_free(source);
    return StatusOf(&error_);
  }

  zip_t* zip() const { return zip_; }

  absl::Status StatusOf(zip_error_t* error) const {
    TW_RETURN_IF_ERROR(file_status_);
    return Invalid("zip: ", zip_error_strerror(error));
  }

 private:
  static zip_int64_t Serve(void* self, void* data, zip_uint64_t size,
                           zip_source_cmd_t command) {
    Handle& handle = *static_cast<Handle*>(self);
    const int64_t file_size = handle.file_->size();
    switch (command) {
      case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_SEEKABLE;
      case ZIP_SOURCE_STAT:
        static_cast<zip_stat_t*>(data)->size = file_size;
        static_cast<zip_stat_t*>(data)->valid |= ZIP_STAT_SIZE;
        return sizeof(zip_stat_t);
      case ZIP_SOURCE_READ:
        size = std::min<uint64_t>(size, file_size - handle.offset_);
        handle.file_status_ = handle.file_->Read(
            handle.offset_, {static_cast<std::byte*>(data), size});
        handle.offset_ += static_cast<int64_t>(size);
        return handle.file_status_.ok() ? static_cast<int64_t>(size) : -1;
      case ZIP_SOURCE_SEEK: {
        const int64_t offset = zip_source_seek_compute_offset(
            handle.offset_, file_size, data, size, &handle.error_);
        if (offset < 0) return -1;
        handle.offset_ = offset;
        return 0;
      }
      case ZIP_SOURCE_TELL:
        return handle.offset_;
      case ZIP_SOURCE_ERROR:
        return zip_error_to_data(&handle.error_, data, size);
      default:  // Opening, closing and freeing take nothing.
        return 0;
    }
  }

  SharedSource file_;
  int64_t offset_ = 0;
  absl::Status file_status_;
  zip_error_t error_;
  zip_t* zip_ = nullptr;
};

class ZipReader::MemberSource final : public ByteSource {
 public:
  MemberSource(std::shared_ptr<Handle> handle, size_t index, int64_t size)
      : handle_(std::move(handle)), index_(index), size_(size) {}

  int64_t size() const override { return size_; }

 private:
  absl::Status ReadChecked(int64_t offset, absl::Span<std::byte> out) override {
    if (copy_ == nullptr && offset < position_) {
      auto copy = std::make_unique<Scratch>();
      MemberSource from_start(handle_, index_, size_);
      TW_RETURN_IF_ERROR(CopyBytes(from_start, *copy));
      copy_ = std::move(copy);
    }
    if (copy_ != nullptr) return copy_->Read(offset, out);

    if (stream_ == nullptr)
      stream_.reset(zip_fopen_index(handle_->zip(), index_, 0));
    if (stream_ == nullptr)
      return handle_->StatusOf(zip_get_error(handle_->zip()));
    for (std::string skipped; position_ < offset;) {
      skipped.resize(std::min(kStreamChunkBytes, offset - position_));
      TW_RETURN_IF_ERROR(Expect(AsWritableBytes(skipped), std::ssize(skipped)));
    }
    TW_RETURN_IF_ERROR(Expect(out, std::ssize(out)));
    if (position_ < size_) return absl::OkStatus();
    // Only a read past the end makes libzip compare the checksum.
    std::byte past_the_end;
    return Expect(absl::MakeSpan(&past_the_end, 1), 0);
  }

  absl::Status Expect(absl::Span<std::byte> out, int64_t expected) {
    const int64_t count = zip_fread(stream_.get(), out.data(), out.size());
    if (count < 0) return handle_->StatusOf(zip_file_get_error(stream_.get()));
    position_ += count;
    if (count == expected) return absl::OkStatus();
    return Invalid("zip: a member does not have its stated size");
  }

  std::shared_ptr<Handle> handle_;
  size_t index_;
  int64_t size_;
  std::unique_ptr<zip_file_t, decltype(&zip_fclose)> stream_{nullptr,
                                                             zip_fclose};
  int64_t position_ = 0;  // Of `stream_`.
  std::unique_ptr<Scratch> copy_;
};

absl::StatusOr<ZipReader> ZipReader::Create(const SharedSource& source) {
  if (source->size() == 0) return Invalid("the file is empty");
  ZipReader reader;
  reader.handle_ = std::make_shared<Handle>(source);
  TW_RETURN_IF_ERROR(reader.handle_->Open());
  zip_t* const zip = reader.handle_->zip();
  // Members that shared their bytes could make a small file of any size.
  uint64_t unclaimed = source->size();
  for (int64_t i = 0; i < zip_get_num_entries(zip, 0); ++i) {
    zip_stat_t member;
    if (zip_stat_index(zip, i, ZIP_FL_ENC_RAW, &member) != 0) {
      return reader.handle_->StatusOf(zip_get_error(zip));
    }
    const bool compressed = member.comp_method != ZIP_CM_STORE;
    if (member.comp_size > unclaimed ||
        member.size / (compressed ? kMaxCompressionRatio : 1) >
            member.comp_size) {
      return Invalid("zip: member ", Quote(member.name), " claims ",
                     member.size, " bytes, more than the file can hold");
    }
    unclaimed -= member.comp_size;
    reader.members_.push_back(
        {member.name, static_cast<int64_t>(member.size), compressed});
  }
  return reader;
}

SharedSource ZipReader::Open(size_t index) const {
  return std::make_shared<MemberSource>(handle_, index, members_[index].size);
}

}  // namespace tensorwell
