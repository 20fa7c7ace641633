#include <algorithm>
#include <memory>
#include <utility>

#include "client/formats/zip.h"
#include "client/formats/zip_source.h"
#include "client/io/scratch.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

// The most that deflate can achieve.
constexpr uint64_t kMaxCompressionRatio = 1032;

struct CloseMember {
  void operator()(zip_file_t* file) const { zip_fclose(file); }
};

}  // namespace

class ZipReader::Input final : public ZipSource {
 public:
  explicit Input(SharedSource source)
      : ZipSource(source->size(), ZIP_SOURCE_SUPPORTS_SEEKABLE),
        source_(std::move(source)) {}
  ~Input() override { zip_.reset(); }  // While commands can still be run.

  absl::Status Open() {
    TW_ASSIGN_OR_RETURN(zip_, OpenArchive(ZIP_RDONLY));
    return absl::OkStatus();
  }

  zip_t* zip() const { return zip_.get(); }

 private:
  absl::StatusOr<int64_t> Run(zip_source_cmd_t command,
                              absl::Span<std::byte> data) override {
    if (command == ZIP_SOURCE_SEEK)
      return Seek(data, source_->size(), position_);
    if (command == ZIP_SOURCE_TELL) return position_;
    if (command != ZIP_SOURCE_READ) return 0;
    data = data.subspan(0, source_->size() - position_);
    TW_RETURN_IF_ERROR(source_->Read(position_, data));
    position_ += std::ssize(data);
    return data.size();
  }

  SharedSource source_;
  int64_t position_ = 0;
  ZipHandle zip_;
};

class ZipReader::MemberSource final : public ByteSource {
 public:
  MemberSource(std::shared_ptr<Input> input, size_t index, int64_t size)
      : input_(std::move(input)), index_(index), size_(size) {}

  int64_t size() const override { return size_; }

  absl::Status Rewind() {
    file_.reset(zip_fopen_index(input_->zip(), index_, 0));
    position_ = 0;
    return file_ != nullptr ? absl::OkStatus()
                            : input_->Explain(zip_get_error(input_->zip()));
  }

 private:
  absl::Status ReadChecked(int64_t offset, absl::Span<std::byte> out) override {
    if (copy_ == nullptr && offset < position_) {
      auto copy = std::make_unique<Scratch>();
      TW_RETURN_IF_ERROR(Rewind());
      TW_RETURN_IF_ERROR(CopyBytes(*this, *copy));
      copy_ = std::move(copy);
    }
    if (copy_ != nullptr) return copy_->Read(offset, out);
    for (std::string skipped; position_ < offset;) {
      skipped.resize(std::min(kStreamChunkBytes, offset - position_));
      TW_RETURN_IF_ERROR(ReadNext(AsWritableBytes(skipped)));
    }
    return ReadNext(out);
  }

  absl::Status ReadNext(absl::Span<std::byte> out) {
    TW_RETURN_IF_ERROR(Expect(out, std::ssize(out)));
    position_ += std::ssize(out);
    if (position_ < size_) return absl::OkStatus();
    // Only a read past the end makes libzip compare the checksum.
    std::byte past_the_end;
    return Expect(absl::MakeSpan(&past_the_end, 1), 0);
  }

  absl::Status Expect(absl::Span<std::byte> out, int64_t expected) {
    if (file_ == nullptr) return Invalid("zip: the member cannot be opened");
    const int64_t count = zip_fread(file_.get(), out.data(), out.size());
    if (count == expected) return absl::OkStatus();
    if (count < 0) return input_->Explain(zip_file_get_error(file_.get()));
    return Invalid("zip: a member is damaged: it does not have its stated ",
                   size_, " bytes");
  }

  std::shared_ptr<Input> input_;
  size_t index_;
  int64_t size_;
  std::unique_ptr<zip_file_t, CloseMember> file_;
  int64_t position_ = 0;
  std::unique_ptr<Scratch> copy_;
};

absl::StatusOr<ZipReader> ZipReader::Create(SharedSource source) {
  const auto file_size = static_cast<uint64_t>(source->size());
  if (file_size == 0) return Invalid("the file is empty");
  ZipReader reader;
  reader.input_ = std::make_shared<Input>(std::move(source));
  TW_RETURN_IF_ERROR(reader.input_->Open());
  zip_t* zip = reader.input_->zip();
  uint64_t unclaimed = file_size;  // Members may not share their bytes.
  for (int64_t i = 0; i < zip_get_num_entries(zip, 0); ++i) {
    zip_stat_t stat;
    if (zip_stat_index(zip, i, 0, &stat) != 0) {
      return reader.input_->Explain(zip_get_error(zip));
    }
    const bool compressed = stat.comp_method != ZIP_CM_STORE;
    if (stat.comp_size > unclaimed ||
        stat.size / (compressed ? kMaxCompressionRatio : 1) > stat.comp_size) {
      return Invalid("zip: member ", Quote(stat.name), " claims ", stat.size,
                     " bytes, more than the file can hold");
    }
    unclaimed -= stat.comp_size;
    reader.members_.push_back(
        {stat.name, static_cast<int64_t>(stat.size), compressed});
  }
  return reader;
}

absl::StatusOr<SharedSource> ZipReader::Open(size_t index) const {
  auto member =
      std::make_shared<MemberSource>(input_, index, members_[index].size);
  TW_RETURN_IF_ERROR(member->Rewind());
  return member;
}

}  // namespace tensorwell
